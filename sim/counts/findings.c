/* SPDX-License-Identifier: MIT */
/* Finds what each miss counts for, and counts it. */
#include "base/process.h"
#include "sim/counts/state.h"

#define FINDINGS_AT_ONCE 128
/** The gap between sampled stacks is the number of findings so far divided by this. */
#define STACKS_PER_RUN 8192
#define LEVEL_WEIGHT_RATIO 4
#define WALKS_BEFORE_ASKING 24

static struct cb_error *counter_for(struct cb_caches *caches, struct cb_count_key key,
                                    struct cb_spot spot, struct cb_field_counter **ret)
{
    const struct cb_layout *layout = NULL;
    if (caches->by_field)
        CB_TRY(cb_object_layout(caches->objects, caches->objects->all.items[key.object], &layout));
    CB_TRY_ALLOC(*ret = cb_fields_counter(&caches->fields, key, layout, spot));
    return NULL;
}

CB_FAST_PATH struct cb_spot known_spot(const struct cb_caches *caches, struct cb_spot spot)
{
    return cb_unlikely(spot.size < caches->least_placed_size) ? (struct cb_spot){0} : spot;
}

/** What an access counts for. */
struct target {
    /** Null if it is not counted. */
    struct cb_field_counter *counter;
    struct cb_spot spot;
};

static struct cb_error *find_target_slowly(struct cb_caches *caches,
                                           const struct cb_stretch *stretch,
                                           const struct cb_access *access, size_t index,
                                           struct target *ret)
{
    uint32_t id = cb_access_point(access->info);
    struct cb_index_entry entry;
    CB_TRY(stretch->identify(stretch, access, &entry));
    struct cb_access_location location;
    CB_TRY(cb_locate_access(stretch, &stretch->points[id], index, &location));
    struct cb_count_key key = {
        .object = entry.number - 1, .location = location.id, .thread = stretch->thread_row};
    *ret = (struct target){
        NULL, cb_spot_in(cb_index_block(stretch->index, entry, access->address), access->address)};
    if (key.object == CB_OBJECT_PROFILER)
        key.object = caches->profiler_object;
    struct cb_count_memo *memos = stretch->memos;
    /* A library's instruction comes here once in each call, mostly from the same caller. */
    if (memos[id].counter_key == cb_memo_key(key.thread, key.object + 1) &&
        memos[id].counter->location == key.location &&
        cb_counter_has_spot(memos[id].counter, ret->spot))
        ret->counter = memos[id].counter;
    else if (key.object != CB_OBJECT_PROFILER)
        CB_TRY(counter_for(caches, key, ret->spot, &ret->counter));
    memos[id].counter_caller = location.caller;
    memos[id].counter = ret->counter;
    memos[id].counter_key = ret->counter ? cb_memo_key(key.thread, key.object + 1) : 0;
    return NULL;
}

/** Whether the point's latest counter is that of the access. */
CB_FAST_PATH bool has_target(const struct cb_stretch *stretch, const struct cb_access *access,
                             size_t index, struct target *ret)
{
    const struct cb_count_memo *memos = stretch->memos;
    struct cb_index_entry entry = cb_address_index_find(stretch->index, access->address);
    const struct cb_count_memo *memo = &memos[cb_access_point(access->info)];
    if (cb_unlikely(memo->counter_key != cb_memo_key(stretch->thread_row, entry.number)) ||
        !cb_has_same_caller(stretch, memo->counter_caller, index))
        return false;
    *ret = (struct target){
        memo->counter,
        cb_spot_in(cb_index_block(stretch->index, entry, access->address), access->address)};
    return cb_counter_has_spot(ret->counter, ret->spot);
}

/** @p access has the place @p index among the stretch's accesses. */
CB_FAST_PATH struct cb_error *find_target(struct cb_caches *caches,
                                          const struct cb_stretch *stretch,
                                          const struct cb_access *access, size_t index,
                                          struct target *ret)
{
    uint32_t id = cb_access_point(access->info);
    *ret = (struct target){0};
    return id == CB_UNCOUNTED_POINT || id >= stretch->point_count ||
                   has_target(stretch, access, index, ret)
               ? NULL
               : find_target_slowly(caches, stretch, access, index, ret);
}

