/* SPDX-License-Identifier: MIT */
#include "sim/flow/facts.h"

#include "base/map.h"

/** A stream may skip lines, up to a step of this many. Any longer step must repeat exactly. */
#define LONGEST_LOOSE_STEP 2
/** No store waits in the core for longer than this many accesses. */
#define FURTHEST_STORE 512
#define WORD_BITS 3

struct line {
    /** Its first and its latest access. */
    size_t first, latest;
    /** How many lines of a stream have led to it. */
    unsigned lead;
};

/** An instruction's latest access, and the step that led there. */
struct stepper {
    size_t latest;
    int64_t step;
    bool has_run;
};

struct finder {
    const struct cb_access *accesses;
    struct cb_excerpt_access *found;
    unsigned line_bits;
    struct cb_arena arena;
    /** By number, and by point. `stores` has one more than the index of each word's latest. */
    struct cb_map lines, steppers, stores;
};

static void finder_deinit(struct finder *finder)
{
    cb_arena_deinit(&finder->arena);
    cb_map_deinit(&finder->lines);
    cb_map_deinit(&finder->steppers);
    cb_map_deinit(&finder->stores);
}

static void continue_stream(struct finder *finder, size_t index, size_t previous, uint64_t lines)
{
    struct cb_excerpt_access *found = &finder->found[index];
    found->facts |= CB_FACT_STREAMS;
    found->previous = index - previous;
    found->step = CB_MIN(lines, UINT16_MAX);
}

/** For a fresh line: a stream comes from the nearest line that has been touched. */
static void follow_neighbour(struct finder *finder, size_t index, uint64_t number,
                             struct line *line)
{
    for (unsigned step = 1; step <= LONGEST_LOOSE_STEP; step++) {
        const struct line *neighbour = cb_map_get(&finder->lines, number - step, 0)
                                           ?: cb_map_get(&finder->lines, number + step, 0);
        if (!neighbour)
            continue;
        line->lead = neighbour->lead + 1;
        if (neighbour->lead || finder->found[index].facts & CB_FACT_ORDERLY)
            continue_stream(finder, index, neighbour->first, step);
        return;
    }
}

static struct cb_error *follow_line(struct finder *finder, size_t index)
{
    const struct cb_access *access = &finder->accesses[index];
    struct cb_excerpt_access *found = &finder->found[index];
    struct stepper *stepper = cb_map_obtain(&finder->steppers, cb_access_point(access->info), 0,
                                            &finder->arena, sizeof(*stepper));
    CB_TRY_ALLOC(stepper);
    int64_t step = (int64_t)(access->address - finder->accesses[stepper->latest].address);
    uint64_t lines = (step < 0 ? -(uint64_t)step : (uint64_t)step) >> finder->line_bits;
    bool repeats = stepper->has_run && step == stepper->step;
    if (!stepper->has_run)
        found->facts |= CB_FACT_FIRST;
    else if (repeats || lines <= LONGEST_LOOSE_STEP)
        found->facts |= CB_FACT_ORDERLY;

    /* An access that straddles two lines is mostly on its way from the first to the second. */
    uint64_t number = (step < 0 ? access->address : cb_access_last(access)) >> finder->line_bits;
    struct line *line = cb_map_get(&finder->lines, number, 0);
    if (line) {
        found->previous = index - line->latest;
        found->step = repeats ? CB_MIN(lines, UINT16_MAX) : 0;
    } else {
        CB_TRY_ALLOC(line =
                         cb_map_obtain(&finder->lines, number, 0, &finder->arena, sizeof(*line)));
        line->first = line->latest = index;
        found->facts |= CB_FACT_FRESH;
        follow_neighbour(finder, index, number, line);
        if (repeats && !(found->facts & CB_FACT_STREAMS))
            continue_stream(finder, index, stepper->latest, CB_MAX(lines, 1));
    }
    if (access->info & CB_ACCESS_WRITES) {
        finder->found[line->first].facts |= CB_FACT_DIRTIES;
        finder->found[line->latest].facts |= CB_FACT_DIRTIES;
    }
    line->latest = index;
    *stepper = (struct stepper){index, stepper->has_run ? step : 0, true};
    return NULL;
}

static void find_store(struct finder *finder, size_t index)
{
    const struct cb_access *load = &finder->accesses[index];
    size_t latest = 0;
    for (uint64_t word = load->address >> WORD_BITS; word <= cb_access_last(load) >> WORD_BITS;
         word++) {
        size_t number = (uintptr_t)cb_map_get(&finder->stores, word, 0);
        const struct cb_access *store = &finder->accesses[number ? number - 1 : 0];
        if (number > latest && store->address <= cb_access_last(load) &&
            load->address <= cb_access_last(store))
            latest = number;
    }
    if (!latest || index + 1 - latest > FURTHEST_STORE)
        return;
    const struct cb_access *store = &finder->accesses[latest - 1];
    finder->found[index].store = index + 1 - latest;
    if (load->address < store->address || cb_access_last(load) > cb_access_last(store))
        finder->found[index].facts |= CB_FACT_STRADDLES;
}

static struct cb_error *note_store(struct finder *finder, size_t index)
{
    const struct cb_access *store = &finder->accesses[index];
    finder->found[index].facts |= CB_FACT_WRITES;
    for (uint64_t word = store->address >> WORD_BITS; word <= cb_access_last(store) >> WORD_BITS;
         word++)
        CB_TRY_ALLOC(cb_map_put(&finder->stores, word, 0, (void *)(index + 1)));
    return NULL;
}

struct cb_error *cb_find_access_facts(const struct cb_access *accesses, unsigned line_bits,
                                      struct cb_excerpt *excerpt)
{
    CB_CLEANUP(finder_deinit)
    struct finder finder = {accesses, excerpt->accesses.items, .line_bits = line_bits};
    for (size_t i = 0; i < excerpt->accesses.count; i++) {
        CB_TRY(follow_line(&finder, i));
        if (accesses[i].info & CB_ACCESS_READS)
            find_store(&finder, i);
        if (accesses[i].info & CB_ACCESS_WRITES)
            CB_TRY(note_store(&finder, i));
    }
    return NULL;
}
