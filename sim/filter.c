/* SPDX-License-Identifier: MIT */
#include "sim/filter.h"

#include "sim/hierarchy/hierarchy.h"

#define MAX_LINES_OF_ACCESS (1 + (CB_MAX_ACCESS_SIZE >> CB_LEAST_FILTER_LINE_BITS))
#define PIECES 2048

struct filter {
    struct cb_hierarchies hierarchies;
    unsigned line_bits, last_level;
    struct cb_sink next;
    struct cb_access misses[CB_MAX_BATCH_ACCESSES];
};

/** Accesses, cut so that each piece has one line and a finding tells which. */
struct pieces {
    size_t count;
    struct cb_access accesses[PIECES];
    /** The access of each. */
    uint32_t origins[PIECES];
};

/** Returns how many of the accesses there was room for. */
static size_t cut(const struct cb_access *accesses, size_t count, unsigned line_bits,
                  struct pieces *pieces)
{
    size_t taken = 0, made = 0;
    for (; taken < count && made + MAX_LINES_OF_ACCESS <= PIECES; taken++) {
        const struct cb_access *access = &accesses[taken];
        uint64_t line = access->address >> line_bits, last = cb_access_last(access) >> line_bits;
        do {
            pieces->origins[made] = taken;
            pieces->accesses[made++] =
                (struct cb_access){line << line_bits, access->info & ~CB_ACCESS_SIZE_MASK};
        } while (cb_unlikely(line++ < last));
    }
    pieces->count = made;
    return taken;
}

static struct cb_access read_of(uint64_t first, uint64_t last, uint32_t point)
{
    uint32_t size_bits = first == last ? 0 : 64 - __builtin_clzll(last - first);
    return (struct cb_access){first, point << CB_ACCESS_POINT_SHIFT | CB_ACCESS_READS | size_bits};
}

/** What stands for an access that missed the lines that begin at @p first and up to @p last. */
static struct cb_error *describe_miss(const struct filter *filter, const struct cb_stretch *stretch,
                                      const struct cb_access *access, uint64_t first, uint64_t last,
                                      struct cb_access *ret)
{
    uint64_t line_size = 1u << filter->line_bits;
    /* An access that straddles lines stays one, since it counts once. */
    uint64_t plain = first == last ? first : first + line_size - 1;
    bool counts = cb_access_point(access->info) != CB_UNCOUNTED_POINT;
    *ret = read_of(plain, last, counts ? CB_MISS_POINT : CB_UNCOUNTED_POINT);
    if (!counts)
        return NULL;
    struct cb_process *process = stretch->thread->process;
    struct cb_index_entry entry, plain_entry;
    CB_TRY(cb_find_entry(stretch->collector, process, access->address, &entry));
    uint32_t object = entry.number - 1;
    if (object == CB_OBJECT_PROFILER) {
        *ret = read_of(plain, last, CB_UNCOUNTED_POINT);
        return NULL;
    }
    CB_TRY(cb_find_entry(stretch->collector, process, plain, &plain_entry));
    if (entry.number == plain_entry.number && !cb_object_is_provisional(object))
        return NULL;
    if (access->address >= first)
        *ret = read_of(access->address, CB_MAX(last, access->address), CB_MISS_POINT);
    else if (first == last && first - access->address <= line_size)
        *ret = read_of(access->address, access->address, CB_NEXT_LINE_POINT);
    return NULL;
}

/** Turns the findings for @p pieces of @p accesses into the accesses of the trace. */
static struct cb_error *list_misses(struct filter *filter, const struct cb_stretch *stretch,
                                    const struct cb_access *accesses, const struct pieces *pieces,
                                    size_t *count)
{
    uint32_t latest = UINT32_MAX;
    uint64_t first = 0;
    cb_vector_for_each (finding, &filter->hierarchies.setup.findings) {
        if (cb_result_at(finding->outcome, filter->last_level) < CB_MISS)
            continue;
        uint32_t origin = pieces->origins[finding->access];
        uint64_t line_start = pieces->accesses[finding->access].address;
        if (origin != latest) {
            first = line_start;
            latest = origin;
            ++*count;
        }
        CB_TRY(describe_miss(filter, stretch, &accesses[origin], first, line_start,
                             &filter->misses[*count - 1]));
    }
    return NULL;
}

