/* SPDX-License-Identifier: MIT */
#include "analyze/time/misses.h"

#include <math.h>

/* The footprints at which a machine's two costs of a page walk are measured. */
#define NEAR_WALK_REACHES 4
#define FAR_WALK_BYTES (512.0 * 1024 * 1024)
/** With more misses than this many times its fresh lines, an accessor also misses on used lines. */
#define SURE_EXCESS 3
/** With more sets, the misses of a stride do not wait for each other. */
#define FEW_SETS 4
/** In lines. */
#define SHORT_STEP 8
/** Streams are told apart up to this many. */
#define MOST_STREAMS 256

/** Goes through the accesses of an excerpt, with their basic blocks. A zeroed one is at the start.
 */
struct tour {
    size_t next, step, step_end;
    const struct cb_timed_block *block;
    const struct cb_excerpt_access *access;
    struct cb_accessor *accessor;
};

static bool advance(const struct cb_timed_excerpt *timed, struct tour *tour)
{
    if (tour->next == timed->excerpt.accesses.count)
        return false;
    while (tour->next == tour->step_end)
        tour->step_end += timed->excerpt.steps.items[tour->step++].access_count;
    tour->block = timed->blocks[tour->step - 1];
    tour->access = &timed->excerpt.accesses.items[tour->next++];
    tour->accessor = tour->block->instructions[tour->access->position].accessor;
    return true;
}

/** Of the accesses of one accessor that are not its first in an excerpt. */
struct survey {
    double accesses, orderly, fresh, streamed;
};

static void settle_chances(struct cb_accessor *accessor, const struct survey *survey)
{
    accessor->fresh_chance = survey->fresh ? survey->fresh / survey->accesses : 1;
    accessor->stream_chance = survey->fresh      ? survey->streamed / survey->fresh
                              : survey->accesses ? survey->orderly / survey->accesses
                                                 : accessor->is_regular;
}

struct cb_error *cb_survey_accessors(struct cb_time_model *model)
{
    CB_CLEANUP(cb_map_deinit) struct cb_map surveys = {0};
    cb_vector_for_each (timed, &model->excerpts) {
        for (struct tour tour = {0}; advance(timed, &tour);) {
            if (!tour.accessor)
                continue;
            struct survey *survey = cb_map_obtain(&surveys, (uintptr_t)tour.accessor, 0,
                                                  &model->arena, sizeof(*survey));
            CB_TRY_ALLOC(survey);
            unsigned facts = tour.access->facts;
            if (facts & CB_FACT_FIRST)
                continue;
            survey->accesses++;
            survey->orderly += !!(facts & CB_FACT_ORDERLY);
            survey->fresh += !!(facts & CB_FACT_FRESH);
            survey->streamed += !!(facts & CB_FACT_STREAMS);
        }
    }
    cb_map_for_each (entry, &surveys)
        settle_chances((struct cb_accessor *)entry->first, entry->value);
    cb_vector_for_each (timed, &model->excerpts) {
        for (struct tour tour = {0}; advance(timed, &tour);) {
            if (!tour.accessor)
                continue;
            double weight = tour.block->row.executions / tour.block->steps;
            unsigned facts = tour.access->facts;
            tour.accessor->accesses += weight;
            if (facts & CB_FACT_FRESH)
                tour.accessor->fresh +=
                    weight * (facts & CB_FACT_FIRST ? tour.accessor->fresh_chance : 1);
        }
    }
    return NULL;
}

double cb_walk_latency(const struct cb_machine *machine, uint64_t bytes)
{
    double near = (double)NEAR_WALK_REACHES * machine->tlb_entries * machine->page_size;
    double far = near < FAR_WALK_BYTES
                     ? log(CB_MAX((double)bytes, near) / near) / log(FAR_WALK_BYTES / near)
                     : 0;
    far = CB_MIN(far, 1);
    return (machine->near_walk_ns * (1 - far) + machine->far_walk_ns * far) * machine->ghz;
}

static double draw(uint64_t *state)
{
    return ldexp((double)(cb_random(state) >> 11), -53);
}

/**
 * Fresh lines get the misses, those from furthest away first. Any that are left over, as with
 * conflicts, go to lines that have just been used.
 */
static void choose_supplier(const struct cb_time_model *model, bool is_fresh, double chance,
                            struct cb_drawn_miss *miss)
{
    const struct cb_accessor *accessor = miss->accessor;
    double place = is_fresh ? chance * accessor->fresh
                            : accessor->fresh + chance * (accessor->accesses - accessor->fresh);
    miss->walks = place < accessor->served[CB_PAGE_TABLE];
    double sum = 0;
    for (unsigned i = 0; i <= model->geometry.level_count && !miss->misses; i++) {
        miss->supplier =
            i < model->geometry.level_count ? cb_memory_supplier(model) - i : CB_OTHER_CORE;
        sum += accessor->served[miss->supplier];
        bool is_far = miss->supplier && miss->supplier != CB_OTHER_CORE;
        miss->misses = place < sum && (is_fresh || !is_far || sum > SURE_EXCESS * accessor->fresh);
        if (place < sum)
            break;
    }
}

static double find_spacing(const struct cb_time_model *model,
                           const struct cb_excerpt_access *access)
{
    const struct cb_machine *machine = model->machine;
    bool writes = access->facts & (CB_FACT_DIRTIES | CB_FACT_WRITES);
    double sets = (double)model->geometry.units->sets / (access->step & -access->step ?: 1);
    if (sets > FEW_SETS)
        return 0;
    /* More sets shorten the queue, but each line still pays for its transfer from L2. */
    double in_one_set =
        (writes ? machine->same_set_write_ns : machine->same_set_read_ns) * machine->ghz;
    double transfer = CB_MIN(model->costs->loaded, in_one_set);
    return transfer + (in_one_set - transfer) / CB_MAX(sets, 1);
}

