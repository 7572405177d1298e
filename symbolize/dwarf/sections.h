/* SPDX-License-Identifier: MIT */
/**
 * @file Gathers the sections that hold a module's entries, or those of one split unit.
 *
 * A unit in a .dwp package comes out as its .dwo file was, so nothing else knows of packages.
 */
#ifndef CB_SYMBOLIZE_DWARF_SECTIONS_H
#define CB_SYMBOLIZE_DWARF_SECTIONS_H

#include "symbolize/elf/elf_file.h"

enum cb_dwarf_section {
    CB_DEBUG_INFO,
    CB_DEBUG_TYPES,
    CB_DEBUG_ABBREV,
    CB_DEBUG_STR,
    CB_DEBUG_STR_OFFSETS,
    CB_DEBUG_LINE,
    CB_DEBUG_LINE_STR,
    CB_DEBUG_ADDR,
    /** libdwarf is given only the sections above. */
    CB_ENTRY_SECTIONS,
    CB_DEBUG_RANGES = CB_ENTRY_SECTIONS,
    CB_DEBUG_RNGLISTS,
    CB_DEBUG_LOC,
    CB_DEBUG_LOCLISTS,
    CB_DWARF_SECTIONS,
};

/** A section that is missing is empty. They live as long as the file and any arena given. */
struct cb_dwarf_sections {
    struct cb_cursor of[CB_DWARF_SECTIONS];
};

/** Null if a split unit has no use for the section. */
const char *cb_dwarf_section_name(enum cb_dwarf_section section, bool is_split);

/** Leaves out the location lists, which are large and seldom needed. */
struct cb_dwarf_sections cb_module_sections(const struct cb_elf_file *file);
struct cb_dwarf_sections cb_dwo_sections(const struct cb_elf_file *file, struct cb_arena *arena);
/** Those of the unit with this @p id, and of the type units that came with it. */
struct cb_dwarf_sections cb_package_sections(const struct cb_elf_file *package, uint64_t id,
                                             struct cb_arena *arena);
/** The id of the unit that the type unit with this @p signature came with, or 0. */
uint64_t cb_package_unit_with_type(const struct cb_elf_file *package, uint64_t signature);

#endif
