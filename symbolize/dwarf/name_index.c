/* SPDX-License-Identifier: MIT */
/* Finds types and global variables by name. Each unit is indexed on first use. */
#include <stdio.h>

#include "symbolize/dwarf/debug_info.h"
#include "symbolize/dwarf/types.h"

enum {
    DEEPEST_NESTING = 16,
    LONGEST_NAME = 1024,
};

struct entry {
    const char *name;
    /** The namespace or record around it, and another entry of the unit with the same name. */
    const struct entry *outer, *next;
    uint64_t offset;
    bool is_external;
};

/* Compilers and people put blanks differently in `pair<int, long>`. */
static uint64_t key_of(enum cb_name_kind kind, const char *name)
{
    uint64_t hash = kind;
    for (; *name; name++)
        hash = *name == ' ' ? hash : cb_hash_add(hash, (unsigned char)*name);
    return hash;
}

static void add_entry(struct cb_dwarf *dwarf, struct cb_dwarf_unit *unit, enum cb_name_kind kind,
                      struct entry initial)
{
    uint64_t key = key_of(kind, initial.name);
    struct entry *entry = cb_arena_new(&dwarf->arena, struct entry);
    if (!entry)
        return;
    *entry = initial;
    entry->next = cb_map_get(&dwarf->names, (uintptr_t)unit, key);
    (void)!cb_map_put(&dwarf->names, (uintptr_t)unit, key, entry);
}

static bool is_named_type(unsigned tag)
{
    return cb_is_record_tag(tag) || tag == DW_TAG_typedef || tag == DW_TAG_base_type ||
           tag == DW_TAG_enumeration_type;
}

/* Library classes are most of a C++ unit, and no statement asks for the types inside them. */
static bool is_in_library(const struct entry *outer)
{
    while (outer && outer->outer)
        outer = outer->outer;
    return outer && (strcmp(outer->name, "std") == 0 || cb_starts_with(outer->name, "__"));
}

/* The namespaces and records around @p die, for a definition that stands outside them. */
static const struct entry *outer_of(struct cb_dwarf *dwarf, struct cb_die die, unsigned depth)
{
    CB_AUTO_DIE parent = cb_dwarf_parent(dwarf, die);
    unsigned tag = cb_die_tag(parent);
    if (depth > DEEPEST_NESTING || (tag != DW_TAG_namespace && !cb_is_record_tag(tag)))
        return NULL;
    const struct entry *outer = outer_of(dwarf, parent, depth + 1);
    struct entry *scope = cb_die_name(parent) ? cb_arena_new(&dwarf->arena, struct entry) : NULL;
    if (scope)
        *scope = (struct entry){.name = cb_die_name(parent), .outer = outer};
    return scope ?: outer;
}

static void index_children(struct cb_dwarf *dwarf, struct cb_dwarf_unit *unit, struct cb_die parent,
                           const struct entry *outer, bool in_function, unsigned depth)
{
    if (depth > DEEPEST_NESTING)
        return;
    CB_FOR_EACH_CHILD(child, parent)
    {
        unsigned tag = cb_die_tag(child);
        if (tag == DW_TAG_imported_unit) {
            CB_AUTO_DIE imported = cb_die_follow(child, DW_AT_import);
            uint64_t offset = cb_die_offset(imported);
            if (!cb_map_get(&dwarf->imports, (uintptr_t)unit, offset) &&
                cb_map_put(&dwarf->imports, (uintptr_t)unit, offset, unit))
                index_children(dwarf, unit, imported, outer, in_function, depth + 1);
            continue;
        }
        if (tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block || tag == DW_TAG_module) {
            if (tag == DW_TAG_module || !cb_die_has(child, DW_AT_declaration))
                index_children(dwarf, unit, child, outer, tag != DW_TAG_module, depth + 1);
            continue;
        }
        bool is_variable = tag == DW_TAG_variable && !in_function;
        if (!is_variable && tag != DW_TAG_namespace && !is_named_type(tag))
            continue;
        struct entry entry = {cb_die_name(child), outer, NULL, cb_die_offset(child), true};
        if (cb_is_record_tag(tag) && cb_die_has(child, DW_AT_specification))
            entry.outer = outer_of(dwarf, child, 0);
        if (is_variable && entry.name) {
            CB_AUTO_DIE external = cb_die_source_of(child, DW_AT_external);
            entry.is_external = external.handle;
            add_entry(dwarf, unit, CB_NAME_OF_VARIABLE, entry);
        } else if (entry.name && is_named_type(tag) && !cb_die_has(child, DW_AT_declaration) &&
                   !cb_die_has(child, DW_AT_signature)) {
            add_entry(dwarf, unit, CB_NAME_OF_TYPE, entry);
        }
        if (tag != DW_TAG_namespace && (!cb_is_record_tag(tag) || is_in_library(entry.outer)))
            continue;
        struct entry *scope = entry.name ? cb_arena_new(&dwarf->arena, struct entry) : NULL;
        if (scope)
            *scope = entry;
        index_children(dwarf, unit, child, scope ?: outer, in_function, depth + 1);
    }
}