struct cb_error *cb_find_counter(struct cb_caches *caches, const struct cb_stretch *stretch,
                                 const struct cb_access *access, struct cb_field_counter **ret)
{
    struct target target;
    CB_TRY(find_target(caches, stretch, access, access - stretch->accesses, &target));
    *ret = target.counter;
    return NULL;
}

/** Keeps the access in case it is the allocator's work on a block that it is about to return. */
static struct cb_error *keep_pending(const struct cb_caches *caches, struct cb_thread *thread,
                                     struct cb_field_counter *counter, uint64_t address,
                                     uint32_t outcome)
{
    struct cb_pending *last =
        thread->pending.count ? &thread->pending.items[thread->pending.count - 1] : NULL;
    /* Clearing or copying a block hits each line several times. Only a miss needs its own address.
     */
    if (last && last->cell == counter && last->tag == outcome &&
        address - last->observation.address < 64 && !cb_outcome_misses(outcome)) {
        last->observation.weight++;
        return NULL;
    }
    struct cb_pending pending = {&caches->counter,
                                 {address, 1, .time = caches->fields.slice_start},
                                 counter->object,
                                 outcome,
                                 counter};
    return cb_keep_pending(thread, &pending);
}

struct cb_error *cb_move_count(void *context, struct cb_thread *thread,
                               const struct cb_pending *pending, const struct cb_claims *claims)
{
    (void)thread;
    struct cb_caches *caches = context;
    const struct cb_observation *access = &pending->observation;
    const struct cb_claim *claim = cb_claim_at(claims, access->address);
    if (!claim || claim->object == pending->object)
        return NULL;
    struct cb_field_counter *from = pending->cell, *to;
    uint32_t outcome = pending->tag;
    int weight = (int)access->weight;
    if (caches->options->detail) {
        struct cb_counts *counts = &caches->counts;
        struct cb_cell *old = cb_counts_cell(counts, from->object, from->location, from->thread),
                       *new = cb_counts_cell(counts, claim->object, from->location, from->thread);
        CB_TRY_ALLOC(old && new);
        cb_cell_count(old, outcome, -weight);
        cb_cell_count(new, outcome, weight);
    }
    if (!cb_outcome_misses(outcome))
        return NULL;
    struct cb_spot spot = known_spot(caches, cb_spot_in(cb_claimed_block(claim), access->address));
    struct cb_count_key key = {
        .object = claim->object, .location = from->location, .thread = from->thread};
    CB_TRY(counter_for(caches, key, spot, &to));
    CB_TRY(
        cb_fields_add(&caches->fields, from, (struct cb_spot){0}, outcome, -weight, access->time));
    return cb_fields_add(&caches->fields, to, spot, outcome, weight, access->time);
}

/** An access that straddles lines counts once at each level, as a miss if any of them missed. */
static uint32_t join_outcomes(uint32_t first, uint32_t second)
{
    uint32_t joined = (first | second) & CB_OUTCOME_FLAGS;
    for (unsigned unit = 0; unit < CB_MAX_UNITS; unit++)
        joined |=
            cb_outcome_at(unit, CB_MAX(cb_result_at(first, unit), cb_result_at(second, unit)));
    return joined;
}

/** What the index says of a finding's access. */
struct lookup {
    struct cb_spot spot;
    /** As in a cb_index_entry. */
    uint32_t number;
    /** The uncounted point if the access has another finding after this one. */
    uint32_t point;
};

/** A pass of its own, since the host overlaps short chains of loads far better than long ones. */
__attribute__((noinline)) static void look_up(const struct cb_stretch *stretch,
                                              const struct cb_access *accesses,
                                              const struct cb_finding *findings, size_t count,
                                              struct lookup *ret)
{
    const struct cb_address_index *index = stretch->index;
    const size_t point_count = stretch->point_count;
    for (size_t i = 0; i < count; i++) {
        const struct cb_access access = accesses[findings[i].access];
        struct cb_index_entry entry = cb_address_index_find(index, access.address);
        uint32_t point = cb_access_point(access.info);
        if (cb_unlikely(point >= point_count) ||
            cb_unlikely(findings[i + 1].access == findings[i].access))
            point = CB_UNCOUNTED_POINT;
        ret[i] = (struct lookup){
            cb_spot_in(cb_index_block(index, entry, access.address), access.address), entry.number,
            point};
    }
}

