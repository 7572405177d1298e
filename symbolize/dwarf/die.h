/* SPDX-License-Identifier: MIT */
/**
 * @file DWARF entries and their attributes, read through libdwarf.
 *
 * Nothing here fails: what is missing or damaged reads as an empty entry, null, 0 or an empty
 * list, and every function accepts an empty entry.
 */
#ifndef CB_SYMBOLIZE_DWARF_DIE_H
#define CB_SYMBOLIZE_DWARF_DIE_H

#include <dwarf.h>

#include "symbolize/dwarf/line_program.h"
#include "symbolize/dwarf/lists.h"
#include "symbolize/elf/elf_file.h"

typedef struct cb_die_file cb_die_file;

/** A debugging information entry. Empty when `handle` is null. */
struct cb_die {
    cb_die_file *file;
    struct Dwarf_Die_s *handle;
};

/** Borrows what @p elf has open. For a .dwo file @p skeleton is its unit's, otherwise empty. */
cb_die_file *cb_die_file_create(const struct cb_elf_file *elf, struct cb_die skeleton);
/**
 * Lets references lead into the file that dwz made, which @p file owns if this succeeds. Offsets
 * then tell the entries of the two files apart, and cb_die_at finds them from either.
 */
bool cb_die_file_set_supplement(cb_die_file *file, cb_die_file *supplement);
void cb_die_file_destroy(cb_die_file *file);
/**
 * The root of the next unit. A unit has addresses only once it has been reached this way.
 * @p id_ret is what ties a split unit to its skeleton, or 0.
 */
struct cb_die cb_die_next_unit(cb_die_file *file, uint64_t *id_ret);

struct cb_die cb_die_at(cb_die_file *file, uint64_t offset);
void cb_die_deinit(struct cb_die *die);
#define CB_AUTO_DIE CB_CLEANUP(cb_die_deinit) struct cb_die

/** Releases @p die and puts @p next in its place. */
static inline void cb_die_replace(struct cb_die *die, struct cb_die next)
{
    cb_die_deinit(die);
    *die = next;
}

struct cb_die cb_die_child(struct cb_die die);
struct cb_die cb_die_sibling(struct cb_die die);
/** Opens a loop over the children of @p parent. */
#define CB_FOR_EACH_CHILD(child, parent)                                                           \
    for (CB_AUTO_DIE child = cb_die_child(parent); (child).handle;                                 \
         cb_die_replace(&(child), cb_die_sibling(child)))

unsigned cb_die_tag(struct cb_die die);
uint64_t cb_die_offset(struct cb_die die);
/** What the entry's unit states. 0 in one that dwz made; see cb_dwarf_unit_language. */
unsigned cb_die_language(struct cb_die die);
bool cb_die_has(struct cb_die die, unsigned attribute);
/** Lives as long as the file. */
const char *cb_die_string(struct cb_die die, unsigned attribute);
uint64_t cb_die_number(struct cb_die die, unsigned attribute);
/** Where a member or a base class that is not virtual starts in its record. */
uint64_t cb_die_member_offset(struct cb_die member);
struct cb_die cb_die_follow(struct cb_die die, unsigned attribute);

/** The entry that has @p attribute: @p die itself, its abstract origin or its declaration. */
struct cb_die cb_die_source_of(struct cb_die die, unsigned attribute);
/** The entry at the end of the chain of origins and declarations. */
struct cb_die cb_die_declaration(struct cb_die die);
/* These two look along the chain of origins and declarations too. */
const char *cb_die_name(struct cb_die die);
struct cb_die cb_die_type(struct cb_die die);

/** Appends the code addresses of @p die. */
void cb_die_ranges(struct cb_die die, cb_range_vector *ranges);

/** Appends the locations that are simple enough to fit struct cb_dwarf_location. */
void cb_die_locations(struct cb_die die, unsigned attribute, cb_dwarf_location_vector *locations);
/** The address of a variable that never moves, or 0. */
uint64_t cb_die_static_address(struct cb_die die);

void cb_die_line_table(struct cb_die unit, struct cb_arena *arena, struct cb_line_table *table);

#endif