/** A name, cut into its parts from the innermost outwards. */
struct query {
    enum cb_name_kind kind;
    const char *parts[DEEPEST_NESTING];
    size_t count;
    char text[LONGEST_NAME];
};

static void split_name(const char *name, struct query *query)
{
    snprintf(query->text, sizeof(query->text), "%s", name);
    int depth = 0;
    for (size_t i = strlen(query->text); i > 1 && query->count + 1 < DEEPEST_NESTING; i--) {
        char *at = query->text + i - 2;
        depth += (at[1] == '>') - (at[1] == '<');
        if (!depth && cb_starts_with(at, "::")) {
            query->parts[query->count++] = at + 2;
            at[0] = '\0';
        }
    }
    if (*query->text || !query->count)
        query->parts[query->count++] = query->text;
}

static bool matches(const struct query *query, const struct entry *entry, bool *whole_ret)
{
    for (size_t i = 0; i < query->count; i++, entry = entry->outer) {
        if (!entry || key_of(0, entry->name) != key_of(0, query->parts[i]))
            return false;
    }
    *whole_ret = !entry;
    return true;
}

/* A declaration and its definition, or a record and its typedef, mean the same thing. */
static uint64_t meaning_of(const struct query *query, struct cb_dwarf_unit *unit, uint64_t offset)
{
    CB_AUTO_DIE die = cb_die_at(unit->file, offset);
    cb_die_replace(&die,
                   query->kind == CB_NAME_OF_TYPE ? cb_type_strip(die) : cb_die_declaration(die));
    return cb_die_offset(die);
}

/*
 * A split unit has its type units in its own file. Those of the module's file may serve any unit,
 * so they are indexed together, under the first of them.
 */
static void index_unit(struct cb_dwarf *dwarf, struct cb_dwarf_unit *unit)
{
    unit->loaded_names = true;
    CB_AUTO_DIE root = cb_dwarf_unit_root(dwarf, unit);
    if (!unit->is_type_unit)
        index_children(dwarf, unit, root, NULL, false, 0);
    if (unit->is_type_unit ? unit != dwarf->first_type_unit : unit->file == dwarf->file)
        return;
    const struct cb_unit_header *header;
    for (size_t i = 0; (header = cb_die_file_unit(unit->file, i)); i++) {
        CB_AUTO_DIE types = cb_die_at(unit->file, header->is_type_unit ? header->offset : 0);
        index_children(dwarf, unit, types, NULL, false, 0);
    }
}

