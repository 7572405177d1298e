/* SPDX-License-Identifier: MIT */
/** @file The namer itself, and its names for code and for global variables. */
#include "symbolize/naming/namer_private.h"

#include <inttypes.h>

#include "symbolize/elf/demangle.h"
#include "symbolize/naming/access_type.h"
#include "symbolize/naming/known_code.h"
#include "symbolize/transcript/question.h"

struct cb_error *cb_namer_create(const char *const *wrappers, size_t wrapper_count,
                                 struct cb_namer **ret)
{
    struct cb_namer *namer = calloc(1, sizeof(*namer));
    CB_TRY_ALLOC(namer);
    for (size_t i = 0; i < wrapper_count; i++) {
        const char *pattern = cb_arena_strdup(&namer->arena, wrappers[i]);
        if (!pattern || !cb_vector_push(&namer->wrappers, pattern)) {
            cb_namer_destroy(namer);
            return &cb_out_of_memory;
        }
    }
    *ret = namer;
    return NULL;
}

void cb_namer_destroy(struct cb_namer *namer)
{
    if (!namer)
        return;
    cb_map_deinit(&namer->chains);
    cb_map_deinit(&namer->imports);
    cb_map_deinit(&namer->functions);
    cb_map_deinit(&namer->variables);
    cb_map_deinit(&namer->lines);
    cb_map_deinit(&namer->verdicts);
    cb_map_deinit(&namer->descriptions);
    cb_map_deinit(&namer->loop_functions);
    cb_map_deinit(&namer->loops);
    cb_map_deinit(&namer->memberships);
    cb_map_deinit(&namer->layouts);
    cb_access_typer_destroy(namer->access_typer);
    cb_source_cache_deinit(&namer->sources);
    cb_vector_deinit(&namer->wrappers);
    cb_arena_deinit(&namer->arena);
    free(namer);
}

/* For code that DWARF does not name. Null if memory ran out. */
static const char *name_from_symbols(struct cb_namer *namer, struct cb_frame frame,
                                     bool *has_name_ret)
{
    *has_name_ret = false;
    if (!frame.module)
        return "[generated code]";
    const struct cb_symbol *symbol = cb_module_function_at(frame.module, frame.address);
    uint64_t start = frame.address, end;
    if (symbol)
        start = symbol->address;
    else
        cb_module_function_bounds(frame.module, frame.address, &start, &end);
    *has_name_ret = symbol;

    const char *name = cb_map_get(&namer->functions, (uintptr_t)frame.module, start);
    if (name)
        return name;
    if (symbol && frame.module->is_go)
        return symbol->name;
    name = symbol ? cb_readable_symbol(&namer->arena, symbol->name)
                  : cb_arena_printf(&namer->arena, "%s+0x%" PRIx64,
                                    cb_base_name(frame.module->path), start);
    return name && cb_map_put(&namer->functions, (uintptr_t)frame.module, start, (void *)name)
               ? name
               : NULL;
}

static struct cb_error *fill_chain(struct cb_namer *namer, struct cb_frame frame,
                                   struct cb_chain *chain)
{
    struct cb_dwarf *dwarf = frame.module ? cb_module_dwarf(frame.module) : NULL;
    struct cb_dwarf_scope *scope = dwarf ? cb_dwarf_scope_at(dwarf, frame.address) : NULL;
    chain->count = 1;
    for (const struct cb_dwarf_scope *inner = scope;
         inner && (inner = cb_dwarf_scope_caller(inner));)
        chain->count++;
    chain->places = cb_arena_alloc(&namer->arena, chain->count * sizeof(*chain->places));
    chain->columns = cb_arena_alloc(&namer->arena, chain->count * sizeof(*chain->columns));
    chain->scopes = cb_arena_alloc(&namer->arena, chain->count * sizeof(*chain->scopes));
    CB_TRY_ALLOC(chain->places && chain->columns && chain->scopes);

    struct cb_dwarf_position position = {0};
    if (dwarf)
        position = cb_dwarf_position_at(dwarf, frame.address);
    for (size_t i = 0; i < chain->count; i++) {
        CB_AUTO_DIE die = cb_dwarf_scope_die(scope);
        const char *function = scope ? cb_function_name(dwarf, die) : NULL;
        chain->has_name = function;
        CB_TRY_ALLOC(function || (function = name_from_symbols(namer, frame, &chain->has_name)));
        /* Code that the compiler merged from several lines has none, but it has a function. */
        if (scope && !position.line)
            position = (struct cb_dwarf_position){.file = cb_dwarf_declared_at(dwarf, die).file};
        chain->places[i] = (struct cb_place){function, position.file, position.line};
        chain->columns[i] = position.column;
        chain->scopes[i] = scope;
        if (scope) {
            position = cb_dwarf_called_at(dwarf, die);
            scope = cb_dwarf_scope_caller(scope);
        }
    }
    return NULL;
}

struct cb_error *cb_chain_at(struct cb_namer *namer, struct cb_frame frame,
                             const struct cb_chain **ret)
{
    struct cb_chain *chain = cb_map_get(&namer->chains, (uintptr_t)frame.module, frame.address);
    if (!chain) {
        CB_TRY_ALLOC(chain = cb_arena_new(&namer->arena, struct cb_chain));
        CB_TRY(fill_chain(namer, frame, chain));
        CB_TRY_ALLOC(cb_map_put(&namer->chains, (uintptr_t)frame.module, frame.address, chain));
    }
    *ret = chain;
    return NULL;
}

