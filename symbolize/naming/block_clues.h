/* SPDX-License-Identifier: MIT */
/** @file What the code says of a block's type, whichever size the block has. */
#ifndef CB_SYMBOLIZE_NAMING_BLOCK_CLUES_H
#define CB_SYMBOLIZE_NAMING_BLOCK_CLUES_H

#include "symbolize/layout.h"
#include "symbolize/naming/namer.h"

/** What was called to get the block. These numbers and the flags below are in trace files. */
enum cb_allocator {
    CB_ALLOCATOR_OTHER,
    CB_ALLOCATOR_NEW,
    CB_ALLOCATOR_NEW_ARRAY,
    /** Aligned allocators and mmap, which are asked for whole lines or pages. */
    CB_ALLOCATOR_ROUNDING,
    CB_ALLOCATORS,
};

enum {
    /** The block was made for one element (single), or may have been made for several. */
    CB_CLUE_SINGLE = 1,
    CB_CLUE_SEVERAL = 2,
    /** Something else follows the first element. */
    CB_CLUE_HEADED = 4,
    /** The statement asks for one element of its type. */
    CB_CLUE_STATES_SINGLE = 8,
    /** The statement's type has the name of the type that the pointer refers to. */
    CB_CLUE_STATES_HELD = 16,
    /** The block is a hash table, which has some bytes after its last bucket. */
    CB_CLUE_BUCKETS = 32,
    CB_CLUE_ALL_FLAGS = 63,
};

/** What one of the functions that the block passes through says of its type. */
struct cb_block_clue {
    /** What its pointer refers to, and the type that the statement names. Either may be null. */
    const struct cb_layout *held, *stated;
    unsigned flags;
};

/** Innermost first, until callers can add nothing. They live as long as the namer. */
struct cb_block_clues {
    const struct cb_block_clue *items;
    size_t count;
};

/* @p frames are as for cb_name_site. */
enum cb_allocator cb_allocator_of(const struct cb_frame *frames, size_t count);
struct cb_error *cb_block_clues(struct cb_namer *namer, const struct cb_frame *frames, size_t count,
                                struct cb_block_clues *ret);

static inline bool cb_is_raw_bytes(const struct cb_layout *layout)
{
    return !layout || (layout->size == 1 && !layout->field_count);
}

#endif
