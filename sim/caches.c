/* SPDX-License-Identifier: MIT */
/* The sink that runs accesses through the caches, and gives each miss to its object. */
#include "sim/counts/state.h"
#include "sim/filter.h"
#include "sim/shadows.h"

#define DETAIL_PIECE 512
/** A prime, so that the stacks do not keep to one instruction of a loop. */
#define GLIMPSED_ACCESSES_PER_STACK 211
#define WARM_UP_ACCESSES_PER_LINE 128
#define LEAST_WARM_UP (1 << 22)

static struct cb_error *find_cell_slowly(struct cb_caches *caches, const struct cb_stretch *stretch,
                                         struct cb_count_memo *memo, const struct cb_access *access)
{
    struct cb_index_entry entry;
    CB_TRY(stretch->identify(stretch, access, &entry));
    struct cb_access_location location;
    CB_TRY(cb_locate_access(stretch, &stretch->points[cb_access_point(access->info)],
                            access - stretch->accesses, &location));
    uint32_t object = entry.number - 1;
    memo->cell = NULL;
    if (object != CB_OBJECT_PROFILER)
        CB_TRY_ALLOC(memo->cell =
                         cb_counts_cell(&caches->counts, object, location.id, stretch->thread_row));
    memo->cell_caller = location.caller;
    memo->cell_key = cb_memo_key(stretch->thread_row, entry.number);
    return NULL;
}

/** Fills in cells for as long as the memos have them, and returns the access at which that ends. */
__attribute__((noinline)) static const struct cb_access *
recall_cells(const struct cb_stretch *stretch, const struct cb_access *access,
             const struct cb_access *end, struct cb_cell **cells)
{
    const struct cb_address_index *index = stretch->index;
    const struct cb_count_memo *memos = stretch->memos;
    const uint64_t thread_key = cb_memo_key(stretch->thread_row, 0);
    const size_t point_count = stretch->point_count;
    for (; access < end; access++, cells++) {
        __builtin_prefetch((const char *)access + CB_ACCESS_PREFETCH_BYTES);
        size_t id = cb_access_point(access->info);
        if (cb_unlikely(id - 1 >= point_count - 1)) {
            *cells = NULL;
            continue;
        }
        if (cb_unlikely(memos[id].cell_key !=
                        (thread_key | cb_address_index_find(index, access->address).number)) ||
            !cb_has_same_caller(stretch, memos[id].cell_caller, access - stretch->accesses))
            break;
        *cells = memos[id].cell;
    }
    return access;
}

/** Fills in `cells`, with null for an access that does not count. */
static struct cb_error *find_cells(struct cb_caches *caches, const struct cb_stretch *stretch,
                                   const struct cb_access *accesses, size_t count)
{
    struct cb_count_memo *memos = stretch->memos;
    const struct cb_access *access = accesses, *end = accesses + count;
    while ((access = recall_cells(stretch, access, end, &caches->cells[access - accesses])) < end) {
        struct cb_count_memo *memo = &memos[cb_access_point(access->info)];
        CB_TRY(find_cell_slowly(caches, stretch, memo, access));
        caches->cells[access++ - accesses] = memo->cell;
    }
    return NULL;
}

static struct cb_error *simulate(struct cb_caches *caches, const struct cb_stretch *stretch,
                                 const struct cb_access *accesses, size_t count)
{
    struct cb_hierarchy *hierarchy = cb_hierarchy_of(&caches->hierarchies, stretch->pid, 0);
    CB_TRY_ALLOC(hierarchy);
    if (caches->options->detail)
        CB_TRY(find_cells(caches, stretch, accesses, count));
    if (caches->rewrite)
        CB_TRY(caches->rewrite(caches, stretch, accesses, count));
    const struct cb_access *simulated = caches->rewrite ? caches->rewritten : accesses;
    size_t piece;
    struct cb_error *error =
        cb_hierarchy_scout(hierarchy, stretch->thread->tid, simulated, count, &piece);
    for (size_t done = 0; !error && done < count; done += piece)
        error = cb_hierarchy_run(hierarchy, stretch->thread->tid, simulated + done,
                                 CB_MIN(piece, count - done), caches->cells + done)
                    ?: cb_count_findings(caches, stretch, accesses + done);
    cb_scout_recall(&caches->hierarchies.setup.scout);
    CB_TRY(error);
    const struct cb_miss_observer *observer = caches->options->observer;
    return observer && observer->shadows
               ? cb_run_shadows(observer->shadows, &caches->hierarchies, stretch->pid,
                                stretch->thread->tid, simulated, count)
               : NULL;
}

