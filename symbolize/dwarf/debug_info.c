/* SPDX-License-Identifier: MIT */
#include "symbolize/dwarf/debug_info.h"

enum {
    DEEPEST_IMPORT = 64,
    /* No table maps a data address to its unit. This much searching takes about 0.1 s. */
    VARIABLE_SEARCH_BYTES = 8 << 20,
    NAME_SEARCH_BYTES = 4 << 20,
};

void cb_add_die_extents(cb_die_extent_vector *extents, struct cb_die die, uint64_t offset)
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

void cb_sort_die_extents(cb_die_extent_vector *extents)
{
    cb_vector_sort(extents, compare_extents);
}

const struct cb_die_extent *cb_die_extent_at(const cb_die_extent_vector *extents, uint64_t address)
{
    const struct cb_die_extent *extent = cb_vector_floor(extents, address);
    return extent && address < extent->end ? extent : NULL;
}

static void list_units(struct cb_dwarf *dwarf, cb_die_file *file, cb_dwarf_unit_vector *units)
{
    const struct cb_unit_header *header;
    for (size_t i = 0; (header = cb_die_file_unit(file, i)); i++) {
        struct cb_dwarf_unit unit = {header->offset, header->split_id, header->size,
                                     .is_type_unit = header->is_type_unit};
        if (!cb_vector_push(units, unit))
            break;
        CB_AUTO_DIE root = cb_die_at(file, unit.offset);
        if (file == dwarf->file)
            cb_add_die_extents(&dwarf->unit_ranges, root, units->count - 1);
    }
}

static void attach_supplement(struct cb_dwarf *dwarf, const struct cb_elf_file *file)
{
    if (!cb_find_supplement(file, dwarf->module_path, &dwarf->supplement_elf))
        return;
    dwarf->supplement = cb_die_file_create(&dwarf->supplement_elf);
    if (dwarf->supplement && cb_die_file_set_supplement(dwarf->file, dwarf->supplement))
        list_units(dwarf, dwarf->supplement, &dwarf->shared_units);
    else
        cb_die_file_destroy(CB_TAKE(dwarf->supplement));
}

struct cb_dwarf *cb_dwarf_create(const struct cb_elf_file *file, const char *module_path)
{
    struct cb_dwarf *dwarf = cb_elf_has_dwarf(file) ? calloc(1, sizeof(*dwarf)) : NULL;
    if (!dwarf)
        return NULL;
    dwarf->file = cb_die_file_create(file);
    if (!dwarf->file) {
        free(dwarf);
        return NULL;
    }
    dwarf->module_path = module_path;
    dwarf->search_budget = VARIABLE_SEARCH_BYTES;
    dwarf->name_budget = NAME_SEARCH_BYTES;
    attach_supplement(dwarf, file);
    list_units(dwarf, dwarf->file, &dwarf->units);
    cb_sort_die_extents(&dwarf->unit_ranges);
    cb_vector_for_each (unit, &dwarf->units) {
        if (unit->is_type_unit && !dwarf->first_type_unit)
            dwarf->first_type_unit = unit;
    }
    return dwarf;
}

static void units_deinit(cb_dwarf_unit_vector *units)
{
    cb_vector_for_each (unit, units) {
        cb_vector_deinit(&unit->lines.rows);
        cb_vector_deinit(&unit->lines.files);
        cb_vector_deinit(&unit->functions);
        cb_vector_deinit(&unit->variables);
    }
    cb_vector_deinit(units);
}

void cb_dwarf_destroy(struct cb_dwarf *dwarf)
{
    if (!dwarf)
        return;
    units_deinit(&dwarf->units);
    units_deinit(&dwarf->shared_units);
    cb_vector_for_each (split, &dwarf->split_files) {
        cb_die_file_destroy(split->file);
        cb_elf_file_deinit(&split->elf);
    }
    cb_die_file_destroy(dwarf->file);
    cb_elf_file_deinit(&dwarf->supplement_elf);
    cb_elf_file_deinit(&dwarf->package);
    cb_vector_deinit(&dwarf->split_files);
    cb_vector_deinit(&dwarf->unit_ranges);
    cb_map_deinit(&dwarf->files);
    cb_map_deinit(&dwarf->children);
    cb_map_deinit(&dwarf->functions);
    cb_map_deinit(&dwarf->scopes);
    cb_map_deinit(&dwarf->layouts);
    cb_map_deinit(&dwarf->names);
    cb_map_deinit(&dwarf->imports);
    cb_arena_deinit(&dwarf->arena);
    free(dwarf);
}

