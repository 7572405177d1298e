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
#include "symbolize/dwarf/sections.h"

typedef struct cb_die_file cb_die_file;

/** A debugging information entry. Empty when `handle` is null. */
struct cb_die {
    cb_die_file *file;
    struct Dwarf_Die_s *handle;
};

/** For a module's own DWARF or its supplement. Borrows what @p elf has open. */
cb_die_file *cb_die_file_create(const struct cb_elf_file *elf);

/** Finds the type with a signature that no type unit of the asking file has. */
struct cb_type_finder {
    struct cb_die (*find)(void *context, uint64_t signature);
    void *context;
};

/** For the split unit of @p skeleton. Borrows the sections' bytes. */
cb_die_file *cb_die_file_create_split(const struct cb_dwarf_sections *sections,
                                      struct cb_die skeleton, struct cb_type_finder finder);
/**
 * Lets references lead into the file that dwz made, which @p file owns if this succeeds. Offsets
 * then tell the entries of the two files apart, and cb_die_at finds them from either.
 */
bool cb_die_file_set_supplement(cb_die_file *file, cb_die_file *supplement);
void cb_die_file_destroy(cb_die_file *file);

struct cb_unit_header {
    /** Of its root entry. Offsets rise from each unit to the next. */
    uint64_t offset, size;
    /** What ties a split unit to its skeleton, or 0. */
    uint64_t split_id;
    /** It defines one type, which other units refer to by a signature. */
    bool is_type_unit;
};

/** The file's unit with this @p index, or null past the last. */
const struct cb_unit_header *cb_die_file_unit(const cb_die_file *file, size_t index);
/** The type that a type unit of @p file defines under this @p signature. */
struct cb_die cb_die_file_type(cb_die_file *file, uint64_t signature);
/** The offset of the root of the unit that holds @p die, or 0. */
uint64_t cb_die_root_offset(struct cb_die die);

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
/** A reference to a type that is defined in a type unit gives the definition. */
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
