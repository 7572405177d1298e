/* SPDX-License-Identifier: MIT */
/* The life of the analysis, its processes and their threads. */
#include "sim/reuse/cells.h"
#include "sim/reuse/feed.h"
#include "sim/reuse/sampled.h"

/** Sampled mode has no time for the usual sample of lines. */
static void start_fragmentation(struct cb_reuse *reuse)
{
    reuse->fragmentation.line_bits = reuse->options.block_bits[0];
    reuse->fragmentation.halvings = reuse->options.sampled ? 2 : 0;
}

struct cb_reuse *cb_reuse_create(const struct cb_reuse_options *options)
{
    CB_AUTO_FREE struct cb_reuse *reuse =
        cb_aligned_calloc(_Alignof(struct cb_reuse), sizeof(*reuse));
    if (!reuse)
        return NULL;
    reuse->options = *options;
    start_fragmentation(reuse);
    if (!options->sampled)
        reuse->feed = cb_feed_create();
    else if ((reuse->sampling = calloc(1, sizeof(*reuse->sampling))))
        reuse->sampling->choose = cb_best_choice_kernel();
    return reuse->feed || reuse->sampling ? CB_TAKE(reuse) : NULL;
}

static void forget_distances(struct cb_reuse *reuse)
{
    cb_feed_drain(reuse->feed);
    cb_histograms_deinit(&reuse->far);
    cb_histograms_deinit(&reuse->footprints);
    cb_fragmentation_deinit(&reuse->fragmentation);
    if (reuse->sampling) {
        cb_histograms_deinit(&reuse->sampling->samples);
        cb_vector_deinit(&reuse->sampling->checks);
        reuse->sampling->schedule = (struct cb_burst_schedule){0};
    }
}

void cb_reuse_destroy(struct cb_reuse *reuse)
{
    if (!reuse)
        return;
    forget_distances(reuse);
    cb_feed_destroy(reuse->feed);
    free(reuse->sampling);
    cb_vector_deinit(&reuse->scopes);
    cb_vector_deinit(&reuse->cells);
    cb_map_deinit(&reuse->scopes_by_key);
    cb_map_deinit(&reuse->cells_by_key);
    cb_arena_deinit(&reuse->arena);
    free(reuse);
}

void cb_reuse_reset(struct cb_reuse *reuse)
{
    forget_distances(reuse);
    start_fragmentation(reuse);
    cb_vector_for_each (cell, &reuse->cells) {
        (*cell)->accesses = 0;
        memset((*cell)->near, 0, cb_near_size(reuse));
    }
    cb_vector_for_each (scope, &reuse->scopes)
        (*scope)->entries = 0;
}

struct cb_reuse_process *cb_reuse_process_create(struct cb_reuse *reuse)
{
    struct cb_reuse_process *process =
        cb_aligned_calloc(_Alignof(struct cb_reuse_process),
                          sizeof(*process) + reuse->options.size_count * sizeof(*process->stacks));
    if (!process)
        return NULL;
    process->reuse = reuse;
    for (unsigned i = 0; i < reuse->options.size_count; i++)
        process->stacks[i].block_bits = reuse->options.block_bits[i];
    return process;
}

static struct cb_error *destroy_thread(struct cb_reuse_process *process,
                                       struct cb_reuse_thread *thread)
{
    struct cb_error *error = cb_leave_scopes(process, thread, 0);
    cb_vector_deinit(&thread->active);
    cb_vector_deinit(&thread->paused);
    cb_vector_deinit(&thread->waiting);
    cb_vector_deinit(&thread->pending);
    cb_vector_deinit(&thread->latest_pending);
    free(thread);
    return error;
}

struct cb_error *cb_reuse_end_thread(struct cb_reuse_process *process, uint32_t tid)
{
    cb_feed_drain(process->reuse->feed);
    struct cb_reuse_thread *thread = cb_map_remove(&process->threads, tid, 0);
    return thread ? destroy_thread(process, thread) : NULL;
}

void cb_reuse_process_reset(struct cb_reuse_process *process)
{
    cb_end_window(process->windows);
    cb_map_for_each (entry, &process->threads) {
        struct cb_reuse_thread *thread = entry->value;
        thread->paused.count = 0;
        cb_vector_for_each (active, &thread->active)
            active->scope->entries++;
    }
}

void cb_reuse_process_destroy(struct cb_reuse_process *process)
{
    if (!process)
        return;
    cb_feed_drain(process->reuse->feed);
    cb_map_for_each (entry, &process->threads)
        cb_error_destroy(destroy_thread(process, entry->value));
    cb_map_deinit(&process->threads);
    for (unsigned i = 0; i < process->reuse->options.size_count; i++)
        cb_distances_deinit(&process->stacks[i]);
    cb_windows_destroy(process->windows);
    free(process);
}

static struct cb_error *find_thread(struct cb_reuse_process *process, uint32_t tid,
                                    struct cb_reuse_thread **ret)
{
    if ((*ret = cb_map_get(&process->threads, tid, 0)))
        return NULL;
    /* The worker goes over the threads when it renumbers. */
    cb_feed_drain(process->reuse->feed);
    CB_AUTO_FREE struct cb_reuse_thread *thread =
        cb_aligned_calloc(_Alignof(struct cb_reuse_thread), sizeof(*thread));
    CB_TRY_ALLOC(thread && cb_map_put(&process->threads, tid, 0, thread));
    thread->process = process;
    *ret = CB_TAKE(thread);
    return NULL;
}

struct cb_error *cb_reuse_take(struct cb_reuse_process *process, const struct cb_run *run,
                               const struct cb_stretch *stretch)
{
    struct cb_reuse_run part = {process->reuse, NULL, run, stretch->selected ?: stretch->accesses,
                                stretch->selected_count};
    CB_TRY(find_thread(process, run->thread->tid, &part.thread));
    return part.reuse->sampling ? cb_take_sampled(&part) : cb_feed_accesses(&part, stretch);
}

struct cb_error *cb_reuse_claim(struct cb_reuse_process *process, uint32_t tid,
                                const struct cb_claim *claims, size_t count)
{
    struct cb_reuse_thread *thread = cb_map_get(&process->threads, tid, 0);
    for (uint32_t ticket = 0; thread && ticket < thread->waiting.count; ticket++) {
        struct cb_pending_move move;
        CB_TRY(cb_plan_move(thread, ticket, claims, count, &move));
        if (move.claim_count)
            CB_TRY(process->reuse->sampling ? cb_move_pending(thread, &move, cb_count_sampled)
                                            : cb_feed_move(process->reuse->feed, thread, &move));
    }
    return NULL;
}

struct cb_error *cb_reuse_settle(struct cb_reuse *reuse)
{
    cb_feed_drain(reuse->feed);
    cb_sum_masks(&reuse->fragmentation);
    return reuse->sampling ? cb_scale_samples(reuse) : cb_feed_failure(reuse->feed);
}

void cb_reuse_write_notes(const struct cb_reuse *reuse, size_t threads, struct cb_writer *writer)
{
    if (reuse->options.sampled)
        cb_write_note(writer, "The reuse distances are estimates from a sample, without carrying "
                              "loops or footprints. --reuse=exact measures them all.");
    else if (!reuse->options.follows_scopes)
        cb_write_note(writer, "A trace does not show calls and loop entries, so its reuse "
                              "distances have no carrying loops or footprints.");
    if (threads > 1)
        cb_write_note(writer, "The threads of a process share their reuse distances, as they "
                              "would one cache. They ran in long turns, and not side by side.");
}
