/* SPDX-License-Identifier: MIT */
/** @file Variable-length integers and counted blocks, read through a cursor. */
#ifndef CB_BASE_LEB128_H
#define CB_BASE_LEB128_H

#include "base/cursor.h"

static inline uint64_t cb_cursor_leb128(struct cb_cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64;) {
        uint8_t byte = cb_cursor_u8(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        shift += 7;
        if (!(byte & 0x80))
            return is_signed && (byte & 0x40) && shift < 64 ? value | UINT64_MAX << shift : value;
    }
    return value;
}

static inline uint64_t cb_cursor_uleb(struct cb_cursor *cursor)
{
    return cb_cursor_leb128(cursor, false);
}

static inline uint64_t cb_cursor_sleb(struct cb_cursor *cursor)
{
    return cb_cursor_leb128(cursor, true);
}

/** Steps over @p size bytes and returns a cursor over them, which is empty if there are fewer. */
static inline struct cb_cursor cb_cursor_block(struct cb_cursor *cursor, uint64_t size)
{
    const void *bytes = size ? cb_cursor_take(cursor, size) : NULL;
    return cb_cursor_over(bytes, bytes ? size : 0);
}

/** What is left of @p cursor after @p offset bytes. */
static inline struct cb_cursor cb_cursor_from(struct cb_cursor cursor, uint64_t offset)
{
    cb_cursor_block(&cursor, offset);
    return cursor;
}

#endif
