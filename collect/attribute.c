/* SPDX-License-Identifier: MIT */
#include "collect/attribute.h"

#include "collect/process/thread_locals.h"
#include "collect/state.h"

/** Anonymous memory this close to a live block is taken to be the allocator's. */
#define ARENA_REACH (1 << 20)
/** The kernel leaves at least this much free below the main stack, and reports growth late. */
#define STACK_GAP (128 << 20)

static struct cb_error *find_variable(struct cb_collector *collector,
                                      const struct cb_block *segment, uint64_t address,
                                      struct cb_attribution *found)
{
    struct cb_frame frame = cb_segment_frame(&collector->modules, segment, address);
    const struct cb_variable *variable = cb_module_variable_at(frame.module, frame.address);
    if (!variable)
        return NULL;
    uint64_t start = address - (frame.address - variable->address);
    CB_TRY_ALLOC(found->object = cb_objects_variable(&collector->objects, frame.module, variable));
    found->block = (struct cb_extent){start, start + variable->size};
    found->extent = cb_extent_within(found->extent, found->block);
    found->object->address = start;
    return NULL;
}

/**
 * For memory of a tracked process that no call accounts for. Allocators other than the C library's
 * keep their records in mappings of their own, far from any block.
 */
static uint32_t explain_untracked(const struct cb_process *process, const struct cb_map_hit *hit,
                                  uint64_t address)
{
    if (process->has_allocator_library || hit->block->id == CB_OBJECT_UNTRACKED_HEAP ||
        address - hit->heap_gap.start < ARENA_REACH || hit->heap_gap.end - address < ARENA_REACH)
        return CB_OBJECT_ALLOCATOR;
    return CB_OBJECT_UNKNOWN;
}

static void find_traced_variable(struct cb_collector *collector, const struct cb_process *process,
                                 uint64_t address, struct cb_attribution *found)
{
    const struct cb_block *block =
        cb_block_tree_find(&process->stack_variables, address, &found->extent);
    if (!block)
        return;
    found->object = collector->objects.all.items[block->id];
    if (block->owner != CB_START_UNKNOWN)
        found->block = (struct cb_extent){block->start, block->start + block->size};
}

struct cb_error *cb_attribute(struct cb_collector *collector, struct cb_process *process,
                              uint64_t address, struct cb_attribution *ret)
{
    if (collector->options.makes_ranges)
        CB_TRY(cb_extend_ranges(&collector->objects, process, address));
    struct cb_map_hit hit = cb_object_map_find(process->map, address);
    if (!hit.block) {
        const struct cb_block *above =
            cb_block_tree_next(&process->map->layers[CB_LAYER_MAPPINGS], address);
        if (above && above->id == CB_OBJECT_MAIN_STACK && above->start - address < STACK_GAP)
            hit.block = above;
        hit.extent = (struct cb_extent){address, address + 1};
    }
    bool tracked = process->tracking == CB_TRACKS_HEAP;
    uint32_t id = hit.block ? hit.block->id : CB_OBJECT_UNKNOWN;
    if (hit.layer == CB_LAYER_MODULES)
        id = cb_segment_is_profiler(hit.block) ? CB_OBJECT_PROFILER : CB_OBJECT_UNKNOWN;
    else if (tracked && (id == CB_OBJECT_UNTRACKED_HEAP || id == CB_OBJECT_UNTRACKED_ANONYMOUS))
        id = explain_untracked(process, &hit, address);
    *ret =
        (struct cb_attribution){.object = collector->objects.all.items[id], .extent = hit.extent};
    if (hit.layer == CB_LAYER_MODULES && id == CB_OBJECT_UNKNOWN)
        return find_variable(collector, hit.block, address, ret);
    ret->provisional = tracked && cb_object_is_provisional(id);
    if (hit.block && ret->object->path)
        ret->block = (struct cb_extent){hit.block->start, hit.block->start + hit.block->size};
    if (hit.block && ret->object->path && ret->object->path->tls_module)
        return cb_find_dynamic_tls(collector, address, ret);
    if (hit.block && id == CB_OBJECT_TLS)
        return cb_find_static_tls(collector, process, hit.block, address, ret);

    /* A stack's size is how deep it was seen to go, not what was reserved for it. */
    struct cb_object *object = ret->object;
    if (hit.block && cb_object_is_whole_stack(object)) {
        ret->extent.start = CB_MAX(ret->extent.start, cb_align_down(address, 4096));
        uint64_t depth = hit.block->start + hit.block->size - cb_align_down(address, 4096);
        object->usage.peak = CB_MAX(object->usage.peak, depth);
        find_traced_variable(collector, process, address, ret);
    }
    return NULL;
}

struct cb_error *cb_attribute_and_index(struct cb_collector *collector, struct cb_process *process,
                                        uint64_t address, struct cb_index_entry *ret)
{
    struct cb_index_page *page = cb_address_index_page(process->index, address);
    CB_TRY_ALLOC(page);
    if ((*ret = cb_address_index_find(process->index, address)).number)
        return NULL;
    uint64_t page_start = cb_align_down(address, 1 << CB_INDEX_PAGE_BITS);
    const struct cb_block *segment =
        cb_block_tree_next(&process->map->layers[CB_LAYER_MODULES], page_start);
    unsigned bits = segment && segment->start >> CB_INDEX_PAGE_BITS <= address >> CB_INDEX_PAGE_BITS
                        ? 0
                        : CB_INDEX_HEAP_BITS;
    if (page->entries && !page->bits)
        bits = 0;
    struct cb_attribution found;
    CB_TRY(cb_attribute(collector, process, cb_align_down(address, 1 << bits), &found));
    /* Unlike heap blocks, local variables and announced ranges may meet within a piece. */
    if ((found.object->origin == CB_ORIGIN_LOCAL || found.object->id == CB_OBJECT_TLS ||
         process->map->has_announced) &&
        found.extent.end % (1 << bits)) {
        bits = 0;
        CB_TRY(cb_attribute(collector, process, address, &found));
    }
    *ret = cb_address_index_entry(process->index, found.object->id, found.block);
    CB_TRY_ALLOC(ret->number && cb_index_page_fill(page, page_start, found.extent, bits, *ret));
    return NULL;
}
