/* SPDX-License-Identifier: MIT */
#include "symbolize/debug_info.h"

#include "symbolize/types.h"

enum {
    DEEPEST_NESTING = 64,
    /* No table maps a data address to its unit. This much searching takes about 0.1 s. */
    VARIABLE_SEARCH_BYTES = 8 << 20,
    NAME_SEARCH_BYTES = 4 << 20,
};

static void add_extents(cb_die_extent_vector *extents, struct cb_die die, uint64_t offset)
{
    CB_AUTO_FREE cb_range_vector ranges = {0};
    cb_die_ranges(die, &ranges);
    cb_vector_for_each (range, &ranges) {
        if (!cb_vector_push(extents, (struct cb_die_extent){range->start, range->end, offset}))
            break;
    }
}

/* Several units may claim one copy of an inline function. The linker kept the first. */
static int compare_extents(const void *left, const void *right)
{
    const struct cb_die_extent *a = left, *b = right;
    return CB_COMPARE(a->start, b->start) ?: CB_COMPARE(b->offset, a->offset);
}

static const struct cb_die_extent *extent_at(const cb_die_extent_vector *extents, uint64_t address)
{
    const struct cb_die_extent *extent = cb_vector_floor(extents, address);
    return extent && address < extent->end ? extent : NULL;
}

static void list_units(struct cb_dwarf *dwarf)
{
    for (;;) {
        struct cb_unit unit = {0};
        CB_AUTO_DIE root = cb_die_next_unit(dwarf->file, &unit.split_id);
        unit.offset = cb_die_offset(root);
        if (!root.handle || !cb_vector_push(&dwarf->units, unit))
            break;
        add_extents(&dwarf->unit_ranges, root, dwarf->units.count - 1);
    }
    cb_vector_sort(&dwarf->unit_ranges, compare_extents);
}

struct cb_dwarf *cb_dwarf_create(const struct cb_elf_file *file, const char *module_path)
{
    struct cb_dwarf *dwarf = cb_elf_has_dwarf(file) ? calloc(1, sizeof(*dwarf)) : NULL;
    if (!dwarf)
        return NULL;
    dwarf->file = cb_die_file_create(file, (struct cb_die){0});
    if (!dwarf->file) {
        free(dwarf);
        return NULL;
    }
    dwarf->module_path = module_path;
    dwarf->search_budget = VARIABLE_SEARCH_BYTES;
    dwarf->name_budget = NAME_SEARCH_BYTES;
    list_units(dwarf);
    return dwarf;
}

void cb_dwarf_destroy(struct cb_dwarf *dwarf)
{
    if (!dwarf)
        return;
    cb_vector_for_each (unit, &dwarf->units) {
        cb_vector_deinit(&unit->lines.rows);
        cb_vector_deinit(&unit->lines.files);
        cb_vector_deinit(&unit->functions);
        cb_vector_deinit(&unit->variables);
    }
    cb_vector_for_each (split, &dwarf->split_files) {
        cb_die_file_destroy(split->file);
        cb_elf_file_deinit(&split->elf);
    }
    cb_die_file_destroy(dwarf->file);
    cb_vector_deinit(&dwarf->split_files);
    cb_vector_deinit(&dwarf->unit_ranges);
    cb_vector_deinit(&dwarf->units);
    cb_map_deinit(&dwarf->files);
    cb_map_deinit(&dwarf->children);
    cb_map_deinit(&dwarf->functions);
    cb_map_deinit(&dwarf->scopes);
    cb_map_deinit(&dwarf->layouts);
    cb_map_deinit(&dwarf->names);
    cb_arena_deinit(&dwarf->arena);
    free(dwarf);
}

struct cb_unit *cb_dwarf_unit_at(struct cb_dwarf *dwarf, uint64_t address)
{
    const struct cb_die_extent *extent = extent_at(&dwarf->unit_ranges, address);
    return extent ? &dwarf->units.items[extent->offset] : NULL;
}

struct cb_unit *cb_dwarf_unit_of(struct cb_dwarf *dwarf, struct cb_die die)
{
    if (!die.handle)
        return NULL;
    if (die.file == dwarf->file)
        return cb_vector_floor(&dwarf->units, cb_die_offset(die));
    cb_vector_for_each (unit, &dwarf->units) {
        if (unit->file == die.file)
            return unit;
    }
    return NULL;
}

