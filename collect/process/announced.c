/* SPDX-License-Identifier: MIT */
#include "collect/process/announced.h"

#include "base/announcement.h"

#define NO_LAYER (-1)

typedef CB_VECTOR(struct cb_block) block_list;

static bool holds(struct cb_extent outer, struct cb_extent inner)
{
    return outer.start <= inner.start && inner.end <= outer.end;
}

static struct cb_object *object_of(const struct cb_process *process, const struct cb_block *block)
{
    return process->tasks->objects->all.items[block->id];
}

static enum cb_announced role_of(const struct cb_process *process, const struct cb_block *block)
{
    return object_of(process, block)->path->announced;
}

/** Copies the layer's first block that overlaps @p extent, if there is one. */
static bool first_in(const struct cb_process *process, int layer, struct cb_extent extent,
                     struct cb_block *ret)
{
    const struct cb_block *next =
        layer == NO_LAYER ? NULL : cb_block_tree_next(&process->map->layers[layer], extent.start);
    if (!next || next->start >= extent.end || extent.start >= extent.end)
        return false;
    *ret = *next;
    return true;
}

static void remove_alone(struct cb_process *process, int layer, struct cb_block block)
{
    cb_block_tree_remove(&process->map->layers[layer], block.start, &block);
    cb_process_release_visitor(process, &block);
}

static void remove_with_contents(struct cb_process *process, int layer, struct cb_block block)
{
    for (struct cb_block inner; first_in(process, layer - 1, cb_block_extent(&block), &inner);)
        remove_with_contents(process, layer - 1, inner);
    remove_alone(process, layer, block);
}

/** Moves a layer's blocks in @p extent, and their contents, inwards (-1) or outwards (1). */
static struct cb_error *shift(struct cb_process *process, int layer, struct cb_extent extent,
                              int step)
{
    struct cb_block_tree *layers = process->map->layers;
    for (struct cb_block block; first_in(process, layer, extent, &block);) {
        extent.start = block.start + block.size;
        if (layer + step == NO_LAYER) {
            remove_alone(process, layer, block);
            continue;
        }
        cb_block_tree_remove(&layers[layer], block.start, &block);
        CB_TRY(shift(process, layer - 1, cb_block_extent(&block), step));
        CB_TRY_ALLOC(cb_block_tree_insert(&layers[layer + step], &block, NULL, NULL));
    }
    return NULL;
}

/** Removes a named range, and moves what it contained one layer outwards. */
static struct cb_error *unname(struct cb_process *process, int layer, struct cb_block range)
{
    remove_alone(process, layer, range);
    return shift(process, layer - 1, cb_block_extent(&range), 1);
}

/** Whether @p outer stays around @p block. One of the same sort and bounds is replaced. */
static bool stays_around(const struct cb_process *process, const struct cb_block *outer,
                         const struct cb_block *block)
{
    return holds(cb_block_extent(outer), cb_block_extent(block)) &&
           (outer->size != block->size || role_of(process, outer) != role_of(process, block));
}

/** Ends what @p block overlaps, unless the two can nest. @p blocks is as for cb_object_grow. */
static struct cb_error *add(struct cb_process *process, struct cb_block block, unsigned blocks)
{
    struct cb_extent extent = cb_block_extent(&block);
    bool is_range = role_of(process, &block) == CB_NAMED_RANGE;
    int layer = CB_LAYER_OUTERMOST;
    struct cb_block other;
    while (layer > CB_LAYER_INNERMOST && first_in(process, layer, extent, &other) &&
           stays_around(process, &other, &block))
        layer--;
    while (first_in(process, layer, extent, &other)) {
        if (is_range && holds(extent, cb_block_extent(&other)) && other.size < block.size)
            CB_TRY(shift(process, layer, cb_block_extent(&other), -1));
        else if (role_of(process, &other) == CB_NAMED_RANGE)
            CB_TRY(unname(process, layer, other));
        else
            remove_with_contents(process, layer, other);
    }
    block.owner = process->serial;
    process->map->has_announced = true;
    cb_process_note_change(process, block.start, block.size);
    CB_TRY_ALLOC(cb_block_tree_insert(&process->map->layers[layer], &block, NULL, NULL));
    struct cb_object *object = object_of(process, &block);
    object->address = block.start;
    return cb_object_grow(process->tasks->objects, object, block.size, blocks);
}

/** The layer of the innermost range or block that begins at @p start. */
static int find(const struct cb_process *process, enum cb_announced role, uint64_t start,
                struct cb_block *ret)
{
    for (int layer = CB_LAYER_INNERMOST; layer <= CB_LAYER_OUTERMOST; layer++) {
        if (first_in(process, layer, (struct cb_extent){start, start + 1}, ret) &&
            ret->start == start && role_of(process, ret) == role)
            return layer;
    }
    return NO_LAYER;
}

/** Ends the pool blocks in @p extent. Named ranges stay, and so does the pool's own arena. */
static void release(struct cb_process *process, int layer, struct cb_extent extent)
{
    struct cb_block block, inner;
    for (struct cb_extent rest = extent; first_in(process, layer, rest, &block);) {
        rest.start = block.start + block.size;
        bool is_arena = holds(cb_block_extent(&block), extent) &&
                        first_in(process, layer - 1, extent, &inner) &&
                        role_of(process, &inner) == CB_POOL_BLOCK;
        if (role_of(process, &block) == CB_POOL_BLOCK && holds(extent, cb_block_extent(&block)) &&
            !is_arena)
            remove_with_contents(process, layer, block);
    }
    if (layer > CB_LAYER_INNERMOST)
        release(process, layer - 1, extent);
}

