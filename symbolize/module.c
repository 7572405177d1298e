/* SPDX-License-Identifier: MIT */
#include "symbolize/module_private.h"

#include "symbolize/dwarf/debug_info.h"
#include "symbolize/elf/unwind_table.h"
#include "symbolize/naming/known_code.h"

static struct cb_error *read_program_headers(struct cb_module *module)
{
    GElf_Ehdr file_header;
    if (!gelf_getehdr(module->file.elf, &file_header))
        return cb_error_create("%s has a damaged ELF header", module->path);
    module->machine = file_header.e_machine;

    uint64_t end = 0;
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(module->file.elf, i, &header); i++) {
        if (header.p_type == PT_GNU_EH_FRAME)
            module->unwind_index_address = header.p_vaddr;
        if (header.p_type == PT_TLS) {
            module->tls_size = header.p_memsz;
            module->tls_alignment = header.p_align;
        }
        if (header.p_type != PT_LOAD || !header.p_memsz)
            continue;
        if (header.p_vaddr < end || __builtin_add_overflow(header.p_vaddr, header.p_memsz, &end))
            return cb_error_create("%s has overlapping segments", module->path);
        uint64_t in_file = module->file.size - CB_MIN(header.p_offset, module->file.size);
        struct cb_segment segment = {
            .address = header.p_vaddr,
            .file_offset = header.p_offset,
            .file_size = CB_MIN(CB_MIN(header.p_filesz, header.p_memsz), in_file),
            .memory_size = header.p_memsz,
            .executable = header.p_flags & PF_X,
        };
        CB_TRY_ALLOC(cb_vector_push(&module->segments, segment));
    }
    if (!module->segments.count)
        return cb_error_create("%s has no loadable segments", module->path);
    return NULL;
}

struct cb_error *cb_module_create(const char *path, int fd, struct cb_module **ret)
{
    struct cb_elf_file file;
    if (!cb_elf_file_init(&file, fd))
        return cb_error_create("%s is not an ELF file", path);
    struct cb_module *module = calloc(1, sizeof(*module));
    if (!module) {
        cb_elf_file_deinit(&file);
        return &cb_out_of_memory;
    }
    module->file = file;
    module->is_runtime = cb_is_runtime_library(path);
    module->is_go = cb_elf_has_section(&file, ".go.buildinfo");
    module->path = cb_arena_strdup(&module->arena, path);
    struct cb_error *error = module->path ? read_program_headers(module) : &cb_out_of_memory;
    if (error)
        cb_module_destroy(module);
    else
        *ret = module;
    return error;
}

void cb_module_destroy(struct cb_module *module)
{
    if (!module)
        return;
    cb_dwarf_destroy(module->dwarf);
    cb_unwind_table_destroy(module->unwind_table);
    cb_vector_deinit(&module->variables);
    cb_vector_deinit(&module->imports);
    cb_vector_deinit(&module->objects);
    cb_vector_deinit(&module->tls_objects);
    cb_vector_deinit(&module->functions);
    cb_vector_deinit(&module->segments);
    cb_elf_file_deinit(&module->debug_file);
    cb_elf_file_deinit(&module->file);
    cb_arena_deinit(&module->arena);
    free(module);
}

const char *cb_module_path(const struct cb_module *module)
{
    return module->path;
}

const struct cb_segment *cb_module_segments(const struct cb_module *module, size_t *count_ret)
{
    *count_ret = module->segments.count;
    return module->segments.items;
}

const struct cb_elf_file *cb_module_debug_file(struct cb_module *module)
{
    if (!module->sought_debug_file && !cb_elf_has_dwarf(&module->file) &&
        cb_elf_is_intact(&module->file))
        cb_find_debug_file(&module->file, module->path, !module->is_runtime, &module->debug_file);
    module->sought_debug_file = true;
    return module->debug_file.elf ? &module->debug_file : &module->file;
}

struct cb_dwarf *cb_module_dwarf(struct cb_module *module)
{
    if (!module->sought_dwarf && !module->is_runtime)
        module->dwarf = cb_dwarf_create(cb_module_debug_file(module), module->path);
    module->sought_dwarf = true;
    return module->dwarf;
}

bool cb_module_function_bounds(struct cb_module *module, uint64_t address, uint64_t *start_ret,
                               uint64_t *end_ret)
{
    if (cb_unwind_function_bounds(module, address, start_ret, end_ret))
        return true;
    const struct cb_symbol *symbol = cb_module_function_at(module, address);
    if (!symbol)
        return false;
    *start_ret = symbol->address;
    *end_ret = symbol->address + symbol->size;
    return true;
}

const struct cb_segment *cb_module_segment_at(const struct cb_module *module, uint64_t address)
{
    const struct cb_segment *segment = cb_vector_floor(&module->segments, address);
    return segment && address - segment->address < segment->file_size ? segment : NULL;
}

size_t cb_module_read(struct cb_module *module, uint64_t address, void *buffer, size_t size)
{
    const struct cb_segment *segment = cb_module_segment_at(module, address);
    if (!segment)
        return 0;
    uint64_t offset = address - segment->address;
    ssize_t got = pread(module->file.fd, buffer, CB_MIN(size, segment->file_size - offset),
                        segment->file_offset + offset);
    return CB_MAX(got, 0);
}
