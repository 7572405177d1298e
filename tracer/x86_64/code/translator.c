/* SPDX-License-Identifier: MIT */
#include "tracer/x86_64/code/translator.h"

#include "base/process.h"
#include "tracer/x86_64/code/block.h"
#include "tracer/x86_64/code/rseq.h"

/** A request brings this many blocks. More would save requests, but many would never run. */
#define BLOCKS_AHEAD 4
#define PAGE 4096

/** The program's code from some address on. */
struct window {
    uint64_t pc;
    size_t size;
    bool can_change, follows_preamble;
    uint8_t bytes[CB_LONGEST_BLOCK];
};

void cb_translator_deinit(struct cb_translator *translator)
{
    cb_code_cache_deinit(&translator->cache);
    cb_vector_deinit(&translator->new_points);
    cb_vector_deinit(&translator->regions);
    cb_map_deinit(&translator->points);
}

static struct cb_error *add_region(void *context, const struct cb_listed_mapping *mapping)
{
    struct cb_translator *translator = context;
    /* Even a private mapping shows what is written to its file, as a JIT does to a memfd. */
    struct cb_code_region region = {mapping->start, mapping->end,
                                    mapping->is_writable || mapping->is_shared ||
                                        cb_starts_with(mapping->path, "/memfd:")};
    CB_TRY_ALLOC(!mapping->is_executable || !mapping->is_readable ||
                 mapping->start == translator->base ||
                 cb_vector_push(&translator->regions, region));
    return NULL;
}

static struct cb_error *list_regions(struct cb_translator *translator, pid_t tid)
{
    translator->regions.count = 0;
    return cb_visit_mappings(tid, add_region, translator);
}

static const struct cb_code_region *region_at(const struct cb_translator *translator, uint64_t pc)
{
    const struct cb_code_region *region = cb_vector_floor(&translator->regions, pc);
    return region && pc < region->end ? region : NULL;
}

/** Reads a page at a time, since the next may not be code, or lie past the end of its file. */
static void read_window(const struct cb_translator *translator, pid_t tid, uint64_t pc,
                        struct window *ret)
{
    ret->pc = pc;
    ret->size = 0;
    ret->can_change = false;
    while (ret->size < sizeof(ret->bytes)) {
        uint64_t at = pc + ret->size;
        size_t size = CB_MIN(sizeof(ret->bytes) - ret->size, PAGE - at % PAGE);
        const struct cb_code_region *region = region_at(translator, at);
        if (!region || !cb_read_process_memory(tid, at, ret->bytes + ret->size, size))
            break;
        ret->size += size;
        ret->can_change |= region->can_change;
    }
    /* Only the end of a request begins like this. */
    char before[CB_REQUEST_PREAMBLE_SIZE];
    ret->follows_preamble =
        ret->size >= 2 && ret->bytes[1] == 0x87 &&
        cb_read_process_memory(tid, pc - sizeof(before), before, sizeof(before)) &&
        memcmp(before, CB_REQUEST_PREAMBLE, sizeof(before)) == 0;
}

static void decode_at(const struct window *window, size_t offset, struct cb_copied_instruction *ret)
{
    /* A block ends before anything that may end a request, which is then looked at closely. */
    cb_decode_for_copy(window->bytes + offset, window->size - offset, window->pc + offset,
                       offset || window->follows_preamble, ret);
}

/** Whether it may write to the instructions that follow it. */
static bool may_patch_its_block(const struct cb_copied_instruction *instruction)
{
    return instruction->access_count && instruction->accesses->kind & CB_ACCESS_WRITES &&
           instruction->relative_address - instruction->address < CB_LONGEST_BLOCK;
}

/** Adds to a block that has its first instruction. */
static void complete_block(pid_t tid, const struct window *window, struct cb_copied_block *block)
{
    unsigned records = 1 + cb_count_records(block->instructions);
    for (; block->count < CB_MOST_BLOCK_INSTRUCTIONS; block->count++) {
        const struct cb_copied_instruction *last = cb_last_instruction(block);
        if (last->transfer != CB_NO_TRANSFER || (window->can_change && may_patch_its_block(last)))
            break;
        struct cb_copied_instruction *next = &block->instructions[block->count];
        decode_at(window, cb_basic_block_length(block), next);
        records += cb_count_records(next);
        struct cb_rseq_section section;
        if (next->prelude || next->transfer == CB_TRANSFER_NATIVE ||
            records > CB_MOST_BLOCK_RECORDS || cb_find_rseq_section(tid, next, &section))
            break;
    }
}