/** Gives the glimpses their part of the accesses, the first of which is at @p time. */
static struct cb_error *glimpse(struct cb_caches *caches, const struct cb_stretch *stretch,
                                const struct cb_access *accesses, size_t count, uint64_t time)
{
    struct cb_glimpses *glimpses = &caches->glimpses;
    for (;; cb_glimpses_next(glimpses)) {
        while (glimpses->look < CB_MIN(glimpses->start, time + count)) {
            struct cb_field_counter *counter = NULL;
            if (glimpses->look >= time)
                CB_TRY(
                    cb_find_counter(caches, stretch, &accesses[glimpses->look - time], &counter));
            cb_glimpses_look(glimpses, counter);
        }
        if (glimpses->start >= time + count)
            break;
        uint64_t end = CB_MIN(glimpses->end, time + count);
        for (uint64_t now = CB_MAX(glimpses->start, time); now < end; now++) {
            const struct cb_access *access = &accesses[now - time];
            struct cb_glimpsed_access seen = {access->address,
                                              .size = cb_access_size(access->info)};
            CB_TRY(cb_find_counter(caches, stretch, access, &seen.counter));
            if (!seen.counter)
                continue;
            CB_TRY(cb_glimpses_take(glimpses, seen));
            /* Code that never misses has time too, which needs a place in the tree. */
            if (caches->options->follows_flow && stretch->calls &&
                (now - glimpses->start) % GLIMPSED_ACCESSES_PER_STACK == 0)
                CB_TRY(cb_weigh_stack(stretch, access - stretch->accesses, CB_NO_OBJECT,
                                      glimpses->weight));
        }
        if (end < glimpses->end)
            break;
    }
    return NULL;
}

/** Simulates accesses of which the first and the last count, a slice of time after another. */
static struct cb_error *simulate_counted(struct cb_caches *caches, const struct cb_stretch *stretch,
                                         size_t first, size_t count)
{
    const struct cb_access *accesses = stretch->accesses + first;
    if (!caches->span)
        caches->origin = stretch->time + first;
    uint64_t time = stretch->time + first - caches->origin;
    caches->span = time + count;
    for (size_t done = 0, piece; done < count; done += piece) {
        piece = cb_fields_advance(&caches->fields, time + done);
        piece = CB_MIN(piece, count - done);
        /* Detail goes over the accesses twice, so it takes as many as stay in this host's cache. */
        if (caches->options->detail)
            piece = CB_MIN(piece, DETAIL_PIECE);
        CB_TRY(simulate(caches, stretch, accesses + done, piece));
    }
    return caches->by_field ? glimpse(caches, stretch, accesses, count, time) : NULL;
}

static struct cb_error *take(void *context, const struct cb_stretch *stretch)
{
    const struct cb_access *accesses = stretch->accesses;
    size_t first = 0, end = stretch->count;
    while (first < end && cb_access_point(accesses[first].info) == CB_UNCOUNTED_POINT)
        first++;
    while (first < end && cb_access_point(accesses[end - 1].info) == CB_UNCOUNTED_POINT)
        end--;
    if (first)
        CB_TRY(simulate(context, stretch, accesses, first));
    if (first < end)
        CB_TRY(simulate_counted(context, stretch, first, end - first));
    return end < stretch->count ? simulate(context, stretch, accesses + end, stretch->count - end)
                                : NULL;
}

static struct cb_error *bypass(void *context, const struct cb_stretch *stores)
{
    struct cb_caches *caches = context;
    if (caches->rewrite)
        CB_TRY(caches->rewrite(caches, stores, stores->accesses, stores->count));
    return cb_hierarchies_bypass(&caches->hierarchies, stores->pid, stores->thread->tid,
                                 caches->rewrite ? caches->rewritten : stores->accesses,
                                 stores->count);
}