/* The id keeps out a .dwo file left by another build. */
static bool attach_split_file(struct cb_dwarf *dwarf, struct cb_unit *unit, const char *path)
{
    struct cb_elf_file elf;
    if (!cb_elf_file_init(&elf, cb_open_regular_file(path)))
        return false;
    CB_AUTO_DIE skeleton = cb_die_at(dwarf->file, unit->offset);
    cb_die_file *file = cb_die_file_create(&elf, skeleton);
    uint64_t root_offset = 0;
    while (file && !root_offset) {
        uint64_t id;
        CB_AUTO_DIE root = cb_die_next_unit(file, &id);
        if (!root.handle)
            break;
        if (id == unit->split_id)
            root_offset = cb_die_offset(root);
    }
    if (!root_offset || !cb_vector_push(&dwarf->split_files, (struct cb_split_file){elf, file})) {
        cb_die_file_destroy(file);
        cb_elf_file_deinit(&elf);
        return false;
    }
    dwarf->search_budget -= elf.size;
    unit->file = file;
    unit->root_offset = root_offset;
    return true;
}

static const char *resolve_path(struct cb_dwarf *dwarf, struct cb_die root, const char *path)
{
    const char *folder = cb_die_string(root, DW_AT_comp_dir);
    return *path == '/' || !folder ? path : cb_arena_printf(&dwarf->arena, "%s/%s", folder, path);
}

struct cb_die cb_unit_root(struct cb_dwarf *dwarf, struct cb_unit *unit)
{
    if (!unit->file) {
        unit->file = dwarf->file;
        unit->root_offset = unit->offset;
        CB_AUTO_DIE root = cb_die_at(dwarf->file, unit->offset);
        const char *name =
            cb_die_string(root, DW_AT_dwo_name) ?: cb_die_string(root, DW_AT_GNU_dwo_name);
        const char *module = dwarf->module_path;
        if (name && !attach_split_file(dwarf, unit, resolve_path(dwarf, root, name)))
            attach_split_file(dwarf, unit,
                              cb_arena_printf(&dwarf->arena, "%.*s%s",
                                              (int)(cb_base_name(module) - module), module,
                                              cb_base_name(name)));
    }
    return cb_die_at(unit->file, unit->root_offset);
}

bool cb_dwarf_is_fortran(struct cb_dwarf *dwarf, struct cb_unit *unit)
{
    CB_AUTO_DIE root = cb_unit_root(dwarf, unit);
    switch (cb_die_number(root, DW_AT_language)) {
    case DW_LANG_Fortran77:
    case DW_LANG_Fortran90:
    case DW_LANG_Fortran95:
    case DW_LANG_Fortran03:
    case DW_LANG_Fortran08:
        return true;
    default:
        return false;
    }
}

/* Drops "." and doubled slashes. ".." stays, since it may cross a symbolic link. */
static void tidy_path(char *path)
{
    char *out = path;
    for (const char *next = path; *next;) {
        if (cb_starts_with(next, "/./"))
            next += 2;
        else if (cb_starts_with(next, "//"))
            next++;
        else
            *out++ = *next++;
    }
    *out = '\0';
}

static const struct cb_line_table *unit_lines(struct cb_dwarf *dwarf, struct cb_unit *unit)
{
    if (unit->loaded_lines)
        return &unit->lines;
    unit->loaded_lines = true;
    CB_AUTO_DIE root = cb_die_at(dwarf->file, unit->offset);
    cb_die_line_table(root, &dwarf->arena, &unit->lines);
    cb_vector_for_each (file, &unit->lines.files) {
        if (!file->path)
            continue;
        tidy_path((char *)file->path);
        size_t length = strlen(file->path);
        if (file->has_md5 &&
            !cb_map_put(&dwarf->files, cb_hash_bytes(file->path, length), length, file))
            break;
    }
    return &unit->lines;
}

const struct cb_line_file *cb_dwarf_find_file(const struct cb_dwarf *dwarf, const char *path)
{
    size_t length = strlen(path);
    return cb_map_get(&dwarf->files, cb_hash_bytes(path, length), length);
}

static struct cb_position make_position(const struct cb_line_table *lines, uint64_t file,
                                        unsigned line, unsigned column)
{
    if (file >= lines->files.count || !lines->files.items[file].path)
        return (struct cb_position){0};
    return (struct cb_position){lines->files.items[file].path, line, column};
}

