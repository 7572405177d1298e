/* SPDX-License-Identifier: MIT */
/** @file How the bytes of a block or variable divide into elements, and these into fields. */
#ifndef CB_SYMBOLIZE_LAYOUT_H
#define CB_SYMBOLIZE_LAYOUT_H

#include "base/util.h"

/** A member that is no record itself, an array within the record, or a hole. */
struct cb_field {
    uint32_t offset, size;
    /** "mass", "position.x"; both are null for a hole. */
    const char *name, *type;
};

/** The type of an element. An object holds a whole number of them, or one and its open end. */
struct cb_layout {
    /** "struct particle", "double" */
    const char *name;
    /** Not 0. */
    uint32_t size;
    /** In order, covering every byte once. None if the element is no record. */
    const struct cb_field *fields;
    size_t field_count;
    /** The last field is an array that takes the rest of the block. */
    bool open_ended;
    /** Bytes of the block before the first element, such as the count that new[] stores. */
    uint32_t lead;
};

/** Whether a block of @p size bytes can have this layout. Empty arrays often get one byte. */
static inline bool cb_layout_fits(const struct cb_layout *layout, uint64_t size)
{
    if (layout->open_ended)
        return size >= layout->fields[layout->field_count - 1].offset;
    return size <= 1 || (size >= layout->lead && (size - layout->lead) % layout->size == 0);
}

/**
 * The record's last field if it is an array of one element, as flexible arrays were written before
 * C99, or null.
 */
static inline const struct cb_field *cb_last_array_of_one(const struct cb_layout *layout)
{
    size_t count = layout->field_count;
    count -= count && !layout->fields[count - 1].type;
    const struct cb_field *last = count ? &layout->fields[count - 1] : NULL;
    return last && last->type && cb_ends_with(last->type, "[1]") ? last : NULL;
}

/** The field at @p offset from the block's start, or null. Accepts a null layout. */
static inline const struct cb_field *cb_layout_field_at(const struct cb_layout *layout,
                                                        uint64_t offset)
{
    if (!layout || !layout->field_count || offset < layout->lead)
        return NULL;
    offset -= layout->lead;
    if (!layout->open_ended)
        offset %= layout->size;
    const struct cb_field *field = layout->fields;
    for (size_t left = layout->field_count; left > 1; left -= left / 2)
        field += field[left / 2].offset <= offset ? left / 2 : 0;
    return field;
}

#endif
