/* SPDX-License-Identifier: MIT */
/* Chooses the accesses that count, and hands them to each sink. */
#include "base/excerpt_marks.h"
#include "tracer/callers.h"
#include "tracer/state.h"

/** The search for hints passes over this many records at a time. */
#define SEARCH_GROUP 16

static struct cb_error *identify(const struct cb_stretch *stretch, const struct cb_access *access,
                                 struct cb_index_entry *ret)
{
    struct cb_process *process = stretch->thread->process;
    struct cb_point *point = &stretch->points[cb_access_point(access->info)];
    CB_TRY(cb_find_entry(stretch->collector, process, access->address, ret));
    return point->location ? NULL : cb_locate_point(stretch, point, access->info);
}

static bool awaits_start(const struct cb_follower *follower)
{
    return follower->options.part.skips_to_start && !follower->status.has_started;
}

/** How many more accesses `skip` has to pass over before the sinks need any. */
static uint64_t needless(const struct cb_follower *follower)
{
    if (awaits_start(follower) && follower->warm_up != UINT64_MAX)
        return UINT64_MAX;
    uint64_t left = follower->options.part.skip - follower->status.skipped;
    return left - CB_MIN(left, follower->warm_up);
}

CB_FAST_PATH struct cb_access without_point(struct cb_access access)
{
    access.info &= (1 << CB_ACCESS_POINT_SHIFT) - 1;
    return access;
}

CB_FAST_PATH bool bounds_excerpt(uint32_t info)
{
    return info == CB_EXCERPT_BEGINS || info == CB_EXCERPT_ENDS;
}

/** Copies the records without the block marks. Those that do not count lose their point. */
static void select_accesses(struct cb_follower *follower, struct cb_traced_process *process,
                            bool counting, struct cb_stretch *stretch)
{
    const struct cb_access *records = stretch->records;
    const size_t count = stretch->record_count;
    /* Copies, so that the compiler need not reload them after each store. */
    const struct cb_follower_options options = follower->options;
    struct cb_follower_status status = follower->status;
    struct cb_within_state within = process->running->within;
    const struct cb_point *points = process->points.items;
    const size_t point_count = process->points.count;
    const struct cb_transfer_table transfers = process->transfers;
    const uint64_t first_needed = needless(follower) ? status.skipped + needless(follower) : 0;
    size_t kept = 0, counted = 0;
    for (size_t i = 0; i < count && !status.reached_limit; i++) {
        __builtin_prefetch((const char *)&records[i] + CB_ACCESS_PREFETCH_BYTES);
        struct cb_access access = records[i];
        uint32_t id = cb_access_point(access.info);
        const struct cb_point *point = &points[id < point_count ? id : CB_UNCOUNTED_POINT];
        if (cb_is_mark(access.info))
            cb_within_enter_block(&within, point->block, access.address);
        bool counts = counting && (!options.part.within || point->inside || within.callee_stack);
        follower->counted[counted] = access;
        counted += (counts && status.skipped >= options.part.skip) || bounds_excerpt(access.info);
        if (cb_is_mark(access.info))
            continue;
        bool is_needed = status.skipped >= first_needed;
        if (counts && status.skipped < options.part.skip) {
            status.skipped += !point->hint;
            counts = false;
        }
        if (!counts && options.drops_uncounted)
            continue;
        status.accesses++;
        follower->prefetch_points[kept] = counts && point->hint == CB_HINT_PREFETCH ? id : 0;
        if (cb_unlikely(point->hint)) {
            status.hinted++;
            counts &= options.keeps_hinted;
        } else if (counts) {
            status.reached_limit = ++status.counted_accesses == options.part.limit;
        }
        follower->selected[kept] = counts ? access : without_point(access);
        kept += is_needed;
        if (id < transfers.size && cb_unlikely(transfers.hints[id]))
            cb_follow_transfer(&follower->calls, &records[i], kept);
    }
    process->running->within = within;
    follower->status = status;
    stretch->count = kept;
    stretch->counted_count = counted;
}