struct cb_position cb_dwarf_position_at(struct cb_dwarf *dwarf, uint64_t address)
{
    struct cb_unit *unit = cb_dwarf_unit_at(dwarf, address);
    const struct cb_line_row *row =
        unit ? cb_vector_floor(&unit_lines(dwarf, unit)->rows, address) : NULL;
    return row ? make_position(&unit->lines, row->file, row->line, row->column)
               : (struct cb_position){0};
}

struct cb_position cb_dwarf_declared_at(struct cb_dwarf *dwarf, struct cb_die die)
{
    /* A definition repeats only what differs from its declaration. */
    CB_AUTO_DIE with_file = cb_die_source_of(die, DW_AT_decl_file);
    CB_AUTO_DIE with_line = cb_die_source_of(die, DW_AT_decl_line);
    struct cb_unit *unit = cb_dwarf_unit_of(dwarf, with_file);
    if (!unit)
        return (struct cb_position){0};
    return make_position(unit_lines(dwarf, unit), cb_die_number(with_file, DW_AT_decl_file),
                         cb_die_number(with_line, DW_AT_decl_line), 0);
}

struct cb_position cb_dwarf_called_at(struct cb_dwarf *dwarf, struct cb_die die)
{
    struct cb_unit *unit = cb_dwarf_unit_of(dwarf, die);
    if (!unit || !cb_die_has(die, DW_AT_call_file))
        return (struct cb_position){0};
    return make_position(unit_lines(dwarf, unit), cb_die_number(die, DW_AT_call_file),
                         cb_die_number(die, DW_AT_call_line),
                         cb_die_number(die, DW_AT_call_column));
}

/** A search of one unit for the entries with one tag. */
struct walk {
    struct cb_unit *unit;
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
    CB_AUTO_DIE root = cb_unit_root(dwarf, walk.unit);
    walk_children(&walk, root, cb_die_number(root, DW_AT_language) == DW_LANG_Rust, 0);
}

static void add_function(struct walk *walk, struct cb_die die)
{
    add_extents(&walk->unit->functions, die, cb_die_offset(die));
}

struct cb_die cb_dwarf_function_at(struct cb_dwarf *dwarf, uint64_t address)
{
    struct cb_unit *unit = cb_dwarf_unit_at(dwarf, address);
    if (!unit)
        return (struct cb_die){0};
    if (!unit->loaded_functions) {
        unit->loaded_functions = true;
        walk_unit(dwarf, (struct walk){unit, DW_TAG_subprogram, add_function, NULL});
        cb_vector_sort(&unit->functions, compare_extents);
    }
    const struct cb_die_extent *extent = extent_at(&unit->functions, address);
    return cb_die_at(unit->file, extent ? extent->offset : 0);
}

static void add_variable(struct walk *walk, struct cb_die die)
{
    uint64_t address = cb_die_static_address(die);
    if (address)
        (void)cb_vector_push(&walk->unit->variables,
                             (struct cb_die_extent){address, address + 1, cb_die_offset(die)});
}

static struct cb_die variable_in_unit(struct cb_dwarf *dwarf, struct cb_unit *unit,
                                      uint64_t address)
{
    if (!unit->loaded_variables) {
        unit->loaded_variables = true;
        walk_unit(dwarf, (struct walk){unit, DW_TAG_variable, add_variable, NULL});
        cb_vector_sort(&unit->variables, compare_extents);
    }
    const struct cb_die_extent *extent = extent_at(&unit->variables, address);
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
        struct cb_unit *unit = &dwarf->units.items[i];
        if (unit->loaded_variables)
            continue;
        die = variable_in_unit(dwarf, unit, address);
        if (i + 1 < dwarf->units.count)
            dwarf->search_budget -= unit[1].offset - unit->offset;
    }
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
    struct cb_unit *unit = cb_dwarf_unit_of(dwarf, die);
    uint64_t wanted = cb_die_offset(die), parent = 0;
    if (unit)
        parent = die.file == dwarf->file ? unit->offset : unit->root_offset;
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

static void add_common_members(struct walk *walk, struct cb_die block)
{
    CB_FOR_EACH_CHILD(child, block)
    {
        CB_AUTO_DIE type = cb_die_type(child);
        struct cb_symbol member = {cb_die_static_address(child), cb_type_size(type, true),
                                   cb_die_name(child), 0};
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