/** Takes out what lies wholly in @p extent, from @p layer inwards, and lists it in that order. */
static struct cb_error *lift(struct cb_process *process, int layer, struct cb_extent extent,
                             block_list *lifted)
{
    for (struct cb_block block; layer != NO_LAYER; layer--) {
        for (struct cb_extent rest = extent; first_in(process, layer, rest, &block);) {
            rest.start = block.start + block.size;
            if (!holds(extent, cb_block_extent(&block)))
                continue;
            CB_TRY_ALLOC(cb_vector_push(lifted, block));
            remove_alone(process, layer, block);
        }
    }
    return NULL;
}

/** Puts down what was lifted from a block at @p old_start, as far as it fits in the new one. */
static struct cb_error *put_down(struct cb_process *process, const block_list *lifted,
                                 uint64_t old_start, struct cb_extent to)
{
    cb_vector_for_each (block, lifted) {
        uint64_t offset = block->start - old_start, room = to.end - to.start;
        if (offset < room)
            CB_TRY(add(process,
                       (struct cb_block){to.start + offset, CB_MIN(block->size, room - offset),
                                         block->id, 0},
                       0));
    }
    return NULL;
}

static struct cb_error *resize(struct cb_process *process, uint64_t old_start, struct cb_extent to)
{
    struct cb_block old;
    int layer = find(process, CB_POOL_BLOCK, old_start, &old);
    if (layer == NO_LAYER)
        return NULL;
    CB_AUTO_FREE block_list contents = {0};
    CB_TRY(lift(process, layer - 1, cb_block_extent(&old), &contents));
    remove_alone(process, layer, old);
    if (to.start < to.end)
        CB_TRY(add(process, (struct cb_block){to.start, to.end - to.start, old.id, 0}, 0));
    return put_down(process, &contents, old_start, to);
}

struct cb_error *cb_apply_announcement(struct cb_collector *collector, struct cb_thread *thread,
                                       const struct cb_announce_event *event)
{
    struct cb_process *process = thread->process;
    struct cb_extent extent = {event->address, event->address + event->size};
    /* A size with the top bit set was a negative number. */
    if (!extent.start || extent.end < extent.start || event->size > INT64_MAX)
        return NULL;
    struct cb_object *object = NULL;
    struct cb_block block;
    int layer;
    switch (event->header.value % (1 << CB_ACTION_BITS)) {
    case CACHEBLAME_NAME_:
    case CACHEBLAME_ALLOC_:
        if (event->size)
            CB_TRY(cb_announced_object(collector, thread, event, &object));
        return object ? add(process, (struct cb_block){extent.start, event->size, object->id, 0}, 1)
                      : NULL;
    case CACHEBLAME_UNNAME_:
        layer = find(process, CB_NAMED_RANGE, extent.start, &block);
        return layer == NO_LAYER ? NULL : unname(process, layer, block);
    case CACHEBLAME_RESIZE_:
        return resize(process, event->old_address, extent);
    case CACHEBLAME_FREE_:
        if ((layer = find(process, CB_POOL_BLOCK, extent.start, &block)) != NO_LAYER)
            remove_with_contents(process, layer, block);
        return NULL;
    case CACHEBLAME_RELEASE_:
        release(process, CB_LAYER_OUTERMOST, extent);
        return NULL;
    default:
        return NULL;
    }
}

struct cb_error *cb_end_announced(struct cb_process *process, uint64_t start, uint64_t size)
{
    struct cb_extent extent = {start, start + size};
    struct cb_block block;
    for (int layer = CB_LAYER_OUTERMOST; first_in(process, layer, extent, &block); layer--)
        CB_TRY_ALLOC(cb_block_tree_carve(&process->map->layers[layer], extent,
                                         cb_process_release_visitor, process));
    return NULL;
}

struct cb_error *cb_move_announced(struct cb_process *process, struct cb_block old, uint64_t start,
                                   uint64_t size)
{
    struct cb_block block;
    if (!first_in(process, CB_LAYER_OUTERMOST, cb_block_extent(&old), &block))
        return NULL;
    uint64_t kept = start == old.start ? CB_MIN(size, old.size) : 0;
    CB_AUTO_FREE block_list contents = {0};
    /* Another thread may have been given some of the old bytes already, and announced them. */
    for (struct cb_extent rest = {old.start + kept, old.start + old.size}; rest.start < rest.end;) {
        struct cb_extent gap = rest;
        bool reused = first_in(process, CB_LAYER_HEAP, rest, &block);
        gap.end = reused ? CB_MAX(block.start, gap.start) : gap.end;
        rest.start = reused ? block.start + CB_MAX(block.size, 1) : rest.end;
        CB_TRY(lift(process, CB_LAYER_OUTERMOST, gap, &contents));
        CB_TRY(cb_end_announced(process, gap.start, gap.end - gap.start));
    }
    return put_down(process, &contents, old.start, (struct cb_extent){start, start + size});
}

struct cb_error *cb_end_announced_below(struct cb_thread *thread, uint64_t floor)
{
    struct cb_process *process = thread->process;
    struct cb_extent dead = {floor, floor + 1};
    struct cb_block block;
    if (holds(thread->stack, dead))
        dead.start = thread->stack.start;
    else if (first_in(process, CB_LAYER_MAPPINGS, dead, &block) && block.id == CB_OBJECT_MAIN_STACK)
        dead.start = block.start;
    for (dead.end = floor; first_in(process, CB_LAYER_OUTERMOST, dead, &block);) {
        CB_TRY_ALLOC(cb_process_own_map(process));
        remove_with_contents(process, CB_LAYER_OUTERMOST, block);
    }
    return NULL;
}