/** The fast path of select_accesses, for when no access counts and all or none are needed. */
static size_t pass_over(struct cb_follower *follower, bool counting,
                        const struct cb_access *records, size_t count)
{
    size_t kept = follower->options.drops_uncounted || needless(follower) ? 0 : count;
    for (size_t i = 0; i < kept; i++) {
        __builtin_prefetch((const char *)&records[i] + CB_ACCESS_PREFETCH_BYTES);
        follower->selected[i] = without_point(records[i]);
    }
    follower->status.skipped += counting ? count : 0;
    follower->status.accesses += follower->options.drops_uncounted ? 0 : count;
    return kept;
}

/** The fast path of select_accesses, for when every access counts. */
static size_t drop_block_marks(struct cb_follower *follower, const struct cb_access *records,
                               size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch((const char *)&records[i] + CB_ACCESS_PREFETCH_BYTES);
        struct cb_access access = follower->selected[kept] = records[i];
        kept += !cb_is_mark(access.info);
    }
    return kept;
}

/** For a stretch whose accesses are in step with @p with_points. */
static void follow_calls(const struct cb_stretch *stretch, const struct cb_access *with_points)
{
    if (stretch->calls && !stretch->batch->lacks_calls)
        stretch->calls->accesses = with_points;
}

/** Fills in the accesses of a stretch from its records. @p has_hints if any of those has one. */
static void choose_accesses(struct cb_follower *follower, struct cb_traced_process *process,
                            struct cb_stretch *stretch, bool has_hints)
{
    const struct cb_follower_options *options = &follower->options;
    struct cb_follower_status *status = &follower->status;
    const struct cb_access *records = stretch->records;
    size_t count = stretch->record_count;
    bool counting =
        !awaits_start(follower) &&
        (options->ignores_marks || cb_is_counting(follower->collector, stretch->thread->process));
    bool are_alike = !options->part.within && !has_hints;
    /* The limit is not reached within the stretch, nor at its end. */
    bool is_unlimited =
        !options->part.limit || options->part.limit - status->counted_accesses > count;
    stretch->time = status->accesses;
    stretch->all_count =
        counting && are_alike && is_unlimited && status->skipped >= options->part.skip;
    stretch->accesses = follower->selected;
    stretch->counted = stretch->all_count ? records : follower->counted;
    stretch->counted_count = stretch->all_count ? count : 0;
    stretch->prefetch_points = has_hints ? follower->prefetch_points : NULL;
    if (stretch->all_count) {
        if (stretch->batch->has_marks)
            count = drop_block_marks(follower, records, count);
        else
            stretch->accesses = records;
        status->counted_accesses += count;
        status->accesses += count;
        stretch->count = count;
        follow_calls(stretch, stretch->accesses);
    } else if (are_alike && !stretch->batch->has_marks && !status->reached_limit &&
               (!counting ||
                count <= (needless(follower) ?: options->part.skip - status->skipped))) {
        stretch->count = pass_over(follower, counting, records, count);
        follow_calls(stretch, records);
        /* Nothing looks at accesses that are not needed, so the calls among them are lost. */
        if (!stretch->count)
            follower->calls.checkpoints->top = 0;
    } else {
        select_accesses(follower, process, counting, stretch);
    }
}

static struct cb_error *give_stretch(struct cb_follower *follower,
                                     struct cb_traced_process *process, struct cb_stretch *stretch,
                                     const struct cb_access *end, bool has_hints)
{
    if (!(stretch->record_count = end - stretch->records))
        return NULL;
    if (stretch->calls)
        CB_TRY(cb_call_history_start(stretch->calls, &process->running->stack, process->transfers));
    choose_accesses(follower, process, stretch, has_hints);
    for (size_t i = 0; i < follower->sink_count; i++) {
        stretch->memos = process->memos[i];
        CB_TRY(follower->sinks[i].take(follower->sinks[i].context, stretch));
    }
    return stretch->calls ? cb_call_history_end(stretch->calls, stretch->count) : NULL;
}

CB_FAST_PATH enum cb_access_hint hint_of(const struct cb_traced_process *process,
                                         const struct cb_access *record)
{
    uint32_t id = cb_access_point(record->info);
    return cb_likely(id < process->points.count) ? process->points.items[id].hint : CB_HINT_NONE;
}

