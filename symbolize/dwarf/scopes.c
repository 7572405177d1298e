/* SPDX-License-Identifier: MIT */
#include "symbolize/dwarf/scopes.h"

#include "symbolize/dwarf/types.h"
#include "symbolize/elf/demangle.h"
#include "symbolize/elf/unwind_table.h"

enum {
    DEEPEST_SCOPE = 256,
    DEEPEST_QUALIFIER = 16
};

static struct cb_dwarf_scope *scope_create(struct cb_dwarf *dwarf, struct cb_die die,
                                           struct cb_dwarf_scope *parent)
{
    struct cb_dwarf_scope *scope =
        die.handle ? cb_arena_new(&dwarf->arena, struct cb_dwarf_scope) : NULL;
    if (!scope)
        return NULL;
    CB_AUTO_FREE cb_range_vector ranges = {0};
    cb_die_ranges(die, &ranges);
    scope->file = die.file;
    scope->offset = cb_die_offset(die);
    scope->is_block = cb_die_tag(die) == DW_TAG_lexical_block;
    scope->parent = parent;
    scope->ranges =
        cb_arena_copy(&dwarf->arena, ranges.items, ranges.count * sizeof(*ranges.items));
    scope->range_count = scope->ranges ? ranges.count : 0;
    CB_AUTO_FREE cb_dwarf_location_vector bases = {0};
    if (!parent)
        cb_die_locations(die, DW_AT_frame_base, &bases);
    if (bases.count == 1)
        scope->frame_base = cb_arena_copy(&dwarf->arena, bases.items, sizeof(*bases.items));
    return scope;
}

static struct cb_dwarf_scope *first_child(struct cb_dwarf *dwarf, struct cb_dwarf_scope *scope)
{
    if (scope->loaded_children)
        return scope->first_child;
    scope->loaded_children = true;
    struct cb_dwarf_scope **link = &scope->first_child;
    CB_AUTO_DIE die = cb_dwarf_scope_die(scope);
    CB_FOR_EACH_CHILD(child, die)
    {
        unsigned tag = cb_die_tag(child);
        if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
            (*link = scope_create(dwarf, child, scope)))
            link = &(*link)->next_sibling;
    }
    return scope->first_child;
}

bool cb_dwarf_scope_contains(const struct cb_dwarf_scope *scope, uint64_t address)
{
    return cb_extents_contain(scope->ranges, scope->range_count, address);
}

/* The innermost inlined call below @p scope that holds @p address, or null. */
static struct cb_dwarf_scope *call_below(struct cb_dwarf *dwarf, struct cb_dwarf_scope *scope,
                                         uint64_t address, unsigned depth)
{
    if (depth > DEEPEST_SCOPE)
        return NULL;
    for (struct cb_dwarf_scope *child = first_child(dwarf, scope); child;
         child = child->next_sibling) {
        /* A block may have no addresses of its own. */
        if (!cb_dwarf_scope_contains(child, address) && (child->range_count || !child->is_block))
            continue;
        struct cb_dwarf_scope *inner = call_below(dwarf, child, address, depth + 1);
        if (inner || !child->is_block)
            return inner ?: child;
    }
    return NULL;
}

struct cb_dwarf_scope *cb_dwarf_scope_at(struct cb_dwarf *dwarf, uint64_t address)
{
    CB_AUTO_DIE die = cb_dwarf_function_at(dwarf, address);
    uint64_t offset = cb_die_offset(die);
    struct cb_dwarf_scope *function = cb_map_get(&dwarf->scopes, (uintptr_t)die.file, offset);
    if (!function && (!(function = scope_create(dwarf, die, NULL)) ||
                      !cb_map_put(&dwarf->scopes, (uintptr_t)die.file, offset, function)))
        return NULL;
    return call_below(dwarf, function, address, 0) ?: function;
}

struct cb_dwarf_scope *cb_dwarf_scope_caller(const struct cb_dwarf_scope *scope)
{
    struct cb_dwarf_scope *caller = scope->parent;
    while (caller && caller->is_block)
        caller = caller->parent;
    return caller;
}

