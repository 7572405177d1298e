/* SPDX-License-Identifier: MIT */
/** @file What the files of symbolize/ know about a module. */
#ifndef CB_SYMBOLIZE_MODULE_PRIVATE_H
#define CB_SYMBOLIZE_MODULE_PRIVATE_H

#include "symbolize/elf/elf_file.h"
#include "symbolize/module.h"

/** A slot of the global offset table. */
struct cb_import {
    uint64_t slot;
    const char *name;
    /** Where the module itself defines the symbol, or 0. */
    uint64_t address;
};

typedef CB_VECTOR(struct cb_variable) cb_variable_vector;

struct cb_module {
    struct cb_arena arena;
    const char *path;
    /** Null, or the transcript that notes its answers or, if it has no file, gives them. */
    struct cb_transcript *transcript;
    struct cb_elf_file file, debug_file;
    CB_VECTOR(struct cb_segment) segments;
    unsigned machine;
    /** The C library, a language runtime or an allocator. Its DWARF is never read. */
    bool is_runtime;
    /** Go's symbols, such as `main.lookup`, are readable as they are. */
    bool is_go;
    /** The address of .eh_frame_hdr, or 0. */
    uint64_t unwind_index_address;
    uint64_t tls_size, tls_alignment;

    /* The rest loads on first use. */
    bool sought_debug_file, sought_dwarf, loaded_symbols, loaded_variables;
    cb_symbol_vector functions, objects, tls_objects;
    bool has_fortran, loaded_imports;
    CB_VECTOR(struct cb_import) imports;
    cb_variable_vector variables;
    struct cb_unwind_table *unwind_table;
    struct cb_dwarf *dwarf;
};

/** The separate debug file if there is one, otherwise the module's own. */
const struct cb_elf_file *cb_module_debug_file(struct cb_module *module);
/** Null if there is none, or if the module is a runtime library. */
struct cb_dwarf *cb_module_dwarf(struct cb_module *module);
/** The segment whose file contents include @p address, or null. */
const struct cb_segment *cb_module_segment_at(const struct cb_module *module, uint64_t address);

/** The function symbol that covers @p address, or null. */
const struct cb_symbol *cb_module_function_at(struct cb_module *module, uint64_t address);
const cb_symbol_vector *cb_module_tls_symbols(struct cb_module *module);
const struct cb_import *cb_module_import_at(struct cb_module *module, uint64_t slot);

#endif
