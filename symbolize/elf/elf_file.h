/* SPDX-License-Identifier: MIT */
/** @file An open ELF file, its symbols, and the search for its separate debug information. */
#ifndef CB_SYMBOLIZE_ELF_ELF_FILE_H
#define CB_SYMBOLIZE_ELF_ELF_FILE_H

#include <gelf.h>
#include <time.h>

#include "base/arena.h"
#include "base/cursor.h"
#include "base/vector.h"

/** Closed when `elf` is null. */
struct cb_elf_file {
    Elf *elf;
    int fd;
    uint64_t size;
    struct timespec modified;
    uint64_t first_page_hash;
    /** For the sections that libelf cannot decompress itself. */
    struct cb_arena *expanded;
};

/** Opens for reading without ever blocking. -1 unless @p path is a regular file. */
int cb_open_regular_file(const char *path);

/** Takes @p fd, and closes it at once if it is not an ELF file. */
bool cb_elf_file_init(struct cb_elf_file *file, int fd);
void cb_elf_file_deinit(struct cb_elf_file *file);
/** False once another file has been copied over it, so that nothing more may be read. */
bool cb_elf_is_intact(const struct cb_elf_file *file);

/** Null if the section's header is damaged. */
const char *cb_elf_section_name(const struct cb_elf_file *file, const GElf_Shdr *header);
/** The section with that name, if it has contents in the file. */
Elf_Scn *cb_elf_section(const struct cb_elf_file *file, const char *name, GElf_Shdr *header_ret);
/** The decompressed contents of a section, which live as long as the file. Empty if missing. */
struct cb_cursor cb_elf_contents(const struct cb_elf_file *file, const char *name);
typedef CB_VECTOR(struct cb_cursor) cb_cursor_vector;
/** Appends the contents of every section with that name. An object file may have several. */
void cb_elf_list_contents(const struct cb_elf_file *file, const char *name,
                          cb_cursor_vector *parts);
/** In hexadecimal, or null. */
const char *cb_elf_build_id(const struct cb_elf_file *file, struct cb_arena *arena);
bool cb_elf_has_section(const struct cb_elf_file *file, const char *name);
bool cb_elf_has_dwarf(const struct cb_elf_file *file);

/** A build id as text. Null if memory ran out. */
const char *cb_hexadecimal(struct cb_arena *arena, const unsigned char *bytes, size_t size);

/** Looks by build id, by debug link and on servers, and accepts only a file made from @p file. */
bool cb_find_debug_file(const struct cb_elf_file *file, const char *path, bool may_download,
                        struct cb_elf_file *ret);

/** The file into which dwz moved what @p file shares with others. @p path is the module's. */
bool cb_find_supplement(const struct cb_elf_file *file, const char *path, struct cb_elf_file *ret);

/** The .dwp package of the module at @p path. The ids of its units tell whether it is stale. */
bool cb_find_package(const char *path, struct cb_elf_file *ret);

/** A named range of a module's addresses. */
struct cb_symbol {
    uint64_t address, size;
    const char *name;
    /** Among aliases the lowest rank wins. */
    unsigned rank;
    /** An unrelated symbol has the same bytes, as after identical code folding. */
    bool is_folded;
};
typedef CB_VECTOR(struct cb_symbol) cb_symbol_vector;

#endif
