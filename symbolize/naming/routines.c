/* SPDX-License-Identifier: MIT */
#include "symbolize/naming/routines.h"

#include "base/words.h"
#include "symbolize/code/code_reader.h"
#include "symbolize/elf/demangle.h"
#include "symbolize/naming/known_code.h"
#include "symbolize/naming/namer_private.h"
#include "symbolize/transcript/question.h"

/** For a library that is linked statically, and has only symbols. */
static bool is_library_symbol(const char *name)
{
    static const char *const prefixes[] = {"__mem",  "__str",    "__stp", "__wcs",
                                           "__wmem", "__rawmem", "core::"};
    for (size_t i = 0; i < CB_ARRAY_SIZE(prefixes); i++) {
        if (cb_starts_with(name, prefixes[i]))
            return true;
    }
    return cb_is_word_in(name + strspn(name, "_"),
                         "memcpy memmove memset memcmp bcmp memchr strlen strcmp strncmp strchr "
                         "start_thread clone clone3");
}

struct cb_error *cb_is_library_code(struct cb_namer *namer, struct cb_frame frame, bool *ret)
{
    *ret = frame.module && cb_is_runtime_library(cb_module_path(frame.module));
    if (*ret || !frame.module)
        return NULL;
    struct cb_place place;
    CB_TRY(cb_name_code(namer, frame, &place));
    *ret = cb_is_system_place(&place) || (!place.file && is_library_symbol(place.function));
    return NULL;
}

static struct cb_error *find_routine(struct cb_namer *namer, struct cb_frame frame,
                                     const char **ret)
{
    const struct cb_chain *chain;
    CB_TRY(cb_chain_at(namer, frame, &chain));
    *ret = NULL;
    for (size_t level = 0, own_levels = 0; level < chain->count; level++) {
        if (!cb_is_system_place(&chain->places[level]) && own_levels++)
            *ret = chain->places[level].function;
    }
    return NULL;
}

struct cb_error *cb_name_routine(struct cb_namer *namer, struct cb_frame frame, const char **ret)
{
    struct cb_question question = cb_question_at(CB_ASK_ROUTINE, frame, NULL);
    return CB_ASK(&question, ret, find_routine(namer, frame, ret));
}

static struct cb_error *find_import(struct cb_namer *namer, struct cb_frame frame, const char **ret)
{
    if ((*ret = cb_map_get(&namer->imports, (uintptr_t)frame.module, frame.address)))
        return NULL;
    struct cb_code_reader call = {.module = frame.module};
    if (!frame.module || !cb_read_instruction(&call, frame.address) || call.control != CB_CALLS ||
        (call.target && cb_module_function_at(frame.module, call.target)))
        return NULL;
    const char *symbol = cb_target_symbol(&call);
    CB_TRY_ALLOC(!symbol || ((*ret = cb_readable_symbol(&namer->arena, symbol)) &&
                             cb_map_put(&namer->imports, (uintptr_t)frame.module, frame.address,
                                        (void *)*ret)));
    return NULL;
}

struct cb_error *cb_name_import(struct cb_namer *namer, struct cb_frame frame, const char **ret)
{
    struct cb_question question = cb_question_at(CB_ASK_IMPORT, frame, NULL);
    return CB_ASK(&question, ret, find_import(namer, frame, ret));
}
