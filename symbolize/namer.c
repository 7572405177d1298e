/* SPDX-License-Identifier: MIT */
#include "symbolize/namer.h"

#include <inttypes.h>

#include "symbolize/demangle.h"
#include "symbolize/known_code.h"
#include "symbolize/module_private.h"

struct cb_namer {
    struct cb_arena arena;
};

struct cb_error *cb_namer_create(const char *const *wrappers, size_t wrapper_count,
                                 struct cb_namer **ret)
{
    (void)wrappers, (void)wrapper_count;
    CB_TRY_ALLOC(*ret = calloc(1, sizeof(**ret)));
    return NULL;
}

void cb_namer_destroy(struct cb_namer *namer)
{
    if (namer)
        cb_arena_deinit(&namer->arena);
    free(namer);
}

struct cb_error *cb_name_code(struct cb_namer *namer, struct cb_frame frame, struct cb_place *ret)
{
    const struct cb_symbol *symbol =
        frame.module ? cb_module_function_at(frame.module, frame.address) : NULL;
    *ret = (struct cb_place){0};
    ret->function = symbol ? cb_readable_symbol(&namer->arena, symbol->name)
                           : cb_arena_printf(&namer->arena, "0x%" PRIx64, frame.address);
    CB_TRY_ALLOC(ret->function);
    return NULL;
}

struct cb_error *cb_name_site(struct cb_namer *namer, const struct cb_frame *frames, size_t count,
                              struct cb_site_name *ret)
{
    *ret = (struct cb_site_name){0};
    for (size_t i = 0; i < count; i++) {
        ret->frame_index = i;
        CB_TRY(cb_name_code(namer, frames[i], &ret->place));
        if (!cb_is_named_like_allocator(ret->place.function))
            break;
    }
    CB_TRY_ALLOC(ret->name =
                     cb_arena_printf(&namer->arena, "%s (0x%" PRIx64 ")", ret->place.function,
                                     frames[ret->frame_index].address));
    return NULL;
}

struct cb_error *cb_name_variable(struct cb_namer *namer, struct cb_module *module,
                                  const struct cb_variable *variable, struct cb_variable_name *ret)
{
    *ret = (struct cb_variable_name){0};
    ret->name = variable->symbol ? cb_readable_symbol(&namer->arena, variable->symbol)
                                 : cb_base_name(module->path);
    CB_TRY_ALLOC(ret->name);
    return NULL;
}

struct cb_error *cb_name_inline_chain(struct cb_namer *namer, struct cb_frame frame,
                                      const struct cb_place **places_ret, size_t *count_ret)
{
    struct cb_place *place = cb_arena_new(&namer->arena, struct cb_place);
    CB_TRY_ALLOC(place);
    *places_ret = place;
    *count_ret = 1;
    return cb_name_code(namer, frame, place);
}

const char *cb_source_line(struct cb_namer *namer, struct cb_module *module,
                           const struct cb_place *place)
{
    (void)namer, (void)module, (void)place;
    return NULL;
}
