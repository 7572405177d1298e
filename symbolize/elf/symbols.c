/* SPDX-License-Identifier: MIT */
/** @file A module's function symbols, its imports and its sorted array of variables. */
#include "symbolize/dwarf/debug_info.h"
#include "symbolize/module_private.h"

/* Of several names for one address, the public one ranks first: `malloc` before `__libc_malloc`. */
static unsigned alias_rank(const GElf_Sym *symbol, const char *name)
{
    size_t underscores = cb_starts_with(name, "_Z") ? 0 : strspn(name, "_");
    bool local = GELF_ST_BIND(symbol->st_info) == STB_LOCAL;
    return (unsigned)local << 16 | CB_MIN(underscores, 3) << 12 | strnlen(name, 4095);
}

static bool read_symbol_table(struct cb_module *module, const struct cb_elf_file *file,
                              unsigned section_type)
{
    if (!cb_elf_is_intact(file))
        return false;
    Elf *elf = file->elf;
    GElf_Shdr header;
    Elf_Scn *section = NULL;
    do
        section = elf_nextscn(elf, section);
    while (section && !(gelf_getshdr(section, &header) && header.sh_type == section_type));
    Elf_Data *data = elf_getdata(section, NULL);
    if (!section || !data)
        return false;

    GElf_Sym entry;
    for (int i = 1; gelf_getsym(data, i, &entry); i++) {
        const char *name = elf_strptr(elf, header.sh_link, entry.st_name);
        if (!name || !*name)
            continue;
        if (cb_starts_with(name, "_gfortran_") || strcmp(name, "MAIN__") == 0)
            module->has_fortran = true;
        if (entry.st_shndx == SHN_UNDEF || entry.st_shndx == SHN_ABS || !entry.st_size ||
            entry.st_value + entry.st_size < entry.st_value)
            continue;
        struct cb_symbol symbol = {entry.st_value, entry.st_size, name,
                                   .rank = alias_rank(&entry, name)};
        unsigned type = GELF_ST_TYPE(entry.st_info);
        bool is_code = type == STT_FUNC || type == STT_GNU_IFUNC;
        if (type == STT_TLS && !cb_vector_push(&module->tls_objects, symbol))
            break;
        if (!is_code && type != STT_OBJECT && type != STT_COMMON)
            continue;
        /* Fortran routines need not call the runtime, but COMMON blocks are named like this. */
        if (!is_code && cb_ends_with(name, "_") && GELF_ST_BIND(entry.st_info) == STB_GLOBAL &&
            (name[0] != '_' || strcmp(name, "__BLNK__") == 0))
            module->has_fortran = true;
        cb_symbol_vector *symbols = is_code ? &module->functions : &module->objects;
        if (!cb_vector_push(symbols, symbol))
            break;
    }
    return true;
}

static int compare_symbols(const void *left, const void *right)
{
    const struct cb_symbol *a = left, *b = right;
    return CB_COMPARE(a->address, b->address) ?: CB_COMPARE(b->size, a->size)
                                              ?: CB_COMPARE(a->rank, b->rank)
                                              ?: strcmp(a->name, b->name);
}

/* Such as `malloc` and `je_malloc`, or the variants C1 and C2 of one constructor. */
static bool are_related(const char *a, const char *b)
{
    size_t same = 0;
    while (a[same] && a[same] == b[same])
        same++;
    return strstr(a, b) || strstr(b, a) || (same && strchr("CD.", a[same - 1]));
}

static void sort_and_drop_overlaps(cb_symbol_vector *symbols)
{
    cb_vector_sort(symbols, compare_symbols);
    size_t kept = 0;
    uint64_t end = 0;
    cb_vector_for_each (symbol, symbols) {
        struct cb_symbol *last = kept ? &symbols->items[kept - 1] : NULL;
        if (last && last->address == symbol->address && !are_related(last->name, symbol->name))
            last->is_folded = true;
        if (symbol->address < end)
            continue;
        end = symbol->address + symbol->size;
        symbols->items[kept++] = *symbol;
    }
    symbols->count = kept;
}

static void load_symbols(struct cb_module *module)
{
    if (module->loaded_symbols)
        return;
    module->loaded_symbols = true;
    if (!read_symbol_table(module, &module->file, SHT_SYMTAB) &&
        !read_symbol_table(module, cb_module_debug_file(module), SHT_SYMTAB))
        read_symbol_table(module, &module->file, SHT_DYNSYM);
    sort_and_drop_overlaps(&module->functions);
    sort_and_drop_overlaps(&module->objects);
    sort_and_drop_overlaps(&module->tls_objects);
}

const cb_symbol_vector *cb_module_tls_symbols(struct cb_module *module)
{
    load_symbols(module);
    return &module->tls_objects;
}

