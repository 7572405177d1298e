/* SPDX-License-Identifier: MIT */
/** @file Weighs the clues to a block's type against its size. Needs no file. */
#include "symbolize/naming/block_clues.h"
#include "symbolize/naming/namer_private.h"
#include "symbolize/naming/typing.h"

enum {
    SMALLEST_COOKIE = 8,
    LARGEST_COOKIE = 128,
    SMALLEST_ROUNDING = 64,
};

struct block {
    struct cb_namer *namer;
    enum cb_allocator allocator;
    uint64_t size;
};

static const struct cb_layout *remember(struct cb_namer *namer, const struct cb_layout *original,
                                        struct cb_layout changed)
{
    struct cb_layout *copy = cb_arena_new(&namer->arena, struct cb_layout);
    if (!copy || !cb_map_put(&namer->layouts, (uintptr_t)original, changed.lead, copy))
        return NULL;
    *copy = changed;
    return copy;
}

/** A copy of @p layout whose elements start @p lead bytes into the block. */
static const struct cb_layout *with_lead(struct cb_namer *namer, const struct cb_layout *layout,
                                         uint32_t lead)
{
    struct cb_layout changed = *layout;
    changed.lead = lead;
    return cb_map_get(&namer->layouts, (uintptr_t)layout, lead) ?: remember(namer, layout, changed);
}

/**
 * A copy of a record's layout for a block that has more bytes after one element. They go to its
 * last field if that is an array of one, and otherwise to a field of their own.
 */
static const struct cb_layout *with_open_end(struct cb_namer *namer, const struct cb_layout *layout)
{
    const struct cb_layout *known = cb_map_get(&namer->layouts, (uintptr_t)layout, 0);
    if (known)
        return known;
    const struct cb_field *array = cb_last_array_of_one(layout);
    size_t kept = array ? (size_t)(array - layout->fields) : layout->field_count;
    struct cb_field *fields = cb_arena_alloc(&namer->arena, (kept + 1) * sizeof(*fields));
    if (!fields)
        return NULL;
    memcpy(fields, layout->fields, kept * sizeof(*fields));
    fields[kept] = (struct cb_field){layout->size, 1, "(rest of block)", "char[]"};
    if (array) {
        int length = (int)(strlen(array->type) - strlen("[1]"));
        fields[kept] =
            (struct cb_field){array->offset, layout->size - array->offset, array->name,
                              cb_arena_printf(&namer->arena, "%.*s[]", length, array->type)};
    }
    struct cb_layout changed = {layout->name, layout->size, fields, kept + 1, .open_ended = true};
    return fields[kept].type ? remember(namer, layout, changed) : NULL;
}

static const struct cb_layout *fit(const struct cb_layout *layout, struct block block)
{
    uint64_t size = block.size;
    if (!layout || cb_layout_fits(layout, size))
        return layout;
    for (uint32_t lead = SMALLEST_COOKIE; lead <= LARGEST_COOKIE && lead < size; lead *= 2) {
        if ((size - lead) % layout->size == 0 && block.allocator == CB_ALLOCATOR_NEW_ARRAY)
            return with_lead(block.namer, layout, lead);
    }
    bool rounded = size % SMALLEST_ROUNDING == 0 && size > layout->size &&
                   block.allocator == CB_ALLOCATOR_ROUNDING;
    return rounded ? layout : NULL;
}

const struct cb_layout *cb_layout_fit(struct cb_namer *namer, const struct cb_layout *layout,
                                      const struct cb_frame *frames, size_t count, uint64_t size)
{
    return fit(layout, (struct block){namer, cb_allocator_of(frames, count), size});
}

static const struct cb_layout *conclude(const struct cb_layout *layout, unsigned flags,
                                        struct block block)
{
    if (flags & CB_CLUE_BUCKETS)
        return layout;
    if (!layout || !layout->field_count || layout->open_ended)
        return fit(layout, block);
    bool several = flags & CB_CLUE_SEVERAL;
    if (block.size >= layout->size &&
        ((flags & CB_CLUE_HEADED) ||
         (cb_last_array_of_one(layout) && !several && block.size % layout->size &&
          block.allocator != CB_ALLOCATOR_NEW_ARRAY)))
        return with_open_end(block.namer, layout);
    /* One element of another size is of a derived class, which the pointer's type does not tell. */
    if (block.size != layout->size && !several &&
        ((flags & CB_CLUE_SINGLE) || block.allocator == CB_ALLOCATOR_NEW))
        return NULL;
    return fit(layout, block);
}

/* The type that the statement names is more exact than a `void *` or a pointer to a base class. */
static const struct cb_layout *stated_layout(const struct cb_block_clue *clue,
                                             const struct cb_layout *held, struct block block)
{
    if (!cb_is_raw_bytes(held) &&
        ((clue->flags & CB_CLUE_STATES_HELD) || block.allocator != CB_ALLOCATOR_NEW))
        return NULL;
    return conclude(clue->stated, clue->flags & CB_CLUE_STATES_SINGLE ? CB_CLUE_SINGLE : 0, block);
}

struct cb_error *cb_layout_of_block(struct cb_namer *namer, const struct cb_frame *frames,
                                    size_t count, uint64_t size, const struct cb_layout **ret)
{
    *ret = NULL;
    struct cb_block_clues clues;
    CB_TRY(cb_block_clues(namer, frames, count, &clues));
    if (!clues.count)
        return NULL;
    struct block block = {namer, cb_allocator_of(frames, count), size};
    const struct cb_layout *stated = NULL;
    for (size_t i = 0; i < clues.count && !stated; i++) {
        const struct cb_layout *held = conclude(clues.items[i].held, clues.items[i].flags, block);
        stated = stated_layout(&clues.items[i], held, block);
        *ret = stated ?: held;
    }
    return NULL;
}
