/* SPDX-License-Identifier: MIT */
#include "search/search.h"

#include <math.h>

#include "base/hash.h"

#define MAX_STRETCH 64
#define MAX_TRACKED 128
#define MAX_RUNS_PER_OBJECT 16
/** The final measurement judges whether the phase has changed after this many intervals. */
#define INTERVALS_PER_WINDOW 8
#define WINDOWS_OF_A_LONG_PHASE 4
/** Its readings are stretched no further than this, so that they follow blocks that move. */
#define MAX_READING_STRETCH 2
/** How much more of the misses may go unexplained, when more objects are wanted and when not. */
#define HUNGRY_TOLERANCE 0.02
#define SATED_TOLERANCE 0.10

struct tracked {
    struct cb_search_finding finding;
    /** Where it was found. */
    struct cb_extent extent;
    /** Its latest share, and its misses in this phase and in this window of it. */
    double share, in_phase, in_window;
    /** The latest pass was the first to find it. */
    bool fresh;
};

struct cb_search {
    struct cb_search_options options;
    cb_iteration_visitor *visit;
    void *context;
    struct cb_region_counters counters;
    struct cb_plan plan;
    struct cb_queue queue;
    bool measuring;
    unsigned passes, iterations, rounds, windows;
    /** The interval is their product. Stretching makes it span short phases. */
    double interval, stretch;
    uint64_t random_state, interrupts, total;

    CB_VECTOR(struct tracked) tracked;
    /** All misses: while searching, and in the measured part of this phase, and in this window. */
    double unmeasured, in_phase, in_window;
    /** The share that the objects are expected to leave unexplained. */
    double expected_rest;
    /** Misses that they left beyond that, of which the next pass's new objects get their part. */
    double owed;
};

struct cb_error *cb_search_create(const struct cb_search_options *options,
                                  cb_iteration_visitor *visit, void *context,
                                  struct cb_search **ret)
{
    struct cb_search *search = malloc(sizeof(*search));
    CB_TRY_ALLOC(search);
    *search = (struct cb_search){.options = *options,
                                 .visit = visit,
                                 .context = context,
                                 .passes = 1,
                                 .counters.interval = options->interval,
                                 .interval = (double)options->interval,
                                 .stretch = 1};
    *ret = search;
    return NULL;
}

void cb_search_destroy(struct cb_search *search)
{
    if (!search)
        return;
    cb_vector_deinit(&search->plan.probes);
    cb_vector_deinit(&search->tracked);
    cb_queue_deinit(&search->queue);
    free(search);
}

struct cb_region_counters *cb_search_counters(struct cb_search *search)
{
    return &search->counters;
}

static struct cb_search_finding finding_in(const struct cb_region *region, double misses)
{
    struct cb_search_finding finding = {.object_count = region->object_count, .misses = misses};
    memcpy(finding.objects, region->objects, sizeof(finding.objects));
    return finding;
}

static bool same_objects(const struct cb_search_finding *a, const struct cb_search_finding *b)
{
    size_t shared = 0;
    for (size_t i = 0; i < a->object_count; i++) {
        for (size_t j = 0; j < b->object_count; j++)
            shared += a->objects[i] == b->objects[j];
    }
    return shared == a->object_count && shared == b->object_count;
}

/** Ends a pass. Objects of earlier passes stay, since their phase may come again. */
static struct cb_error *start_measuring(struct cb_search *search)
{
    bool news = false;
    cb_vector_for_each (object, &search->tracked) {
        object->share = 0;
        object->fresh = false;
    }
    cb_vector_for_each (region, &search->queue.found) {
        struct tracked fresh = {.finding = finding_in(region, 0),
                                .extent = region->extent,
                                .fresh = true},
                       *known = NULL;
        cb_vector_for_each (object, &search->tracked)
            known = same_objects(&object->finding, &fresh.finding) ? object : known;
        if (!known && search->tracked.count < MAX_TRACKED) {
            CB_TRY_ALLOC(cb_vector_push(&search->tracked, fresh));
            known = &search->tracked.items[search->tracked.count - 1];
            news |= cb_region_share(region) >= search->options.threshold;
        }
        if (!known)
            continue;
        known->share += cb_region_share(region);
        if (known->extent.start > region->extent.start)
            known->extent.start = region->extent.start;
        known->extent.end = CB_MAX(known->extent.end, region->extent.end);
    }
    /* A pass may have missed the phase that set it off. Only at full stretch is that given up. */
    double rest = cb_queue_unsearched(&search->queue);
    search->expected_rest =
        news || search->stretch < MAX_STRETCH ? rest : fmax(rest, search->expected_rest);
    cb_queue_deinit(&search->queue);
    search->measuring = true;
    search->rounds = search->windows = 0;
    return NULL;
}