const struct cb_symbol *cb_module_function_at(struct cb_module *module, uint64_t address)
{
    load_symbols(module);
    const struct cb_symbol *symbol = cb_vector_floor(&module->functions, address);
    return symbol && address - symbol->address < symbol->size ? symbol : NULL;
}

static void read_relocations(struct cb_module *module, Elf_Scn *section, size_t symbols_index)
{
    Elf *elf = module->file.elf;
    Elf_Scn *symbols = elf_getscn(elf, symbols_index);
    GElf_Shdr header;
    if (!gelf_getshdr(symbols, &header) || header.sh_type != SHT_DYNSYM)
        return;
    Elf_Data *relocations = elf_getdata(section, NULL), *table = elf_getdata(symbols, NULL);
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
        GElf_Sym symbol;
        if (!GELF_R_SYM(relocation.r_info) || relocation.r_addend ||
            !gelf_getsym(table, GELF_R_SYM(relocation.r_info), &symbol))
            continue;
        struct cb_import import = {relocation.r_offset,
                                   elf_strptr(elf, header.sh_link, symbol.st_name),
                                   symbol.st_shndx == SHN_UNDEF ? 0 : symbol.st_value};
        /* A copy relocation names the variable itself, not a slot that points to it. */
        if (import.name && import.address != import.slot &&
            !cb_vector_push(&module->imports, import))
            break;
    }
}

const struct cb_import *cb_module_import_at(struct cb_module *module, uint64_t slot)
{
    if (!module->loaded_imports) {
        module->loaded_imports = true;
        for (Elf_Scn *section = NULL; (section = elf_nextscn(module->file.elf, section));) {
            GElf_Shdr header;
            if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
                cb_elf_is_intact(&module->file))
                read_relocations(module, section, header.sh_link);
        }
        cb_vector_sort(&module->imports, cb_compare_keys);
    }
    const struct cb_import *import = cb_vector_floor(&module->imports, slot);
    return import && import->slot == slot ? import : NULL;
}

static void read_sections(const struct cb_elf_file *file, cb_symbol_vector *sections)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_ALLOC) ||
            (header.sh_flags & SHF_TLS) || header.sh_addr + header.sh_size <= header.sh_addr)
            continue;
        const char *name = cb_elf_section_name(file, &header);
        struct cb_symbol extent = {header.sh_addr, header.sh_size, .name = name};
        if (name && !cb_vector_push(sections, extent))
            break;
    }
    sort_and_drop_overlaps(sections);
}

/* The name of the extent around @p address, or null. Lowers @p end to where that changes. */
static const char *name_until(const cb_symbol_vector *extents, uint64_t address, uint64_t *end)
{
    if (!extents->items)
        return NULL;
    size_t next = cb_count_up_to(extents->items, extents->count, sizeof(*extents->items), address);
    const struct cb_symbol *extent = next ? &extents->items[next - 1] : NULL;
    if (extent && address - extent->address < extent->size) {
        *end = CB_MIN(*end, extent->address + extent->size);
        return extent->name;
    }
    if (next < extents->count)
        *end = CB_MIN(*end, extents->items[next].address);
    return NULL;
}

static void load_variables(struct cb_module *module)
{
    load_symbols(module);
    CB_AUTO_FREE cb_symbol_vector sections = {0};
    if (cb_elf_is_intact(&module->file))
        read_sections(&module->file, &sections);
    CB_AUTO_FREE cb_symbol_vector members = {0};
    if (module->has_fortran && cb_module_dwarf(module)) {
        cb_dwarf_common_members(module->dwarf, &members);
        sort_and_drop_overlaps(&members);
    }

    cb_vector_for_each (segment, &module->segments) {
        uint64_t segment_end = segment->address + segment->memory_size;
        for (uint64_t address = segment->address, end; address < segment_end; address = end) {
            end = segment_end;
            struct cb_variable variable = {.address = address};
            variable.section = name_until(&sections, address, &end);
            variable.symbol = name_until(&module->objects, address, &end);
            if (variable.symbol)
                variable.member = name_until(&members, address, &end);
            variable.size = end - address;
            if (!cb_vector_push(&module->variables, variable))
                return;
        }
    }
}

const struct cb_variable *cb_module_variable_at(struct cb_module *module, uint64_t address)
{
    if (!module->loaded_variables)
        load_variables(module);
    module->loaded_variables = true;
    const struct cb_variable *variable = cb_vector_floor(&module->variables, address);
    return variable && address - variable->address < variable->size ? variable : NULL;
}

uint64_t cb_module_unnamed_bytes(const struct cb_module *module, const char *section)
{
    uint64_t bytes = 0;
    cb_vector_for_each (variable, &module->variables)
        bytes += !variable->symbol && variable->section == section ? variable->size : 0;
    return bytes;
}
