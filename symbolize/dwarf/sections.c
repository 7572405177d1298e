/* SPDX-License-Identifier: MIT */
#include "symbolize/dwarf/sections.h"

static const struct {
    const char *name, *split_name;
    /** Its number in the index of a package: GNU's for DWARF 4, and that of DWARF 5. Or 0. */
    unsigned column[2];
} kinds[CB_DWARF_SECTIONS] = {
    [CB_DEBUG_INFO] = {".debug_info", ".debug_info.dwo", {1, 1}},
    [CB_DEBUG_TYPES] = {".debug_types", ".debug_types.dwo", {2, 0}},
    [CB_DEBUG_ABBREV] = {".debug_abbrev", ".debug_abbrev.dwo", {3, 3}},
    [CB_DEBUG_STR] = {".debug_str", ".debug_str.dwo", {0, 0}},
    [CB_DEBUG_STR_OFFSETS] = {".debug_str_offsets", ".debug_str_offsets.dwo", {6, 6}},
    [CB_DEBUG_LINE] = {.name = ".debug_line"},
    [CB_DEBUG_LINE_STR] = {.name = ".debug_line_str"},
    [CB_DEBUG_ADDR] = {.name = ".debug_addr"},
    [CB_DEBUG_RANGES] = {.name = ".debug_ranges"},
    [CB_DEBUG_RNGLISTS] = {".debug_rnglists", ".debug_rnglists.dwo", {0, 8}},
    [CB_DEBUG_LOC] = {".debug_loc", ".debug_loc.dwo", {5, 0}},
    [CB_DEBUG_LOCLISTS] = {".debug_loclists", ".debug_loclists.dwo", {0, 5}},
};

const char *cb_dwarf_section_name(enum cb_dwarf_section section, bool is_split)
{
    return is_split ? kinds[section].split_name : kinds[section].name;
}

struct cb_dwarf_sections cb_module_sections(const struct cb_elf_file *file)
{
    struct cb_dwarf_sections sections = {0};
    for (unsigned i = 0; i < CB_DEBUG_LOC; i++)
        sections.of[i] = cb_elf_contents(file, kinds[i].name);
    return sections;
}

/* A split unit refers to no other by offset, so units can be put together in any order. */
static struct cb_cursor join(const cb_cursor_vector *parts, struct cb_arena *arena)
{
    if (parts->count == 1)
        return parts->items[0];
    size_t size = 0;
    cb_vector_for_each (part, parts)
        size += part->left;
    char *joined = size ? cb_arena_alloc(arena, size) : NULL, *end = joined;
    cb_vector_for_each (part, parts) {
        if (joined && part->left)
            end = mempcpy(end, part->next, part->left);
    }
    return cb_cursor_over(joined, joined ? size : 0);
}

/* GCC gives each type unit a section of its own. */
struct cb_dwarf_sections cb_dwo_sections(const struct cb_elf_file *file, struct cb_arena *arena)
{
    struct cb_dwarf_sections sections = {0};
    for (unsigned i = 0; i < CB_DWARF_SECTIONS; i++) {
        CB_AUTO_FREE cb_cursor_vector parts = {0};
        if (kinds[i].split_name)
            cb_elf_list_contents(file, kinds[i].split_name, &parts);
        sections.of[i] = join(&parts, arena);
    }
    return sections;
}

/** A package's table of units: a row for each, counted from 1, and a column for each section. */
struct index {
    bool is_standard;
    uint32_t column_count, row_count, slot_count;
    /** Each slot has an id or signature, and its row or 0. */
    struct cb_cursor keys, rows;
    struct cb_cursor columns, offsets, sizes;
};

/* DWARF has eight kinds of column. Each look-up walks them, so a damaged count must not pass. */
enum {
    MOST_COLUMNS = 16
};

static struct index read_index(const struct cb_elf_file *package, const char *name)
{
    struct cb_cursor bytes = cb_elf_contents(package, name);
    struct index index = {.is_standard = cb_cursor_u32(&bytes) >= 5};
    index.column_count = cb_cursor_u32(&bytes);
    index.row_count = cb_cursor_u32(&bytes);
    index.slot_count = cb_cursor_u32(&bytes);
    index.keys = cb_cursor_block(&bytes, index.slot_count * sizeof(uint64_t));
    index.rows = cb_cursor_block(&bytes, index.slot_count * sizeof(uint32_t));
    index.columns = cb_cursor_block(&bytes, index.column_count * sizeof(uint32_t));
    index.offsets = cb_cursor_block(&bytes, index.row_count * index.columns.left);
    index.sizes = cb_cursor_block(&bytes, index.offsets.left);
    bool is_sound = !bytes.overrun && index.column_count && index.column_count <= MOST_COLUMNS;
    return is_sound ? index : (struct index){0};
}