static int compare_sizes(const void *left, const void *right)
{
    const struct cb_block *a = left, *b = right;
    return CB_COMPARE(a->id, b->id) ?: CB_COMPARE(b->size, a->size) ?: CB_COMPARE(a->start, b->start);
}

/** Aims the counters at where the objects are now. */
static struct cb_error *plan_measurement(struct cb_search *search, struct cb_search_space space)
{
    CB_AUTO_VECTOR(struct cb_block) runs = {0};
    for (size_t index = 0; index < search->tracked.count; index++) {
        const struct tracked *object = &search->tracked.items[index];
        if (object->finding.object_count > 1) {
            CB_TRY_ALLOC(cb_plan_add(&search->plan,
                                     cb_space_hull(cb_space_within(space, object->extent)), index));
            continue;
        }
        runs.count = 0;
        for (size_t i = 0; i < space.count; i++)
            CB_TRY_ALLOC(space.runs[i].id != object->finding.objects[0] ||
                         cb_vector_push(&runs, space.runs[i]));
        cb_vector_sort(&runs, compare_sizes);
        for (size_t i = 0; i < runs.count && i < MAX_RUNS_PER_OBJECT; i++)
            CB_TRY_ALLOC(cb_plan_add(
                &search->plan,
                (struct cb_extent){runs.items[i].start, runs.items[i].start + runs.items[i].size},
                index));
    }
    return NULL;
}

static double reading_stretch(const struct cb_search *search)
{
    return search->measuring ? fmin(search->stretch, MAX_READING_STRETCH) : search->stretch;
}

/** The misses of this phase that the objects of earlier passes do not explain. */
static double new_misses(const struct cb_search *search)
{
    double misses = search->in_phase;
    cb_vector_for_each (object, &search->tracked)
        misses -= object->fresh ? 0 : object->in_phase;
    return misses;
}

/** An object's part of this phase, of the @p unmeasured misses around it, and of what is owed. */
static double credit(const struct cb_search *search, const struct tracked *object,
                     double unmeasured)
{
    double share = search->in_phase > 0 ? object->in_phase / search->in_phase : object->share;
    double owed = object->fresh && object->in_phase > 0
                      ? search->owed * object->in_phase / fmax(new_misses(search), object->in_phase)
                      : 0;
    return share * (search->in_phase + unmeasured) + owed;
}

static void end_phase(struct cb_search *search)
{
    double rest = 1;
    cb_vector_for_each (object, &search->tracked) {
        object->finding.misses += credit(search, object, search->unmeasured);
        object->share = object->in_phase / search->in_phase;
        rest -= object->share;
    }
    search->owed = fmax(rest - search->expected_rest, 0) * (search->in_phase + search->unmeasured);
    cb_vector_for_each (object, &search->tracked)
        object->in_phase = 0;
    search->unmeasured = search->in_phase = 0;
    search->measuring = false;
    search->passes++;
    search->iterations = 0;
    /* A phase of a few windows is one of the short ones, which the interval should span. */
    if (search->windows < WINDOWS_OF_A_LONG_PHASE)
        search->stretch = fmin(search->stretch * 2, MAX_STRETCH);
}

static void take_measurement(struct cb_search *search)
{
    double total = (double)search->plan.total, rest = 1;
    cb_vector_for_each (probe, &search->plan.probes) {
        search->tracked.items[probe->tag].in_phase += cb_probe_share(probe) * total;
        search->tracked.items[probe->tag].in_window += cb_probe_share(probe) * total;
    }
    search->in_phase += total;
    search->in_window += total;
    if (++search->rounds * reading_stretch(search) < INTERVALS_PER_WINDOW * search->stretch ||
        search->in_window <= 0)
        return;
    search->rounds = 0;
    search->windows++;
    cb_vector_for_each (object, &search->tracked) {
        rest -= object->in_window / search->in_window;
        object->in_window = 0;
    }
    search->in_window = 0;
    double tolerance =
        search->tracked.count < search->options.objects ? HUNGRY_TOLERANCE : SATED_TOLERANCE;
    if (search->options.greedy || rest <= search->expected_rest + tolerance ||
        rest <= search->options.threshold)
        return;
    end_phase(search);
    search->expected_rest = rest;
}