bool cb_dwarf_scope_is_fortran(struct cb_dwarf *dwarf, const struct cb_dwarf_scope *scope)
{
    CB_AUTO_DIE die = cb_dwarf_scope_die(scope);
    struct cb_dwarf_unit *unit = cb_dwarf_unit_of(dwarf, die);
    return unit && cb_dwarf_is_fortran(dwarf, unit);
}

static struct cb_local *local_create(struct cb_dwarf *dwarf, struct cb_die die,
                                     const struct cb_dwarf_scope *scope)
{
    const char *name = cb_die_name(die);
    CB_AUTO_DIE artificial = cb_die_source_of(die, DW_AT_artificial);
    if (!name || (artificial.handle && strcmp(name, "this") != 0))
        return NULL;
    struct cb_local *local = cb_arena_new(&dwarf->arena, struct cb_local);
    if (!local)
        return NULL;
    CB_AUTO_FREE cb_dwarf_location_vector locations = {0};
    cb_die_locations(die, DW_AT_location, &locations);
    CB_AUTO_DIE with_line = cb_die_source_of(die, DW_AT_decl_line);
    local->line = cb_die_number(with_line, DW_AT_decl_line);
    local->name = name;
    local->offset = cb_die_offset(die);
    local->scope = scope;
    local->is_static = cb_die_has(die, DW_AT_declaration) ||
                       (locations.count && locations.items[0].kind == CB_AT_ADDRESS);
    local->locations =
        cb_arena_copy(&dwarf->arena, locations.items, locations.count * sizeof(*locations.items));
    local->location_count = local->locations ? locations.count : 0;
    return local;
}

/* An inlined copy may leave out parameters or reorder them, so count in the original. */
static unsigned parameter_number(struct cb_die function, const char *name)
{
    CB_AUTO_DIE original = cb_die_follow(function, DW_AT_abstract_origin);
    unsigned number = 0;
    CB_FOR_EACH_CHILD(child, original.handle ? original : function)
    {
        const char *found = cb_die_name(child);
        if (cb_die_tag(child) != DW_TAG_formal_parameter || (found && strcmp(found, "this") == 0))
            continue;
        number++;
        if (found && strcmp(found, name) == 0)
            return number;
    }
    return 0;
}

static const struct cb_local **append_locals(struct cb_dwarf *dwarf, struct cb_dwarf_scope *scope,
                                             const struct cb_local **link, unsigned depth)
{
    CB_AUTO_DIE die = cb_dwarf_scope_die(scope);
    CB_FOR_EACH_CHILD(child, die)
    {
        unsigned tag = cb_die_tag(child);
        bool is_variable = tag == DW_TAG_variable || tag == DW_TAG_formal_parameter;
        struct cb_local *local = is_variable ? local_create(dwarf, child, scope) : NULL;
        if (!local)
            continue;
        if (tag == DW_TAG_formal_parameter)
            local->parameter_number = parameter_number(die, local->name);
        *link = local;
        link = &local->next;
    }
    for (struct cb_dwarf_scope *child = first_child(dwarf, scope); child;
         child = child->next_sibling) {
        if (child->is_block && depth < DEEPEST_SCOPE)
            link = append_locals(dwarf, child, link, depth + 1);
    }
    return link;
}

const struct cb_local *cb_dwarf_scope_locals(struct cb_dwarf *dwarf, struct cb_dwarf_scope *scope)
{
    if (scope && !scope->loaded_locals) {
        scope->loaded_locals = true;
        append_locals(dwarf, scope, &scope->locals, 0);
    }
    return scope ? scope->locals : NULL;
}