/** A software prefetch has no point among the stretch's accesses, and only counts as what it is. */
static struct cb_error *count_prefetch(struct cb_caches *caches, const struct cb_stretch *stretch,
                                       size_t index, uint32_t outcome)
{
    struct cb_access access = stretch->accesses[index];
    access.info |= stretch->prefetch_points[index] << CB_ACCESS_POINT_SHIFT;
    struct target target;
    CB_TRY(find_target(caches, stretch, &access, index, &target));
    struct cb_fields *fields = &caches->fields;
    outcome |= CB_OUTCOME_OF_PREFETCH;
    return !target.counter || cb_fields_count_quickly(fields, target.counter, target.spot, outcome)
               ? NULL
               : cb_fields_add(fields, target.counter, target.spot, outcome, 1,
                               fields->slice_start);
}

CB_FAST_PATH struct cb_error *count_finding(struct cb_caches *caches,
                                            const struct cb_stretch *stretch,
                                            const struct cb_access *access,
                                            struct cb_finding finding)
{
    size_t index = access - stretch->accesses;
    if (stretch->prefetch_points && stretch->prefetch_points[index])
        return cb_result_at(finding.outcome, 0) >= CB_MISS && caches->by_field
                   ? count_prefetch(caches, stretch, index, finding.outcome)
                   : NULL;
    const struct cb_sim_options *options = caches->options;
    struct cb_cell *cell = options->detail ? caches->cells[finding.access] : NULL;
    if (cell) {
        cb_cell_count(cell, finding.outcome, 1);
        if (!cell->provisional && !cb_outcome_misses(finding.outcome))
            return NULL;
    }
    struct target target;
    CB_TRY(find_target(caches, stretch, access, index, &target));
    if (!target.counter)
        return NULL;
    struct cb_fields *fields = &caches->fields;
    struct cb_spot spot = known_spot(caches, target.spot);
    if (!cb_fields_count_quickly(fields, target.counter, spot, finding.outcome))
        CB_TRY(
            cb_fields_add(fields, target.counter, spot, finding.outcome, 1, fields->slice_start));
    if (cb_object_is_provisional(target.counter->object))
        CB_TRY(keep_pending(caches, stretch->thread, target.counter, access->address,
                            finding.outcome));
    const struct cb_miss_observer *observer = options->observer;
    return observer && cb_result_at(finding.outcome, options->geometry.level_count - 1) >= CB_MISS
               ? observer->observe(observer->context, stretch->thread, access->address, 1,
                                   stretch->time + index)
               : NULL;
}

/**
 * Does what count_finding would for a miss, while that needs no function call. Returns the first of
 * the findings from @p i up to @p end that it has not counted. Their access 0 has the index @p
 * first in the stretch.
 */
__attribute__((noinline)) static size_t count_usual_findings(const struct cb_caches *caches,
                                                             const struct cb_stretch *stretch,
                                                             const struct cb_finding *findings,
                                                             const struct lookup *lookups, size_t i,
                                                             size_t end, size_t first)
{
    const struct cb_count_memo *memos = stretch->memos;
    const uint64_t thread_key = cb_memo_key(stretch->thread_row, 0);
    const bool detail = caches->options->detail;
    for (; i < end; i++) {
        const struct lookup *lookup = &lookups[i];
        const struct cb_count_memo *memo = &memos[lookup->point];
        if (cb_unlikely(memo->counter_key != (thread_key | lookup->number)) ||
            !cb_has_same_caller(stretch, memo->counter_caller, first + findings[i].access) ||
            cb_unlikely(cb_object_is_provisional(lookup->number - 1)) ||
            cb_unlikely(!cb_counter_has_spot(memo->counter, lookup->spot)) ||
            cb_unlikely(!cb_fields_count_quickly(&caches->fields, memo->counter, lookup->spot,
                                                 findings[i].outcome)))
            break;
        if (cb_unlikely(detail))
            cb_cell_count(caches->cells[findings[i].access], findings[i].outcome, 1);
    }
    return i;
}