static uint32_t word_at(struct cb_cursor table, uint64_t place)
{
    table = cb_cursor_from(table, place * sizeof(uint32_t));
    return cb_cursor_u32(&table);
}

static uint64_t key_at(const struct index *index, uint32_t slot)
{
    struct cb_cursor key = cb_cursor_from(index->keys, slot * sizeof(uint64_t));
    return cb_cursor_u64(&key);
}

/* 0 if there is none. */
static uint32_t find_row(const struct index *index, uint64_t key)
{
    uint32_t mask = index->slot_count - 1, slot = key & mask;
    for (uint32_t i = 0; i < index->slot_count && word_at(index->rows, slot); i++) {
        if (key_at(index, slot) == key)
            return word_at(index->rows, slot);
        slot = (slot + (key >> 32 | 1)) & mask;
    }
    return 0;
}

/* The entry of @p table, the offsets or the sizes, for one unit's part of a section. */
static uint32_t cell(const struct index *index, struct cb_cursor table, uint32_t row,
                     enum cb_dwarf_section section)
{
    unsigned wanted = kinds[section].column[index->is_standard];
    for (uint32_t i = 0; row && wanted && i < index->column_count; i++) {
        if (word_at(index->columns, i) == wanted)
            return word_at(table, (uint64_t)(row - 1) * index->column_count + i);
    }
    return 0;
}

static struct cb_cursor part_of(struct cb_cursor whole, const struct index *index, uint32_t row,
                                enum cb_dwarf_section section)
{
    whole = cb_cursor_from(whole, cell(index, index->offsets, row, section));
    return cb_cursor_block(&whole, cell(index, index->sizes, row, section));
}

/* The units of one .dwo file share their abbreviations, so this tells which file it was. */
static uint32_t origin_of(const struct index *index, uint32_t row)
{
    return cell(index, index->offsets, row, CB_DEBUG_ABBREV);
}

struct cb_dwarf_sections cb_package_sections(const struct cb_elf_file *package, uint64_t id,
                                             struct cb_arena *arena)
{
    struct cb_dwarf_sections sections = {0};
    struct index units = read_index(package, ".debug_cu_index");
    struct index types = read_index(package, ".debug_tu_index");
    uint32_t row = find_row(&units, id), origin = origin_of(&units, row);
    for (unsigned i = 0; row && i < CB_DWARF_SECTIONS; i++) {
        if (!kinds[i].split_name)
            continue;
        struct cb_cursor whole = cb_elf_contents(package, kinds[i].split_name);
        CB_AUTO_FREE cb_cursor_vector parts = {0};
        /* All units share the strings. */
        bool fits =
            cb_vector_push(&parts, i == CB_DEBUG_STR ? whole : part_of(whole, &units, row, i));
        /* In a damaged index, many rows may claim the same bytes. */
        size_t room = i == CB_DEBUG_INFO || i == CB_DEBUG_TYPES ? whole.left : 0;
        for (uint32_t type = 1; fits && room && type <= types.row_count; type++) {
            struct cb_cursor part = part_of(whole, &types, type, i);
            if (origin_of(&types, type) != origin || part.left > room)
                continue;
            room -= part.left;
            fits = cb_vector_push(&parts, part);
        }
        sections.of[i] = join(&parts, arena);
    }
    return sections;
}

uint64_t cb_package_unit_with_type(const struct cb_elf_file *package, uint64_t signature)
{
    struct index units = read_index(package, ".debug_cu_index");
    struct index types = read_index(package, ".debug_tu_index");
    uint32_t type = find_row(&types, signature), origin = origin_of(&types, type);
    for (uint32_t slot = 0; type && slot < units.slot_count; slot++) {
        uint32_t row = word_at(units.rows, slot);
        if (row && origin_of(&units, row) == origin)
            return key_at(&units, slot);
    }
    return 0;
}
