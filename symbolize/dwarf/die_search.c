/* SPDX-License-Identifier: MIT */
/** @file Searches a module's units for functions, variables and the parents of entries. */
#include "symbolize/dwarf/debug_info.h"
#include "symbolize/dwarf/types.h"

enum {
    DEEPEST_NESTING = 64
};

/** A search of one unit for the entries with one tag. */
struct walk {
    struct cb_dwarf_unit *unit;
    unsigned tag;
    void (*visit)(struct walk *walk, struct cb_die die);
    cb_symbol_vector *members;
};

/* Only the classes of Rust and those local to a function have definitions inside them. */
static void walk_children(struct walk *walk, struct cb_die parent, bool enter_types, unsigned depth)
{
    if (depth > DEEPEST_NESTING)
        return;
    CB_FOR_EACH_CHILD(child, parent)
    {
        unsigned tag = cb_die_tag(child);
        if (tag == DW_TAG_subprogram && cb_die_has(child, DW_AT_declaration))
            continue;
        if (tag == walk->tag)
            walk->visit(walk, child);
        if (tag == DW_TAG_subprogram)
            walk_children(walk, child, true, depth + 1);
        else if (tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_lexical_block ||
                 tag == DW_TAG_common_block || (enter_types && cb_is_record_tag(tag)))
            walk_children(walk, child, enter_types, depth + 1);
    }
}

static void walk_unit(struct cb_dwarf *dwarf, struct walk walk)
{
    CB_AUTO_DIE root = cb_dwarf_unit_root(dwarf, walk.unit);
    walk_children(&walk, root, cb_die_number(root, DW_AT_language) == DW_LANG_Rust, 0);
}

static void add_function(struct walk *walk, struct cb_die die)
{
    cb_add_die_extents(&walk->unit->functions, die, cb_die_offset(die));
}

struct cb_die cb_dwarf_function_at(struct cb_dwarf *dwarf, uint64_t address)
{
    struct cb_dwarf_unit *unit = cb_dwarf_unit_at(dwarf, address);
    if (!unit)
        return (struct cb_die){0};
    if (!unit->loaded_functions) {
        unit->loaded_functions = true;
        walk_unit(dwarf, (struct walk){unit, DW_TAG_subprogram, add_function, NULL});
        cb_sort_die_extents(&unit->functions);
    }
    const struct cb_die_extent *extent = cb_die_extent_at(&unit->functions, address);
    return cb_die_at(unit->file, extent ? extent->offset : 0);
}

/** A key for a variable without an address. It lies above all addresses. */
static uint64_t key_of_symbol(const char *symbol)
{
    return 1ULL << 63 | cb_hash_string(symbol) >> 2;
}

/** 0 unless the entry defines an external variable. Other names may stand for several. */
static uint64_t key_of_definition(struct cb_die die)
{
    if (cb_die_has(die, DW_AT_declaration) ||
        !(cb_die_has(die, DW_AT_external) || cb_die_has(die, DW_AT_specification)))
        return 0;
    CB_AUTO_DIE mangled = cb_die_source_of(die, DW_AT_linkage_name);
    const char *symbol = cb_die_string(mangled, DW_AT_linkage_name) ?: cb_die_name(die);
    return symbol ? key_of_symbol(symbol) : 0;
}

static void add_variable(struct walk *walk, struct cb_die die)
{
    uint64_t address = cb_die_static_address(die) ?: key_of_definition(die);
    if (address)
        (void)cb_vector_push(&walk->unit->variables,
                             (struct cb_die_extent){address, address + 1, cb_die_offset(die)});
}

static struct cb_die variable_in_unit(struct cb_dwarf *dwarf, struct cb_dwarf_unit *unit,
                                      uint64_t address)
{
    if (!unit->loaded_variables) {
        unit->loaded_variables = true;
        walk_unit(dwarf, (struct walk){unit, DW_TAG_variable, add_variable, NULL});
        cb_sort_die_extents(&unit->variables);
    }
    const struct cb_die_extent *extent = cb_die_extent_at(&unit->variables, address);
    return cb_die_at(unit->file, extent ? extent->offset : 0);
}

struct cb_die cb_dwarf_variable_at(struct cb_dwarf *dwarf, uint64_t address)
{
    /* A variable is most often defined in a unit whose code has been seen to run. */
    struct cb_die die = {0};
    cb_vector_for_each (unit, &dwarf->units) {
        if (!die.handle && (unit->loaded_functions || unit->loaded_variables))
            die = variable_in_unit(dwarf, unit, address);
    }
    for (size_t i = 0; !die.handle && i < dwarf->units.count && dwarf->search_budget > 0; i++) {
        struct cb_dwarf_unit *unit = &dwarf->units.items[i];
        if (unit->loaded_variables || unit->is_type_unit)
            continue;
        die = variable_in_unit(dwarf, unit, address);
        dwarf->search_budget -= unit->size;
    }
    return die;
}