bool cb_locate_in_memory(struct cb_module *module, const struct cb_dwarf_scope *scope,
                         const struct cb_dwarf_location *location, uint64_t at,
                         unsigned *register_ret, uint64_t *offset_ret)
{
    while (scope->parent)
        scope = scope->parent;
    const struct cb_dwarf_location *base = scope->frame_base;
    *register_ret = location->reg;
    *offset_ret = location->offset;
    if (location->kind != CB_AT_FRAME_BASE || !base)
        return location->kind == CB_AT_REGISTER;
    struct cb_unwind_rule rule = {true, base->reg, .offset = base->offset};
    if (base->kind == CB_AT_CALL_FRAME)
        cb_unwind_rule_at(module, at, &rule);
    *register_ret = rule.base;
    *offset_ret += rule.offset;
    return rule.known;
}

static const char *mangled_name(struct cb_die die)
{
    CB_AUTO_DIE source = cb_die_source_of(die, DW_AT_linkage_name);
    const char *name = cb_die_string(source, DW_AT_linkage_name);
    if (name && (cb_starts_with(name, "_Z") || cb_starts_with(name, "_R")))
        return name;
    /* GCC names the body of a parallel region after the symbol of its function. */
    name = cb_die_name(die);
    return name && strstr(name, "._omp_fn.") ? name : NULL;
}

/* For entries without a mangled name, as are those that GCC gives internal linkage. */
static const char *qualified_name(struct cb_dwarf *dwarf, struct cb_die die, unsigned depth)
{
    const char *mangled = mangled_name(die);
    if (mangled)
        return cb_readable_symbol(&dwarf->arena, mangled);
    CB_AUTO_DIE declaration = cb_die_declaration(die);
    CB_AUTO_DIE parent = cb_dwarf_parent(dwarf, declaration);
    if (!parent.handle || depth > DEEPEST_QUALIFIER)
        return depth ? NULL : cb_die_name(die);
    const char *name = cb_die_name(die);
    const char *outer = qualified_name(dwarf, parent, depth + 1);
    if (name && strcmp(name, "operator()") == 0 && !cb_die_name(parent))
        name = "{lambda}";
    if (!name || !outer)
        return name ?: (depth ? outer : NULL);
    return cb_arena_printf(&dwarf->arena, "%s::%s", outer, name);
}

/*
 * Clang calls every parallel region ".omp_outlined.". The region belongs to the last function that
 * starts above it in the source file.
 */
static const char *region_owner(struct cb_dwarf *dwarf, struct cb_die region)
{
    struct cb_dwarf_position place = cb_dwarf_declared_at(dwarf, region);
    struct cb_dwarf_unit *unit = cb_dwarf_unit_of(dwarf, region);
    uint64_t best = 0;
    unsigned best_line = 0;
    if (!unit || !place.file)
        return NULL;
    cb_vector_for_each (extent, &unit->functions) {
        CB_AUTO_DIE die = cb_die_at(region.file, extent->offset);
        struct cb_dwarf_position start = cb_dwarf_declared_at(dwarf, die);
        const char *name = cb_die_name(die);
        if (name && *name != '.' && start.file == place.file && start.line <= place.line &&
            start.line > best_line) {
            best = extent->offset;
            best_line = start.line;
        }
    }
    CB_AUTO_DIE owner = cb_die_at(region.file, best);
    return qualified_name(dwarf, owner, 0);
}

const char *cb_function_name(struct cb_dwarf *dwarf, struct cb_die function)
{
    CB_AUTO_DIE original = cb_die_follow(function, DW_AT_abstract_origin);
    uint64_t key = cb_die_offset(original.handle ? original : function);
    const char *name = cb_map_get(&dwarf->functions, (uintptr_t)function.file, key);
    if (name)
        return name;
    if (cb_die_language(function) == DW_LANG_Go)
        return cb_die_name(function);
    name = qualified_name(dwarf, function, 0);
    if (name && cb_starts_with(name, ".omp"))
        name = region_owner(dwarf, function) ?: name;
    if (name)
        name = cb_simplify_name(&dwarf->arena, name);
    return name && cb_map_put(&dwarf->functions, (uintptr_t)function.file, key, (void *)name)
               ? name
               : NULL;
}