/** Whether any of SEARCH_GROUP records has a point from the first with a hint to the last. */
CB_FAST_PATH bool may_have_hints(const struct cb_traced_process *process,
                                 const struct cb_access *records)
{
    typedef uint32_t words __attribute__((vector_size(16), aligned(4), may_alias));
    typedef int32_t signed_words __attribute__((vector_size(16)));
    typedef uint64_t halves __attribute__((vector_size(16)));
    /* The offset turns an unsigned comparison into a signed one, which all vector units have. */
    const uint32_t offset = (1u << 31) - (process->first_hinted << CB_ACCESS_POINT_SHIFT);
    const int32_t bound = (int32_t)(((process->last_hinted + 1) << CB_ACCESS_POINT_SHIFT) + offset);
    signed_words any = {0};
#pragma GCC unroll 4
    for (size_t i = 0; i < SEARCH_GROUP; i += 4) {
        /* Each begins with one record's info, and ends with that of the next. */
        const char *info = (const char *)&records[i] + offsetof(struct cb_access, info);
        words low = *(const words *)info, high = *(const words *)(info + 2 * sizeof(*records));
        any |= (signed_words)((words){low[0], low[3], high[0], high[3]} + offset) < bound;
        __builtin_prefetch(info + CB_ACCESS_PREFETCH_BYTES);
    }
    return ((halves)any)[0] | ((halves)any)[1];
}

/** The first of the records that has a hint, or @p end. */
static const struct cb_access *find_hinted(const struct cb_traced_process *process,
                                           const struct cb_access *record,
                                           const struct cb_access *end)
{
    while (record < end) {
        while (end - record >= SEARCH_GROUP && !may_have_hints(process, record))
            record += SEARCH_GROUP;
        for (const struct cb_access *stop = record + CB_MIN(end - record, SEARCH_GROUP);
             record < stop; record++) {
            if (hint_of(process, record))
                return record;
        }
    }
    return end;
}

/** A prefetch never faults, so programs also aim them at null pointers and at garbage. */
static bool may_be_mapped(uint64_t address)
{
    return address >= 4096 && address < 1ULL << 47;
}

/** Cuts the records at those that fetch nothing: non-temporal stores, and futile prefetches. */
static struct cb_error *give_hinted(struct cb_follower *follower, struct cb_traced_process *process,
                                    struct cb_stretch *stretch, const struct cb_access *end)
{
    bool has_hints = false;
    for (const struct cb_access *next = stretch->records;
         (next = find_hinted(process, next, end)) < end;) {
        const struct cb_access *hinted = next++;
        bool is_store = hint_of(process, hinted) == CB_HINT_NON_TEMPORAL;
        if (follower->options.keeps_hinted || (!is_store && may_be_mapped(hinted->address))) {
            has_hints = true;
            continue;
        }
        CB_TRY(give_stretch(follower, process, stretch, hinted, has_hints));
        while (is_store && next < end && hint_of(process, next) == CB_HINT_NON_TEMPORAL)
            next++;
        stretch->records = stretch->accesses = hinted;
        stretch->record_count = stretch->count = next - hinted;
        stretch->counted_count = 0;
        if (is_store && !follower->status.reached_limit)
            CB_TELL_SINKS(follower, bypass, stretch);
        stretch->records = next;
        has_hints = false;
    }
    return give_stretch(follower, process, stretch, end, has_hints);
}

struct cb_error *cb_hand_on(struct cb_follower *follower, struct cb_traced_process *process,
                            struct cb_thread *thread, const struct cb_batch *batch, size_t first,
                            size_t end)
{
    if (first == end || !process->running || process->running->pauses)
        return NULL;
    struct cb_address_index **index = &thread->process->index;
    CB_TRY_ALLOC(*index || (*index = calloc(1, sizeof(**index))));
    struct cb_stretch stretch = {
        .batch = batch,
        .records = batch->accesses + first,
        .may_end = follower->options.part.limit,
        .pid = process->pid,
        .thread = thread,
        .collector = follower->collector,
        .index = *index,
        .points = process->points.items,
        .point_count = process->points.count,
        .identify = identify,
        .calls = process->transfers.size ? &follower->calls : NULL,
    };
    CB_TRY(cb_thread_row(thread, &stretch.thread_row));
    return process->last_hinted && !batch->lacks_hints
               ? give_hinted(follower, process, &stretch, batch->accesses + end)
               : give_stretch(follower, process, &stretch, batch->accesses + end, false);
}