struct cb_dwarf_unit *cb_dwarf_unit_at(struct cb_dwarf *dwarf, uint64_t address)
{
    const struct cb_die_extent *extent = cb_die_extent_at(&dwarf->unit_ranges, address);
    return extent ? &dwarf->units.items[extent->offset] : NULL;
}

struct cb_dwarf_unit *cb_dwarf_unit_of(struct cb_dwarf *dwarf, struct cb_die die)
{
    if (!die.handle)
        return NULL;
    if (die.file == dwarf->file)
        return cb_vector_floor(&dwarf->units, cb_die_offset(die));
    if (die.file == dwarf->supplement)
        return cb_vector_floor(&dwarf->shared_units, cb_die_offset(die));
    cb_vector_for_each (unit, &dwarf->units) {
        if (unit->file == die.file)
            return unit;
    }
    return NULL;
}

/* A package keeps one copy of each type unit, with the first unit that had it. */
static struct cb_die find_packaged_type(void *context, uint64_t signature)
{
    struct cb_dwarf *dwarf = context;
    uint64_t id = dwarf->package.elf ? cb_package_unit_with_type(&dwarf->package, signature) : 0;
    cb_vector_for_each (unit, &dwarf->units) {
        if (!id || unit->split_id != id)
            continue;
        CB_AUTO_DIE root = cb_dwarf_unit_root(dwarf, unit);
        return cb_die_file_type(unit->file, signature);
    }
    return (struct cb_die){0};
}

/* Takes @p elf. What another build left has another id, and is refused. */
static bool attach_split_unit(struct cb_dwarf *dwarf, struct cb_dwarf_unit *unit,
                              struct cb_dwarf_sections sections, struct cb_elf_file elf)
{
    CB_AUTO_DIE skeleton = cb_die_at(dwarf->file, unit->offset);
    cb_die_file *file =
        sections.of[CB_DEBUG_INFO].left
            ? cb_die_file_create_split(&sections, skeleton,
                                       (struct cb_type_finder){find_packaged_type, dwarf})
            : NULL;
    const struct cb_unit_header *header;
    size_t index = 0;
    while ((header = cb_die_file_unit(file, index)) &&
           (header->is_type_unit || header->split_id != unit->split_id))
        index++;
    if (!header || !cb_vector_push(&dwarf->split_files, (struct cb_split_file){elf, file})) {
        cb_die_file_destroy(file);
        cb_elf_file_deinit(&elf);
        return false;
    }
    unit->size += sections.of[CB_DEBUG_INFO].left + sections.of[CB_DEBUG_TYPES].left;
    unit->file = file;
    unit->root_offset = header->offset;
    return true;
}

static bool attach_split_file(struct cb_dwarf *dwarf, struct cb_dwarf_unit *unit, const char *path)
{
    struct cb_elf_file elf;
    return cb_elf_file_init(&elf, cb_open_regular_file(path)) &&
           attach_split_unit(dwarf, unit, cb_dwo_sections(&elf, &dwarf->arena), elf);
}

static bool attach_from_package(struct cb_dwarf *dwarf, struct cb_dwarf_unit *unit)
{
    if (!dwarf->sought_package)
        cb_find_package(dwarf->module_path, &dwarf->package);
    dwarf->sought_package = true;
    return dwarf->package.elf &&
           attach_split_unit(dwarf, unit,
                             cb_package_sections(&dwarf->package, unit->split_id, &dwarf->arena),
                             (struct cb_elf_file){0});
}

static const char *resolve_path(struct cb_dwarf *dwarf, struct cb_die root, const char *path)
{
    const char *folder = cb_die_string(root, DW_AT_comp_dir);
    return *path == '/' || !folder ? path : cb_arena_printf(&dwarf->arena, "%s/%s", folder, path);
}

struct cb_die cb_dwarf_unit_root(struct cb_dwarf *dwarf, struct cb_dwarf_unit *unit)
{
    if (!unit->file) {
        unit->file = dwarf->file;
        unit->root_offset = unit->offset;
        CB_AUTO_DIE root = cb_die_at(dwarf->file, unit->offset);
        const char *name =
            cb_die_string(root, DW_AT_dwo_name) ?: cb_die_string(root, DW_AT_GNU_dwo_name);
        const char *module = dwarf->module_path;
        if (name && !attach_from_package(dwarf, unit) &&
            !attach_split_file(dwarf, unit, resolve_path(dwarf, root, name)) &&
            !attach_split_file(dwarf, unit,
                               cb_arena_printf(&dwarf->arena, "%.*s%s",
                                               (int)(cb_base_name(module) - module), module,
                                               cb_base_name(name))))
            unit->missing_file = resolve_path(dwarf, root, name) ?: name;
    }
    return cb_die_at(unit->file, unit->root_offset);
}