static struct cb_error *take(void *context, const struct cb_stretch *stretch)
{
    struct filter *filter = context;
    struct cb_hierarchy *hierarchy = cb_hierarchy_of(&filter->hierarchies, stretch->pid, 0);
    CB_TRY_ALLOC(hierarchy);
    struct cb_stretch misses = *stretch;
    misses.accesses = filter->misses;
    misses.count = 0;
    struct pieces pieces;
    for (size_t done = 0, taken; done < stretch->count; done += taken) {
        taken = cut(stretch->accesses + done, stretch->count - done, filter->line_bits, &pieces);
        CB_TRY(
            cb_hierarchy_run(hierarchy, stretch->thread->tid, pieces.accesses, pieces.count, NULL));
        CB_TRY(list_misses(filter, stretch, stretch->accesses + done, &pieces, &misses.count));
    }
    return filter->next.take(filter->next.context, &misses);
}

static struct cb_error *bypass(void *context, const struct cb_stretch *stores)
{
    struct filter *filter = context;
    return cb_hierarchies_bypass(&filter->hierarchies, stores->pid, stores->thread->tid,
                                 stores->accesses, stores->count);
}

static void start_batch(void *context, const struct cb_batch *batch)
{
    const struct filter *filter = context;
    filter->next.start_batch(filter->next.context, batch);
}

/** The program's points are left out. */
static struct cb_error *take_event(void *context, uint32_t pid, const struct cb_event *event)
{
    const struct filter *filter = context;
    return event->type == CB_EVENT_POINT
               ? NULL
               : filter->next.take_event(filter->next.context, pid, event);
}

static struct cb_error *define_point(const struct filter *filter, uint32_t pid, uint32_t id,
                                     uint64_t code)
{
    struct cb_point_event event = {{CB_EVENT_POINT, sizeof(event), id, 0}, .code = code};
    return filter->next.take_event(filter->next.context, pid, &event.header);
}

/** Records the code address as that of the uncounted point, which has no other use for one. */
static struct cb_error *enter_scope(void *context, uint32_t pid, uint64_t code)
{
    return define_point(context, pid, CB_UNCOUNTED_POINT, code);
}

static struct cb_error *start_process(void *context, uint32_t pid)
{
    const struct filter *filter = context;
    CB_TRY(filter->next.start_process(filter->next.context, pid));
    return define_point(filter, pid, CB_MISS_POINT, 0)
               ?: define_point(filter, pid, CB_NEXT_LINE_POINT, 0);
}

static struct cb_error *end_thread(void *context, uint32_t pid, uint32_t tid)
{
    struct filter *filter = context;
    return cb_hierarchies_end_thread(&filter->hierarchies, pid, tid);
}

static struct cb_error *end_process(void *context, uint32_t pid)
{
    struct filter *filter = context;
    cb_hierarchies_end_process(&filter->hierarchies, pid);
    return filter->next.end_process(filter->next.context, pid);
}

static void destroy(void *context)
{
    struct filter *filter = context;
    cb_hierarchies_deinit(&filter->hierarchies);
    free(filter);
}

struct cb_error *cb_add_filter_sink(struct cb_follower *follower,
                                    const struct cb_geometry *geometry, struct cb_sink next)
{
    struct filter *filter = calloc(1, sizeof(*filter));
    CB_TRY_ALLOC(filter);
    filter->next = next;
    filter->line_bits = geometry->units->line_bits;
    filter->last_level = geometry->level_count - 1;
    struct cb_hierarchy_setup *setup = &filter->hierarchies.setup;
    *setup = (struct cb_hierarchy_setup){.geometry = *geometry, .kernel = cb_best_lru_kernel()};
    /* Threads share a hierarchy's last level, so add a dummy to keep the filter's private. */
    setup->geometry.units[setup->geometry.level_count++] = cb_filter_stand_in(*geometry->units);
    setup->geometry.unit_count = setup->geometry.level_count;
    struct cb_sink sink = {
        filter,        0,          take,        start_batch, take_event,      enter_scope,
        start_process, end_thread, end_process, destroy,     .bypass = bypass};
    return cb_follower_add_sink(follower, sink, NULL);
}