static struct cb_error *end_thread(void *context, uint32_t pid, uint32_t tid)
{
    struct cb_caches *caches = context;
    return cb_hierarchies_end_thread(&caches->hierarchies, pid, tid);
}

static struct cb_error *end_process(void *context, uint32_t pid)
{
    struct cb_caches *caches = context;
    cb_glimpses_study(&caches->glimpses);
    cb_hierarchies_end_process(&caches->hierarchies, pid);
    return NULL;
}

static void destroy(void *context)
{
    struct cb_caches *caches = context;
    cb_hierarchies_deinit(&caches->hierarchies);
    cb_counts_deinit(&caches->counts);
    cb_fields_deinit(&caches->fields);
    cb_glimpses_deinit(&caches->glimpses);
    cb_moves_deinit(&caches->moves);
    free(caches);
}

static struct cb_error *move_objects(struct cb_caches *caches, const struct cb_stretch *stretch,
                                     const struct cb_access *accesses, size_t count)
{
    return cb_moves_apply(&caches->moves, stretch->collector, stretch->thread->process, accesses,
                          count, caches->rewritten);
}

static struct cb_error *aim_at_missed_lines(struct cb_caches *caches,
                                            const struct cb_stretch *stretch,
                                            const struct cb_access *accesses, size_t count)
{
    (void)stretch;
    cb_aim_at_missed_lines(accesses, count, caches->options->geometry.units->line_bits,
                           caches->rewritten);
    return NULL;
}

static void put_behind_filter(struct cb_caches *caches)
{
    struct cb_shape *first = caches->hierarchies.setup.geometry.units;
    *first = cb_filter_stand_in(*first);
    caches->rewrite = aim_at_missed_lines;
    /* The trace has only lines that missed, which show neither fields nor strides. */
    caches->by_field = false;
    caches->least_placed_size = (uint64_t)CB_POSITIONS << first->line_bits;
    /* A lossy trace can invent an address inside the profiler's memory. Count it as unknown. */
    caches->profiler_object = CB_OBJECT_UNKNOWN;
}

/** For `--skip`. Detail tells a line's first fetch from later ones, so it needs all accesses. */
static uint64_t warm_up(const struct cb_sim_options *options)
{
    uint64_t lines = 0;
    for (unsigned unit = 0; unit < options->geometry.unit_count; unit++)
        lines = CB_MAX(lines, cb_shape_lines(&options->geometry.units[unit]));
    return options->detail ? 0 : CB_MAX(lines * WARM_UP_ACCESSES_PER_LINE, LEAST_WARM_UP);
}

struct cb_error *cb_add_cache_sink(const struct cb_sim_options *options,
                                   struct cb_follower *follower)
{
    struct cb_caches *caches = calloc(1, sizeof(*caches));
    CB_TRY_ALLOC(caches);
    struct cb_hierarchy_setup *setup = caches->counts.setup = &caches->hierarchies.setup;
    *setup = (struct cb_hierarchy_setup){
        .geometry = options->geometry,
        .detail = options->detail,
        .kernel = cb_best_lru_kernel(),
        .tlb = cb_tlb_reach_of(options->machine.tlb_entries, options->machine.page_size)};
    caches->options = options;
    caches->counter = cb_cache_counter(caches);
    caches->objects = cb_collector_objects(cb_follower_collector(follower));
    cb_fields_init(&caches->fields, &setup->geometry);
    caches->glimpses.line_bits = options->geometry.units->line_bits;
    caches->rewrite = options->moves.count ? move_objects : NULL;
    caches->by_field = caches->counter.publish;
    caches->profiler_object = CB_OBJECT_PROFILER;
    if (options->behind_filter)
        put_behind_filter(caches);
    struct cb_sink sink = {caches,
                           sizeof(struct cb_count_memo),
                           take,
                           .end_thread = end_thread,
                           .end_process = end_process,
                           .destroy = destroy,
                           .bypass = bypass,
                           .warm_up = warm_up(options)};
    return cb_follower_add_sink(follower, sink, &caches->counter)
               ?: cb_moves_init(&caches->moves, options);
}