struct cb_die cb_dwarf_variable_of(struct cb_dwarf *dwarf, uint64_t address, const char *symbol)
{
    struct cb_die die = cb_dwarf_variable_at(dwarf, address);
    /* For arm64, compilers give a thread-local variable no location. */
    if (!die.handle && address >= CB_TLS_ADDRESSES)
        die = cb_dwarf_variable_at(dwarf, key_of_symbol(symbol));
    return die;
}

struct child_list {
    size_t count;
    uint64_t offsets[];
};

static const struct child_list *children_of(struct cb_dwarf *dwarf, cb_die_file *file,
                                            uint64_t offset)
{
    struct child_list *list = cb_map_get(&dwarf->children, (uintptr_t)file, offset);
    if (list)
        return list;
    CB_AUTO_VECTOR(uint64_t) offsets = {0};
    CB_AUTO_DIE parent = cb_die_at(file, offset);
    CB_FOR_EACH_CHILD(child, parent)
    {
        if (!cb_vector_push(&offsets, cb_die_offset(child)))
            return NULL;
    }
    list = cb_arena_alloc(&dwarf->arena, sizeof(*list) + offsets.count * sizeof(uint64_t));
    if (!list || !cb_map_put(&dwarf->children, (uintptr_t)file, offset, list))
        return NULL;
    cb_vector_for_each (child, &offsets)
        list->offsets[list->count++] = *child;
    return list;
}

struct cb_die cb_dwarf_parent(struct cb_dwarf *dwarf, struct cb_die die)
{
    /* In a type unit, GCC defines the type at the top, and declares it in its namespace. */
    CB_AUTO_DIE declared = cb_is_record_tag(cb_die_tag(die))
                               ? cb_die_follow(die, DW_AT_specification)
                               : (struct cb_die){0};
    if (declared.handle && cb_die_offset(declared) < cb_die_offset(die))
        die = declared;
    uint64_t wanted = cb_die_offset(die), parent = cb_die_root_offset(die);
    for (unsigned depth = 0; parent && depth < DEEPEST_NESTING; depth++) {
        const struct child_list *list = children_of(dwarf, die.file, parent);
        size_t before =
            list ? cb_count_up_to(list->offsets, list->count, sizeof(uint64_t), wanted) : 0;
        if (before && list->offsets[before - 1] == wanted)
            return cb_die_at(die.file, parent);
        parent = before ? list->offsets[before - 1] : 0;
    }
    return (struct cb_die){0};
}

static bool mentions_type(struct cb_die parent, unsigned depth)
{
    CB_FOR_EACH_CHILD(child, parent)
    {
        /* After link-time optimisation, entries have their types through other units. */
        CB_AUTO_DIE typed = cb_die_source_of(child, DW_AT_type);
        if (cb_die_has(typed, DW_AT_type) || cb_die_tag(child) == DW_TAG_imported_unit ||
            (depth < DEEPEST_NESTING && mentions_type(child, depth + 1)))
            return true;
    }
    return false;
}

bool cb_dwarf_unit_has_types(struct cb_dwarf *dwarf, struct cb_dwarf_unit *unit)
{
    if (!unit->sought_types) {
        CB_AUTO_DIE root = cb_dwarf_unit_root(dwarf, unit);
        unit->has_types = mentions_type(root, 0);
        unit->sought_types = true;
    }
    return unit->has_types;
}

static void add_common_members(struct walk *walk, struct cb_die block)
{
    CB_FOR_EACH_CHILD(child, block)
    {
        CB_AUTO_DIE type = cb_die_type(child);
        struct cb_symbol member = {cb_die_static_address(child), cb_type_size(type, true),
                                   cb_die_name(child), .rank = 0};
        if (member.name && member.address && member.address + member.size > member.address &&
            !cb_vector_push(walk->members, member))
            break;
    }
}

void cb_dwarf_common_members(struct cb_dwarf *dwarf, cb_symbol_vector *members)
{
    cb_vector_for_each (unit, &dwarf->units) {
        if (cb_dwarf_is_fortran(dwarf, unit))
            walk_unit(dwarf, (struct walk){unit, DW_TAG_common_block, add_common_members, members});
    }
}