static struct cb_error *define_point(struct cb_translator *translator, struct cb_point_event event,
                                     uint32_t *ret)
{
    event.header =
        (struct cb_event){CB_EVENT_POINT, sizeof(event), *ret = ++translator->last_point, 0};
    CB_TRY_ALLOC(cb_vector_push(&translator->new_points, event));
    return NULL;
}

static struct cb_error *give_points(struct cb_translator *translator, struct cb_copied_block *block)
{
    const struct cb_copied_instruction *last = cb_last_instruction(block);
    bool calls = cb_point_hint(last) == CB_HINT_CALL;
    struct cb_point_event entry = {.code = block->instructions->address,
                                   .block_end = last->address,
                                   .block_exit = calls ? CB_EXIT_CALL
                                                 : last->transfer == CB_TRANSFER_RETURN
                                                     ? CB_EXIT_RETURN
                                                     : CB_EXIT_JUMP};
    if (translator->marks_blocks)
        CB_TRY(define_point(translator, entry, &block->entry_point));
    for (unsigned i = 0; i < block->count && !block->in_profiler; i++) {
        const struct cb_copied_instruction *instruction = &block->instructions[i];
        uint32_t *point = &block->points[i];
        /* Blocks overlap, and an instruction has the same point in all. */
        if (!instruction->access_count ||
            (*point = (uintptr_t)cb_map_get(&translator->points, instruction->address, 0)))
            continue;
        CB_TRY(define_point(translator,
                            (struct cb_point_event){.code = instruction->address,
                                                    .hint = cb_point_hint(instruction)},
                            point));
        CB_TRY_ALLOC(
            cb_map_put(&translator->points, instruction->address, 0, (void *)(uintptr_t)*point));
    }
    return NULL;
}

/** Leaves the block empty unless the translation is of an ordinary one. */
static struct cb_error *translate_window(struct cb_translator *translator, pid_t tid,
                                         const struct window *window, struct cb_jump_target *target,
                                         struct cb_copied_block *block)
{
    struct cb_code_cache *cache = &translator->cache;
    decode_at(window, 0, block->instructions);
    struct cb_rseq_section section;
    if (cb_find_rseq_section(tid, block->instructions, &section)) {
        uint32_t entry = cache->out.at;
        if (!window->can_change && cb_emit_rseq_section(cache, translator->base, window->pc,
                                                        window->bytes, window->size, &section))
            cb_install_translation(cache, target, entry,
                                   section.descriptor.start + section.descriptor.length -
                                       window->pc);
        else
            translator->obstacle = "has a restartable sequence that cannot be copied";
        return NULL;
    }
    /* What cannot be decoded in code that changes may be whole the next time. */
    if (!block->instructions->length)
        return NULL;
    block->count = 1;
    complete_block(tid, window, block);
    block->in_profiler = translator->is_in_profiler(translator->context, window->pc);
    block->work = block->in_profiler ? 0 : block->count;
    block->changeable_bytes = window->can_change ? window->bytes : NULL;
    CB_TRY(give_points(translator, block));
    cb_install_translation(cache, target, cb_emit_basic_block(cache, block),
                           cb_basic_block_length(block));
    return NULL;
}

/** Appends where the block's function may go on, and returns how many there are now. */
static size_t add_successors(const struct cb_copied_block *block, uint64_t *pcs, size_t count)
{
    const struct cb_copied_instruction *last = cb_last_instruction(block);
    if (last->transfer != CB_TRANSFER_JUMP && last->transfer != CB_TRANSFER_INDIRECT_JUMP &&
        last->transfer != CB_TRANSFER_RETURN && last->transfer != CB_TRANSFER_NATIVE)
        pcs[count++] = cb_next_address(last);
    if (last->transfer == CB_TRANSFER_JUMP || last->transfer == CB_TRANSFER_BRANCH)
        pcs[count++] = last->target;
    return count;
}

