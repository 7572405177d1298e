/* SPDX-License-Identifier: MIT */
/**
 * @file The part of libdwarf that we use, the same for every version of it.
 *
 * Nothing here fails: what is missing or damaged reads as an empty entry, null, 0 or an empty
 * list, and every function accepts an empty entry.
 */
#ifndef CB_SYMBOLIZE_DIE_H
#define CB_SYMBOLIZE_DIE_H

#include <dwarf.h>

#include "base/arena.h"
#include "base/vector.h"

typedef struct Dwarf_Debug_s cb_die_file;

/** A debugging information entry. Empty when `handle` is null. */
struct cb_die {
    cb_die_file *file;
    struct Dwarf_Die_s *handle;
};

/** Borrows @p fd. @p skeleton is the file that a .dwo or .dwp file belongs to, otherwise null. */
cb_die_file *cb_die_file_create(int fd, cb_die_file *skeleton);
void cb_die_file_destroy(cb_die_file *file);
/** The root of the next unit. @p id_ret is what ties a split unit to its skeleton, or 0. */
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
unsigned cb_die_version(struct cb_die die);
bool cb_die_has(struct cb_die die, unsigned attribute);
/** Lives as long as the file. */
const char *cb_die_string(struct cb_die die, unsigned attribute);
uint64_t cb_die_number(struct cb_die die, unsigned attribute);
uint64_t cb_die_low_pc(struct cb_die die);
struct cb_die cb_die_follow(struct cb_die die, unsigned attribute);

/** The entry that has @p attribute: @p die itself, its abstract origin or its declaration. */
struct cb_die cb_die_source_of(struct cb_die die, unsigned attribute);
/** The entry at the end of the chain of origins and declarations. */
struct cb_die cb_die_declaration(struct cb_die die);
/* These two look along that chain too. */
const char *cb_die_name(struct cb_die die);
struct cb_die cb_die_type(struct cb_die die);

struct cb_range {
    uint64_t start, end;
};
typedef CB_VECTOR(struct cb_range) cb_range_vector;

/** Appends the code addresses of @p die. @p base is the low address of its unit. */
void cb_die_ranges(struct cb_die die, uint64_t base, cb_range_vector *ranges);

enum cb_location_kind {
    CB_IN_REGISTER,
    /** In memory, at a register plus `offset`. */
    CB_AT_REGISTER,
    CB_AT_FRAME_BASE,
    CB_AT_CALL_FRAME,
    /** In memory, at `offset`. */
    CB_AT_ADDRESS,
};

/** Where a variable, or a piece of it, is while the program runs a range of code. */
struct cb_location {
    struct cb_range code;
    enum cb_location_kind kind;
    unsigned reg;
    uint64_t offset;
    /** What is there is the variable's address. */
    bool indirect;
    /** The size is 0 for the whole variable. */
    uint64_t piece_offset, piece_size;
};
typedef CB_VECTOR(struct cb_location) cb_location_vector;

/** Appends the locations that are simple enough to fit struct cb_location. */
void cb_die_locations(struct cb_die die, unsigned attribute, cb_location_vector *locations);
/** The address of a variable that never moves, or 0. */
uint64_t cb_die_static_address(struct cb_die die);

struct cb_line_row {
    uint64_t address;
    /** `file` is UINT32_MAX in a row that ends a sequence. */
    uint32_t file, line, column, order;
};

struct cb_line_file {
    /** Null for an unused number. */
    const char *path;
    bool has_md5;
    unsigned char md5[16];
};

struct cb_line_table {
    /** Sorted by address. */
    CB_VECTOR(struct cb_line_row) rows;
    /** Indexed by file number, whichever number the DWARF version starts from. */
    CB_VECTOR(struct cb_line_file) files;
};

void cb_die_line_table(struct cb_die unit, struct cb_arena *arena, struct cb_line_table *table);

#endif