/** Returns whether the unit has the name at all. The offset is 0 if it is ambiguous. */
static bool find_in_unit(struct cb_dwarf *dwarf, struct cb_dwarf_unit *unit,
                         const struct query *query, bool from_outside, uint64_t *offset_ret)
{
    if (!unit->loaded_names)
        index_unit(dwarf, unit);
    const struct entry *best = NULL;
    bool best_is_whole = false, rivalled = false;
    for (const struct entry *entry =
             cb_map_get(&dwarf->names, (uintptr_t)unit, key_of(query->kind, query->parts[0]));
         entry; entry = entry->next) {
        bool whole;
        if ((from_outside && !entry->is_external) || !matches(query, entry, &whole))
            continue;
        /* Which of two variables a statement means depends on where it stands. */
        whole &= query->kind == CB_NAME_OF_TYPE;
        if (!best || whole > best_is_whole) {
            best = entry;
            best_is_whole = whole;
            rivalled = false;
        } else if (whole == best_is_whole) {
            rivalled |=
                meaning_of(query, unit, entry->offset) != meaning_of(query, unit, best->offset);
        }
    }
    *offset_ret = best && !rivalled ? best->offset : 0;
    return best;
}

/** Looks in @p unit, which may be null, and for a type in the type units too. */
static bool find_near(struct cb_dwarf *dwarf, struct cb_dwarf_unit *unit, const struct query *query,
                      struct cb_die *ret)
{
    struct cb_dwarf_unit *near[] = {unit,
                                    query->kind == CB_NAME_OF_TYPE ? dwarf->first_type_unit : NULL};
    for (size_t i = 0; i < CB_ARRAY_SIZE(near); i++) {
        uint64_t offset;
        if (near[i] && find_in_unit(dwarf, near[i], query, false, &offset)) {
            *ret = cb_die_at(near[i]->file, offset);
            return true;
        }
    }
    return false;
}

struct cb_die cb_dwarf_find_name(struct cb_dwarf *dwarf, struct cb_dwarf_unit *unit,
                                 enum cb_name_kind kind, const char *name)
{
    struct query query = {.kind = kind};
    split_name(name, &query);
    struct cb_die die;
    if (find_near(dwarf, unit, &query, &die))
        return die;
    uint64_t offset;
    cb_vector_for_each (other, &dwarf->units) {
        bool is_new = !other->loaded_names;
        if (other->is_type_unit || (is_new && dwarf->name_budget <= 0))
            continue;
        bool found = find_in_unit(dwarf, other, &query, true, &offset);
        dwarf->name_budget -= is_new ? other->size : 0;
        if (found)
            return cb_die_at(other->file, offset);
    }
    return (struct cb_die){0};
}

struct cb_die cb_dwarf_unit_find_type(struct cb_dwarf *dwarf, struct cb_dwarf_unit *unit,
                                      const char *name)
{
    struct query query = {.kind = CB_NAME_OF_TYPE};
    split_name(name, &query);
    struct cb_die die;
    return find_near(dwarf, unit, &query, &die) ? die : (struct cb_die){0};
}

static size_t qualify(struct cb_dwarf *dwarf, struct cb_die die, unsigned depth,
                      char name[LONGEST_NAME])
{
    unsigned tag = cb_die_tag(die);
    if (depth > DEEPEST_NESTING || (tag != DW_TAG_namespace && !cb_is_record_tag(tag)))
        return 0;
    CB_AUTO_DIE parent = cb_dwarf_parent(dwarf, die);
    size_t length = qualify(dwarf, parent, depth + 1, name);
    if (cb_die_name(die))
        snprintf(name + length, LONGEST_NAME - length, "::%s", cb_die_name(die));
    return strlen(name);
}

struct cb_die cb_type_define(struct cb_dwarf *dwarf, struct cb_die type)
{
    struct cb_die bare = cb_type_strip(type);
    if (!cb_die_has(bare, DW_AT_declaration) || !cb_die_name(bare))
        return bare;
    char name[LONGEST_NAME] = "";
    qualify(dwarf, bare, 0, name);
    CB_AUTO_DIE found = cb_dwarf_find_name(dwarf, NULL, CB_NAME_OF_TYPE, name);
    cb_die_replace(&found, cb_type_strip(found));
    if (cb_is_record_tag(cb_die_tag(found)))
        cb_die_replace(&bare, cb_type_strip(found));
    return bare;
}