static struct cb_error *translate_from(struct cb_translator *translator, pid_t tid, uint64_t pc)
{
    struct cb_code_cache *cache = &translator->cache;
    uint64_t pcs[2 * BLOCKS_AHEAD + 1] = {pc};
    for (size_t next = 0, count = 1, done = 0; next < count && done < BLOCKS_AHEAD; next++) {
        if (!cb_code_cache_has_room(cache) || translator->last_point > CB_MAX_POINTS / 2) {
            translator->obstacle = "has more code than the tracer has room for";
            break;
        }
        struct cb_jump_target *target = cb_jump_target_at(cache, pcs[next]);
        CB_TRY_ALLOC(target);
        if (target->entry)
            continue;
        struct window window;
        read_window(translator, tid, target->pc, &window);
        struct cb_copied_block block;
        block.count = block.entry_point = 0;
        block.is_timed = NULL;
        memset(block.points, 0, sizeof(block.points));
        CB_TRY(translate_window(translator, tid, &window, target, &block));
        done++;
        if (!block.count || window.can_change)
            continue;
        count = add_successors(&block, pcs, count);
        enum cb_transfer transfer = cb_last_instruction(&block)->transfer;
        struct cb_jump_target *returned_to =
            transfer == CB_TRANSFER_CALL || transfer == CB_TRANSFER_INDIRECT_CALL
                ? cb_jump_target_at(cache, target->pc + target->length)
                : NULL;
        if (returned_to)
            cb_list_jump_target(cache, returned_to, (struct cb_witness){0});
    }
    return NULL;
}

struct cb_error *cb_translate_code(struct cb_translator *translator, pid_t tid, uint64_t pc,
                                   bool is_indirect, uint32_t *entry_ret)
{
    struct cb_code_cache *cache = &translator->cache;
    struct cb_jump_target *target = cb_jump_target_at(cache, pc);
    CB_TRY_ALLOC(target);
    if (!target->entry) {
        if (!region_at(translator, pc) || !region_at(translator, pc + CB_LONGEST_INSTRUCTION - 1))
            CB_TRY(list_regions(translator, tid));
        CB_TRY(translate_from(translator, tid, pc));
    }
    if (is_indirect && target->entry && cb_code_cache_has_room(cache))
        cb_list_jump_target(cache, target, (struct cb_witness){0});
    CB_TRY_ALLOC(!cache->out.lacks_memory);
    *entry_ret = translator->obstacle ? 0 : target->entry;
    return NULL;
}

/** Other code may come to these addresses, and then needs points of its own. */
static void forget_points(void *context, const struct cb_jump_target *target)
{
    struct cb_translator *translator = context;
    for (uint64_t pc = target->pc; pc < target->pc + target->length; pc++)
        cb_map_remove(&translator->points, pc, 0);
}

void cb_forget_code(struct cb_translator *translator, uint64_t start, uint64_t end)
{
    cb_withdraw_translations(&translator->cache, start, end, forget_points, translator);
}

void cb_forget_mapping(struct cb_translator *translator, uint64_t start, uint64_t end)
{
    /* A program may reserve terabytes, so look at the pages that have translations. */
    const struct cb_map *pages = &translator->cache.pages;
    if ((end - start) / PAGE <= pages->capacity) {
        cb_forget_code(translator, start, end);
    } else {
        CB_AUTO_VECTOR(uint64_t) inside = {0};
        cb_map_for_each (entry, pages) {
            if (entry->first * PAGE + PAGE + CB_LONGEST_BLOCK > start && entry->first * PAGE < end)
                translator->cache.out.lacks_memory |= !cb_vector_push(&inside, entry->first * PAGE);
        }
        cb_vector_for_each (page, &inside)
            cb_forget_code(translator, *page, *page + PAGE);
    }
    size_t kept = 0;
    cb_vector_for_each (region, &translator->regions) {
        if (region->end <= start || region->start >= end)
            translator->regions.items[kept++] = *region;
    }
    translator->regions.count = kept;
}
