/* SPDX-License-Identifier: MIT */
/**
 * @file Opens libdwarf on a file. This is all that differs between its versions.
 *
 * libdwarf is given only the sections that entries need, already read and decompressed by libelf.
 * That saves reading them twice, and keeps it away from damage in the others.
 */
#ifndef CB_SYMBOLIZE_DWARF_LIBDWARF_OPEN_H
#define CB_SYMBOLIZE_DWARF_LIBDWARF_OPEN_H

#include <libdwarf.h>

#include "symbolize/dwarf/sections.h"

struct cb_libdwarf;

/** Borrows the sections' bytes. Null on any failure. Later calls may pass null for errors. */
struct cb_libdwarf *cb_libdwarf_create(const struct cb_dwarf_sections *sections, bool is_split);
void cb_libdwarf_destroy(struct cb_libdwarf *reader);

Dwarf_Debug cb_libdwarf_handle(const struct cb_libdwarf *reader);

#endif