/** It only divides the cost of one instruction in one object, so it need not be in cycles. */
static uint64_t weight_of(uint32_t outcome)
{
    uint64_t weight = 1;
    for (unsigned unit = 0; unit < CB_MAX_UNITS; unit++)
        weight *= cb_result_at(outcome, unit) >= CB_MISS ? LEVEL_WEIGHT_RATIO : 1;
    return weight;
}

/** The kernel's answer is slow, so it is asked once, and only of objects that have many walks. */
static void look_for_huge_pages(const struct cb_caches *caches, const struct cb_stretch *stretch,
                                uint32_t id, uint64_t address)
{
    struct cb_object *object = caches->objects->all.items[id];
    if (!caches->options->follows_flow || object->usage.peak < CB_LEAST_HUGE_PAGED ||
        ++object->sampled_walks != WALKS_BEFORE_ASKING)
        return;
    /* The ends of a block may have small pages. */
    if (object->block_size >= CB_LEAST_HUGE_PAGED)
        address = object->address + object->block_size / 2;
    object->has_huge_pages = cb_wants_huge_pages((pid_t)stretch->pid, address);
}

/** A stack for every miss would be slow. Each sampled one stands for the gap that follows it. */
static struct cb_error *sample_stacks(struct cb_caches *caches, const struct cb_stretch *stretch,
                                      const struct cb_access *accesses)
{
    const uint64_t first = caches->findings;
    caches->findings += caches->hierarchies.setup.findings.count;
    while (caches->next_sampled < caches->findings) {
        struct cb_finding finding =
            caches->hierarchies.setup.findings.items[caches->next_sampled - first];
        uint64_t gap = 1 + caches->next_sampled / STACKS_PER_RUN;
        caches->next_sampled += 1 + cb_random_below(&caches->random_state, 2 * gap - 1);
        const struct cb_access *access = &accesses[finding.access];
        struct cb_field_counter *counter = NULL;
        if (cb_outcome_misses(finding.outcome))
            CB_TRY(cb_find_counter(caches, stretch, access, &counter));
        if (!counter)
            continue;
        if (finding.outcome & CB_OUTCOME_WALKS)
            look_for_huge_pages(caches, stretch, counter->object, access->address);
        CB_TRY(cb_weigh_stack(stretch, access - stretch->accesses, counter->object,
                              gap * weight_of(finding.outcome)));
    }
    return NULL;
}

struct cb_error *cb_count_findings(struct cb_caches *caches, const struct cb_stretch *stretch,
                                   const struct cb_access *accesses)
{
    const bool plain = !caches->least_placed_size && !caches->options->observer;
    struct cb_finding *findings = caches->hierarchies.setup.findings.items;
    for (size_t left = caches->hierarchies.setup.findings.count, count; left;
         left -= count, findings += count) {
        count = CB_MIN(left, FINDINGS_AT_ONCE);
        struct lookup lookups[FINDINGS_AT_ONCE];
        /* The very last finding has no next one to be compared with. */
        size_t usual = plain ? CB_MIN(count, left - 1) : 0;
        look_up(stretch, accesses, findings, usual, lookups);
        for (size_t i = 0; (i = count_usual_findings(caches, stretch, findings, lookups, i, usual,
                                                     accesses - stretch->accesses)) < count;
             i++) {
            if (cb_unlikely(i + 1 < left && findings[i + 1].access == findings[i].access))
                findings[i + 1].outcome =
                    join_outcomes(findings[i].outcome, findings[i + 1].outcome);
            else
                CB_TRY(count_finding(caches, stretch, &accesses[findings[i].access], findings[i]));
        }
    }
    return stretch->calls && caches->counter.publish ? sample_stacks(caches, stretch, accesses)
                                                     : NULL;
}