static void set_costs(const struct cb_time_model *model, const struct cb_excerpt_access *access,
                      struct cb_drawn_miss *miss)
{
    const struct cb_supply_cost *cost = &model->costs[miss->supplier];
    double write_back = access->facts & (CB_FACT_DIRTIES | CB_FACT_WRITES)
                            ? CB_MAX(cost->written - cost->read, 0)
                            : 0;
    double strided = CB_MAX(cost->strided, cost->read);
    miss->latency = cost->latency;
    bool is_dense = miss->accessor && miss->accessor->fetching == CB_FETCHED_IN_ORDER;
    miss->spacing =
        miss->accessor && access->step > 1 && !is_dense ? find_spacing(model, access) : 0;
    if (miss->is_streamed) {
        /* A prefetcher fetches the lines that a stream skips too, or follows its stride. */
        miss->occupancy =
            CB_MIN(cost->read * (is_dense ? 1 : CB_MAX(access->step, 1)), strided) + write_back;
    } else if (access->facts & CB_FACT_STREAMS && miss->supplier != CB_OTHER_CORE) {
        /* Memory still gains from the order of a stream that the prefetchers have lost. */
        miss->occupancy = CB_MIN(strided, cost->loaded) + write_back;
    } else {
        miss->occupancy = access->facts & CB_FACT_WRITES ? cost->stored : cost->loaded + write_back;
    }
    /* The bandwidth of a stream with short steps is measured with its page walks. */
    if (miss->accessor && miss->walks && !is_dense &&
        (!miss->is_streamed || access->step > SHORT_STEP))
        miss->walk = cb_walk_latency(model->machine, miss->accessor->object_bytes);
}

/** Streams by how recently they have missed. Each is named by the index of its first access. */
struct recent_streams {
    uint16_t names[MOST_STREAMS];
    size_t count;
};

/** Returns how many other streams have missed since this one did, or -1 if it is new. */
static int bring_to_front(struct recent_streams *recent, uint16_t name)
{
    size_t depth = 0;
    while (depth < recent->count && recent->names[depth] != name)
        depth++;
    bool is_new = depth == recent->count;
    recent->count += is_new && recent->count < MOST_STREAMS;
    memmove(recent->names + 1, recent->names, CB_MIN(depth, MOST_STREAMS - 1) * sizeof(name));
    *recent->names = name;
    return is_new ? -1 : (int)depth;
}

/** If too many streams come between two lines of one, the prefetchers follow only some of them. */
static void limit_streams(const struct cb_time_model *model, const struct cb_excerpt *excerpt,
                          struct cb_drawn_miss *misses)
{
    uint16_t names[CB_MOST_EXCERPT_ACCESSES];
    bool has_led[CB_MOST_EXCERPT_ACCESSES] = {0};
    struct recent_streams recent = {.count = 0};
    for (size_t i = 0; i < excerpt->accesses.count; i++) {
        const struct cb_excerpt_access *access = &excerpt->accesses.items[i];
        /* Only one access continues from a line. Any other begins a stream of its own. */
        bool goes_on = access->facts & CB_FACT_STREAMS && !has_led[i - access->previous];
        names[i] = goes_on ? names[i - access->previous] : i;
        has_led[i - access->previous] |= goes_on;
        if (!misses[i].is_streamed)
            continue;
        unsigned streams = bring_to_front(&recent, names[i]) + 1;
        if (misses[i].accessor)
            misses[i].accessor->streams = CB_MAX(misses[i].accessor->streams, streams);
        if (streams > model->machine->streams &&
            cb_hash_add(0, names[i]) % streams >= model->machine->streams)
            misses[i].is_streamed = misses[names[i]].is_streamed = false;
    }
}

void cb_draw_misses(const struct cb_time_model *model, const struct cb_timed_excerpt *timed,
                    struct cb_drawn_miss *ret)
{
    const struct cb_excerpt *excerpt = &timed->excerpt;
    uint64_t state = cb_hash_add(0, timed - model->excerpts.items);
    uint64_t longest_step = model->machine->longest_stride >> model->geometry.units->line_bits;
    for (struct tour tour = {0}; advance(timed, &tour);) {
        struct cb_drawn_miss *miss = &ret[tour.next - 1];
        unsigned facts = tour.access->facts;
        *miss = (struct cb_drawn_miss){.accessor = tour.accessor};
        if (facts & CB_FACT_BYPASSES)
            *miss = (struct cb_drawn_miss){NULL, facts & CB_FACT_FRESH, cb_memory_supplier(model),
                                           .is_streamed = true};
        if (!miss->accessor)
            continue;
        bool is_fresh = facts & CB_FACT_FRESH, streams = facts & CB_FACT_STREAMS;
        if (facts & CB_FACT_FIRST) {
            is_fresh &= draw(&state) < miss->accessor->fresh_chance;
            streams |= draw(&state) < miss->accessor->stream_chance;
        }
        choose_supplier(model, is_fresh, draw(&state), miss);
        miss->is_streamed = miss->misses && is_fresh && streams &&
                            miss->supplier != CB_OTHER_CORE && tour.access->step <= longest_step;
    }
    limit_streams(model, excerpt, ret);
    for (size_t i = 0; i < excerpt->accesses.count; i++) {
        if (ret[i].accessor && ret[i].accessor->fetching == CB_FETCHED_IN_ORDER)
            ret[i].is_streamed = ret[i].misses;
        if (ret[i].misses)
            set_costs(model, &excerpt->accesses.items[i], &ret[i]);
    }
}