bool cb_is_system_place(const struct cb_place *place)
{
    return (place->file && cb_is_system_source(place->file)) ||
           cb_is_runtime_function(place->function);
}

static struct cb_error *find_code_name(struct cb_namer *namer, struct cb_frame frame,
                                       struct cb_place *ret)
{
    const struct cb_chain *chain;
    CB_TRY(cb_chain_at(namer, frame, &chain));
    size_t level = 0;
    while (level + 1 < chain->count && cb_is_system_place(&chain->places[level]))
        level++;
    *ret = chain->places[level];
    return NULL;
}

struct cb_error *cb_name_code(struct cb_namer *namer, struct cb_frame frame, struct cb_place *ret)
{
    struct cb_question question = cb_question_at(CB_ASK_CODE, frame, NULL);
    return CB_ASK(&question, ret, find_code_name(namer, frame, ret));
}

struct cb_error *cb_name_inline_chain(struct cb_namer *namer, struct cb_frame frame,
                                      const struct cb_place **places_ret, size_t *count_ret)
{
    const struct cb_chain *chain;
    CB_TRY(cb_chain_at(namer, frame, &chain));
    *places_ret = chain->places;
    *count_ret = chain->count;
    return NULL;
}

static struct cb_place declaration_of(struct cb_dwarf *dwarf, struct cb_die variable)
{
    struct cb_dwarf_position position = cb_dwarf_declared_at(dwarf, variable);
    CB_AUTO_DIE declaration = cb_die_declaration(variable);
    CB_AUTO_DIE parent = cb_dwarf_parent(dwarf, declaration);
    while (cb_die_tag(parent) == DW_TAG_lexical_block)
        cb_die_replace(&parent, cb_dwarf_parent(dwarf, parent));
    bool in_function = cb_die_tag(parent) == DW_TAG_subprogram;
    return (struct cb_place){in_function ? cb_function_name(dwarf, parent) : NULL, position.file,
                             position.line};
}

static const char *name_common_member(struct cb_namer *namer, const struct cb_variable *variable)
{
    bool is_blank = strcmp(variable->symbol, "__BLNK__") == 0;
    int length = is_blank ? 0 : strlen(variable->symbol) - cb_ends_with(variable->symbol, "_");
    return cb_arena_printf(&namer->arena, "%s (in /%.*s/)", variable->member, length,
                           variable->symbol);
}

static struct cb_variable_name describe_variable(struct cb_namer *namer, struct cb_module *module,
                                                 const struct cb_variable *variable)
{
    struct cb_variable_name result = {0};
    if (!variable->symbol) {
        result.name = cb_arena_printf(&namer->arena, "%s of %s", variable->section ?: "data",
                                      cb_base_name(module->path));
        return result;
    }
    struct cb_dwarf *dwarf = cb_module_dwarf(module);
    CB_AUTO_DIE die = dwarf ? cb_dwarf_variable_of(dwarf, variable->address, variable->symbol)
                            : (struct cb_die){0};
    if (die.handle)
        result.place = declaration_of(dwarf, die);
    if (variable->member)
        result.name = name_common_member(namer, variable);
    else if (result.place.function && cb_die_name(die))
        result.name =
            cb_arena_printf(&namer->arena, "%s (in %s)", cb_die_name(die), result.place.function);
    else if (module->is_go)
        result.name = variable->symbol;
    else
        result.name = cb_readable_variable(&namer->arena, variable->symbol);
    return result;
}

static struct cb_error *find_variable_name(struct cb_namer *namer, struct cb_module *module,
                                           const struct cb_variable *variable,
                                           struct cb_variable_name *ret)
{
    struct cb_variable_name *known =
        cb_map_get(&namer->variables, (uintptr_t)module, variable->address);
    if (!known) {
        CB_TRY_ALLOC(known = cb_arena_new(&namer->arena, struct cb_variable_name));
        *known = describe_variable(namer, module, variable);
        CB_TRY_ALLOC(known->name &&
                     cb_map_put(&namer->variables, (uintptr_t)module, variable->address, known));
    }
    *ret = *known;
    return NULL;
}

struct cb_error *cb_name_variable(struct cb_namer *namer, struct cb_module *module,
                                  const struct cb_variable *variable, struct cb_variable_name *ret)
{
    struct cb_question question =
        cb_question_at(CB_ASK_VARIABLE_NAME, (struct cb_frame){module, variable->address}, NULL);
    return CB_ASK(&question, ret, find_variable_name(namer, module, variable, ret));
}

static const char *find_source_line(struct cb_namer *namer, struct cb_module *module,
                                    const struct cb_place *place)
{
    struct cb_source_file *source =
        module ? cb_source_find(&namer->sources, module, place->file) : NULL;
    size_t length;
    const char *text = source ? cb_source_text(source, place->line, &length) : NULL;
    if (!text)
        return NULL;
    char *copy = cb_map_get(&namer->lines, (uintptr_t)source, place->line);
    if (copy)
        return copy;
    copy = cb_arena_strndup(&namer->arena, text, length);
    return copy && cb_map_put(&namer->lines, (uintptr_t)source, place->line, copy) ? copy : NULL;
}

const char *cb_source_line(struct cb_namer *namer, struct cb_module *module,
                           const struct cb_place *place)
{
    struct cb_frame line = {module, place->line};
    return CB_ANSWER(cb_question_at(CB_ASK_SOURCE_LINE, line, place->file),
                     find_source_line(namer, module, place));
}