static struct cb_error *take_iteration(struct cb_search *search)
{
    search->unmeasured += (double)search->plan.total;
    if (!search->plan.probes.count)
        return NULL;
    if (search->visit)
        search->visit(search->context, search->passes, ++search->iterations, &search->plan);
    bool silence;
    CB_TRY(cb_queue_rank(&search->queue, &search->options, &search->plan, &silence));
    if (silence)
        search->stretch = fmin(search->stretch * 2, MAX_STRETCH);
    return NULL;
}

/** Whether the interval was long enough to be worth reading. Moves it towards the right length. */
static bool tune_interval(struct cb_search *search)
{
    if (!search->options.observations)
        return true;
    double wanted = (double)search->options.observations * reading_stretch(search);
    double ratio = wanted / (double)CB_MAX(search->plan.observations, 1);
    search->interval = fmax(search->interval * fmin(fmax(sqrt(ratio), 0.25), 2), 1);
    return search->measuring || ratio <= 8 * search->stretch;
}

/** Takes the counts of a plan whose turns have all ended, and makes the next plan. */
static struct cb_error *advance(struct cb_search *search, struct cb_search_space space)
{
    struct cb_plan *plan = &search->plan;
    if (!tune_interval(search) && plan->probes.count) {
        search->unmeasured += (double)plan->total;
        plan->done = plan->total = plan->observations = 0;
        return NULL;
    }
    if (search->measuring)
        take_measurement(search);
    else
        CB_TRY(take_iteration(search));
    cb_plan_clear(plan);
    if (!search->measuring) {
        CB_TRY(cb_queue_plan(&search->queue, &search->options, space, plan));
        if (plan->probes.count)
            return NULL;
        CB_TRY(start_measuring(search));
    }
    return plan_measurement(search, space);
}

struct cb_error *cb_search_expire(struct cb_search *search, struct cb_search_space space)
{
    struct cb_plan *plan = &search->plan;
    search->interrupts++;
    search->total += search->counters.total;
    if (cb_plan_end_turn(plan, &search->counters))
        CB_TRY(advance(search, space));
    /* Turns of one length could keep step with the program's loops. */
    double jitter =
        search->measuring ? 0.5 + (double)cb_random_below(&search->random_state, 1024) / 1024 : 1;
    cb_plan_start_turn(plan, &search->counters, search->options.counters,
                       (uint64_t)(search->interval * reading_stretch(search) * jitter));
    return NULL;
}

/** Adds the new objects of a pass that did not end, by the shares that they were seen with. */
static struct cb_error *add_unfinished(const struct cb_search *search,
                                       const cb_region_list *regions, double misses,
                                       struct cb_search_result *result)
{
    cb_vector_for_each (region, regions) {
        struct cb_search_finding finding = finding_in(region, cb_region_share(region) * misses);
        bool known = !region->object_count;
        cb_vector_for_each (object, &search->tracked)
            known |= same_objects(&object->finding, &finding);
        CB_TRY_ALLOC(known || cb_vector_push(&result->findings, finding));
    }
    return NULL;
}

struct cb_error *cb_search_result(const struct cb_search *search, struct cb_search_result *ret)
{
    *ret = (struct cb_search_result){.total = search->total + search->counters.total,
                                     .interrupts = search->interrupts,
                                     .passes = search->passes,
                                     .finished = search->measuring || search->passes > 1};
    double unmeasured = search->unmeasured + (double)(search->plan.total + search->counters.total);
    /* A later pass that did not end is taken to have been like the phase before it. */
    cb_vector_for_each (object, &search->tracked) {
        struct cb_search_finding finding = object->finding;
        finding.misses += credit(search, object, unmeasured);
        CB_TRY_ALLOC(cb_vector_push(&ret->findings, finding));
    }
    const cb_region_list *lists[] = {&search->queue.found, &search->queue.measured,
                                     &search->queue.waiting};
    for (size_t i = 0; i < CB_ARRAY_SIZE(lists); i++)
        CB_TRY(add_unfinished(search, lists[i], unmeasured, ret));
    /* Shares from different intervals can add up to more than the whole. */
    double sum = 0;
    cb_vector_for_each (finding, &ret->findings)
        sum += finding->misses;
    cb_vector_for_each (finding, &ret->findings)
        finding->misses *= sum > (double)ret->total ? (double)ret->total / sum : 1;
    return NULL;
}