/* dwz puts a unit's imports before its other entries. */
static void spread_language(struct cb_dwarf *dwarf, struct cb_die root, unsigned language,
                            unsigned depth)
{
    CB_FOR_EACH_CHILD(child, root)
    {
        if (cb_die_tag(child) != DW_TAG_imported_unit)
            break;
        CB_AUTO_DIE imported = cb_die_follow(child, DW_AT_import);
        struct cb_dwarf_unit *unit = cb_dwarf_unit_of(dwarf, imported);
        if (unit && !unit->language && depth < DEEPEST_IMPORT) {
            unit->language = language;
            spread_language(dwarf, imported, language, depth + 1);
        }
    }
}

unsigned cb_dwarf_unit_language(struct cb_dwarf *dwarf, struct cb_dwarf_unit *unit)
{
    CB_AUTO_DIE root = cb_dwarf_unit_root(dwarf, unit);
    if (cb_die_tag(root) == DW_TAG_partial_unit && !dwarf->spread_languages) {
        dwarf->spread_languages = true;
        cb_vector_for_each (importer, &dwarf->units) {
            CB_AUTO_DIE other = cb_die_at(dwarf->file, importer->offset);
            if (cb_die_number(other, DW_AT_language))
                spread_language(dwarf, other, cb_die_number(other, DW_AT_language), 0);
        }
    }
    return cb_die_number(root, DW_AT_language) ?: unit->language;
}

bool cb_dwarf_is_fortran(struct cb_dwarf *dwarf, struct cb_dwarf_unit *unit)
{
    switch (cb_dwarf_unit_language(dwarf, unit)) {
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

static const struct cb_line_table *unit_lines(struct cb_dwarf *dwarf, struct cb_dwarf_unit *unit)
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
        if (file->has_md5 && !cb_map_put(&dwarf->files, cb_hash_string(file->path), 0, file))
            break;
    }
    return &unit->lines;
}

const struct cb_line_file *cb_dwarf_find_file(const struct cb_dwarf *dwarf, const char *path)
{
    return cb_map_get(&dwarf->files, cb_hash_string(path), 0);
}

static struct cb_dwarf_position make_position(const struct cb_line_table *lines, uint64_t file,
                                              unsigned line, unsigned column)
{
    if (file >= lines->files.count || !lines->files.items[file].path)
        return (struct cb_dwarf_position){0};
    return (struct cb_dwarf_position){lines->files.items[file].path, line, column};
}

struct cb_dwarf_position cb_dwarf_position_at(struct cb_dwarf *dwarf, uint64_t address)
{
    struct cb_dwarf_unit *unit = cb_dwarf_unit_at(dwarf, address);
    const struct cb_line_row *row =
        unit ? cb_vector_floor(&unit_lines(dwarf, unit)->rows, address) : NULL;
    return row ? make_position(&unit->lines, row->file, row->line, row->column)
               : (struct cb_dwarf_position){0};
}

struct cb_dwarf_position cb_dwarf_declared_at(struct cb_dwarf *dwarf, struct cb_die die)
{
    /* A definition repeats only what differs from its declaration. */
    CB_AUTO_DIE with_file = cb_die_source_of(die, DW_AT_decl_file);
    CB_AUTO_DIE with_line = cb_die_source_of(die, DW_AT_decl_line);
    struct cb_dwarf_unit *unit = cb_dwarf_unit_of(dwarf, with_file);
    if (!unit)
        return (struct cb_dwarf_position){0};
    return make_position(unit_lines(dwarf, unit), cb_die_number(with_file, DW_AT_decl_file),
                         cb_die_number(with_line, DW_AT_decl_line), 0);
}

struct cb_dwarf_position cb_dwarf_called_at(struct cb_dwarf *dwarf, struct cb_die die)
{
    struct cb_dwarf_unit *unit = cb_dwarf_unit_of(dwarf, die);
    if (!unit || !cb_die_has(die, DW_AT_call_file))
        return (struct cb_dwarf_position){0};
    return make_position(unit_lines(dwarf, unit), cb_die_number(die, DW_AT_call_file),
                         cb_die_number(die, DW_AT_call_line),
                         cb_die_number(die, DW_AT_call_column));
}
