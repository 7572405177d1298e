/* SPDX-License-Identifier: MIT */
#include "analyze/time/pipeline.h"

#include <math.h>

#include "analyze/time/calendar.h"
#include "analyze/time/wrong_paths.h"

/** The calendars of misses and page walks have periods of this many cycles. */
#define MEMORY_PERIOD 8
/** A software prefetch, with the load of its index and the making of its address. */
#define PREFETCH_SLOTS 3
#define LONG_LOOP_ROUNDS 4
/** Simulated threads run in turns of many accesses, so a few sharing misses show contention. */
#define CONTENDED_SHARE 0.01
/** More than any window holds, and a power of two. */
#define RING (2 * CB_MAX_WINDOW)

/** What later accesses need to know of one. */
struct done_access {
    /** When its line is in the first level; and for a store, when it has its data. */
    double arrival, data;
    /** When a store would have its data on a wrong path, and when it has reached the cache. */
    double early_data, drained;
    bool is_local;
};

/** Times are in cycles. They go on from one excerpt to the next, so no calendar needs clearing. */
struct cb_pipeline {
    const struct cb_time_model *model;
    const struct cb_machine *machine;
    /** The least time from one taken branch to the next. */
    double taken_cycles;
    /** When the latest instruction entered the window, and when it left. */
    double entered, left;
    /** When the next taken branch may enter; when loads may start; and the latest time of all. */
    double next_taken, barrier, horizon;
    double registers[CB_REGISTERS];

    /** The instructions in the window, each with the number of slots up to it. */
    struct {
        double slots, left;
    } window[RING];
    size_t oldest, newest;
    double slots;
    /** A heap of the times at which the waiting instructions start. */
    double waiting[RING];
    size_t waiting_count;
    /** When each store has reached the cache. */
    double drained[RING];
    size_t store_count;

    struct cb_wrong_paths wrong_paths;
    const struct cb_excerpt_access *accesses;
    struct cb_drawn_miss *misses;
    struct done_access done[CB_MOST_EXCERPT_ACCESSES];
    double step_ends[CB_MOST_EXCERPT_STEPS];
    struct cb_calendar memory, walkers, units[];
};

struct cb_pipeline *cb_pipeline_create(const struct cb_time_model *model)
{
    struct cb_pipeline *pipeline =
        calloc(1, sizeof(*pipeline) + model->machine->unit_count * sizeof(struct cb_calendar));
    if (!pipeline)
        return NULL;
    pipeline->model = model;
    pipeline->machine = model->machine;
    return pipeline;
}

void cb_pipeline_destroy(struct cb_pipeline *pipeline)
{
    free(pipeline);
}

CB_FAST_PATH double later(double a, double b)
{
    return a > b ? a : b;
}

static double when_ready(const struct cb_pipeline *p, uint64_t registers)
{
    double ready = p->entered;
    for (; registers; registers &= registers - 1)
        ready = later(ready, p->registers[__builtin_ctzll(registers)]);
    return ready;
}

/** Returns when it starts. */
static double book_class(struct cb_pipeline *p, enum cb_instruction_class class, double ready,
                         double passes)
{
    const struct cb_unit_use *uses = p->machine->classes[class].uses;
    for (const struct cb_unit_use *use = uses; use < uses + CB_MAX_CLASS_USES && use->cycles > 0;
         use++)
        ready = cb_book(&p->units[use->unit], ready,
                        passes * use->cycles / p->machine->units[use->unit].count);
    return ready;
}

static double book_memory(struct cb_calendar *calendar, double ready, double cycles)
{
    return MEMORY_PERIOD * cb_book(calendar, ready / MEMORY_PERIOD, cycles / MEMORY_PERIOD);
}

static void drop_first_waiting(struct cb_pipeline *p)
{
    double last = p->waiting[--p->waiting_count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < p->waiting_count; at = child) {
        child += p->waiting[child + 1] < p->waiting[child];
        if (p->waiting[child] >= last)
            break;
        p->waiting[at] = p->waiting[child];
    }
    p->waiting[at] = last;
}

static void add_waiting(struct cb_pipeline *p, double start)
{
    if (start <= p->entered + 1)
        return;
    size_t at = p->waiting_count++;
    for (; at && p->waiting[(at - 1) / 2] > start; at = (at - 1) / 2)
        p->waiting[at] = p->waiting[(at - 1) / 2];
    p->waiting[at] = start;
}

/** Waits for room in the window, and among the waiting instructions and the stores. */
static void enter(struct cb_pipeline *p, const struct cb_timed_instruction *instruction)
{
    const struct cb_machine *machine = p->machine;
    const struct cb_generic_instruction *generic = &instruction->generic;
    double slots = cb_slots_of(machine, generic);
    if (p->misses && instruction->accessor && instruction->accessor->fetching == CB_PREFETCHED)
        slots += PREFETCH_SLOTS;
    p->entered += slots / machine->width;
    p->slots += slots;
    while (p->oldest < p->newest &&
           (p->slots - p->window[p->oldest % RING].slots >= machine->window ||
            p->newest - p->oldest == RING))
        p->entered = later(p->entered, p->window[p->oldest++ % RING].left);
    if (p->waiting_count >= CB_MIN(machine->waiting, RING)) {
        p->entered = later(p->entered, *p->waiting);
        drop_first_waiting(p);
    }
    if (generic->stores && p->store_count >= machine->stores)
        p->entered = later(p->entered, p->drained[(p->store_count - machine->stores) % RING]);
}

/** Returns when the line of an access is there. A wrong path may have asked for it @p early. */
static double fetch_line(struct cb_pipeline *p, size_t index, double start, double early)
{
    unsigned previous = p->accesses[index].previous;
    double before = previous ? p->done[index - previous].arrival : 0;
    struct cb_drawn_miss *miss = p->misses ? &p->misses[index] : NULL;
    if (!miss || !miss->misses)
        return p->accesses[index].facts & CB_FACT_FRESH ? 0 : before;
    bool is_prefetched = miss->accessor && miss->accessor->fetching == CB_PREFETCHED;
    double asked = CB_MIN(start, early);
    if (miss->is_streamed || is_prefetched)
        asked = later(start - miss->latency - miss->walk, 0);
    if (miss->walk > 0)
        asked = book_memory(&p->walkers, asked, miss->walk / p->machine->walk_overlap) + miss->walk;
    asked = book_memory(&p->memory, asked, miss->occupancy);
    double arrival =
        miss->is_streamed ? later(asked + miss->occupancy, before) : asked + miss->latency;
    if (miss->accessor && miss->spacing > 0)
        arrival = miss->accessor->arrival = later(arrival, miss->accessor->arrival + miss->spacing);
    p->horizon = later(p->horizon, later(arrival, asked + miss->occupancy + miss->latency));
    if (!miss->is_streamed && !is_prefetched) {
        miss->from = start;
        miss->until = later(arrival, start);
    }
    return arrival;
}

/** Returns when a load that starts at @p start has the data of a store that is still under way. */
static double forward(const struct cb_pipeline *p, const struct cb_generic_instruction *generic,
                      size_t index, double start)
{
    const struct cb_machine *machine = p->machine;
    const struct cb_excerpt_access *access = &p->accesses[index];
    const struct done_access *store = &p->done[index - access->store];
    double latency = machine->classes[cb_load_class(generic)].latency;
    double delay =
        cb_forwarding_delay(machine, generic, store->is_local, access->facts & CB_FACT_STRADDLES);
    if (access->facts & CB_FACT_STRADDLES)
        start = later(start, store->drained);
    /* A core that forwards faster than it loads does so by renaming, which needs no address. */
    bool is_renamed = delay < latency && store->data > p->entered - latency;
    return later(is_renamed ? p->entered : start + latency, store->data + delay);
}

/** When an instruction has each thing that it loads, and its lines. */
struct loaded {
    double start, values, lines;
    /** When it would have the values on a wrong path. */
    double early_values;
};

static struct loaded load(struct cb_pipeline *p, const struct cb_timed_instruction *instruction,
                          size_t first, size_t end)
{
    const struct cb_generic_instruction *generic = &instruction->generic;
    double ready = later(when_ready(p, generic->addressing), p->barrier);
    double latency = p->machine->classes[cb_load_class(generic)].latency;
    double address = p->misses ? cb_early_ready(&p->wrong_paths, generic->addressing) : 0;
    double early = p->misses && generic->loads
                       ? cb_early_start(&p->wrong_paths, p->slots, later(address, p->barrier))
                       : INFINITY;
    struct loaded loaded = {ready, .early_values = address + latency};
    /* A tracer may leave out an access that has no effect. */
    for (size_t i = first; i < end || (i == first && generic->loads); i++) {
        if (generic->loads)
            loaded.start =
                book_class(p, cb_load_class(generic), ready, cb_passes_of(p->machine, generic));
        double value = loaded.start + latency;
        if (i < end) {
            double arrival = fetch_line(p, i, loaded.start, early);
            p->done[i] = (struct done_access){.arrival = arrival};
            loaded.lines = later(loaded.lines, arrival);
            bool is_forwarded = p->accesses[i].store && !instruction->ignores_stores &&
                                !(p->misses && p->misses[i].misses);
            loaded.early_values =
                later(loaded.early_values,
                      is_forwarded ? p->done[i - p->accesses[i].store].early_data : arrival);
            value = is_forwarded ? forward(p, generic, i, loaded.start) : later(value, arrival);
        }
        loaded.values = later(loaded.values, value);
    }
    /* Nothing waits for a store's line, or for that of a software prefetch. */
    if (!generic->loads || (generic->class == CB_CLASS_LOAD && !generic->writes)) {
        loaded.values = loaded.start;
        for (size_t i = first; p->misses && i < end; i++)
            p->misses[i].from = p->misses[i].until = 0;
    }
    return loaded;
}

/** Returns when the instruction is done. */
static double store(struct cb_pipeline *p, const struct cb_generic_instruction *generic,
                    size_t first, size_t end, double data, struct loaded loaded)
{
    double start = later(data, loaded.start);
    for (size_t i = first; i < end; i++) {
        if (!(p->accesses[i].facts & CB_FACT_WRITES))
            continue;
        p->done[i].data = data;
        p->done[i].is_local = generic->is_local && !generic->vector_bits;
        start = book_class(p, cb_store_class(generic), start, cb_passes_of(p->machine, generic));
    }
    double before = p->store_count ? p->drained[(p->store_count - 1) % RING] : 0;
    double drained = later(later(before, loaded.lines), later(start, p->left));
    p->drained[p->store_count++ % RING] = drained;
    for (size_t i = first; i < end; i++)
        p->done[i].drained = drained;
    return start + 1;
}

static bool is_contended(const struct cb_accessor *accessor)
{
    return accessor && accessor->served[CB_OTHER_CORE] > CONTENDED_SHARE * accessor->accesses;
}

/** Its accesses are those from @p first up to @p end. Returns when it has its result. */
static double run_instruction(struct cb_pipeline *p, const struct cb_timed_instruction *instruction,
                              size_t first, size_t end)
{
    const struct cb_machine *machine = p->machine;
    const struct cb_generic_instruction *generic = &instruction->generic;
    enter(p, instruction);
    bool serialises = generic->class == CB_CLASS_ATOMIC || generic->class == CB_CLASS_SYSTEM_CALL;
    if (serialises)
        p->barrier = later(p->left, p->store_count ? p->drained[(p->store_count - 1) % RING] : 0);
    struct loaded loaded = {0};
    if (generic->loads || generic->stores)
        loaded = load(p, instruction, first, end);
    double ready = later(when_ready(p, generic->reads), generic->loads ? loaded.values : 0);
    double start = cb_computes(generic) || generic->stores ? ready : loaded.start, result = ready;
    if (serialises)
        ready = later(p->barrier, loaded.lines);
    if (cb_computes(generic)) {
        double passes = generic->class == CB_CLASS_LANE ? (double)CB_MAX(end - first, 1)
                                                        : cb_passes_of(machine, generic);
        start = book_class(p, generic->class, ready, passes);
        result = start + machine->classes[generic->class].latency;
    }
    /* Only one core at a time holds a line, so another thread's atomic comes between two of ours.
     */
    if (p->misses && generic->class == CB_CLASS_ATOMIC && is_contended(instruction->accessor))
        result += machine->classes[CB_CLASS_ATOMIC].latency;
    if (serialises)
        p->barrier = result;
    for (uint64_t registers = generic->writes; registers; registers &= registers - 1)
        p->registers[__builtin_ctzll(registers)] = result;
    if (p->misses) {
        double early = cb_run_early(&p->wrong_paths, machine, generic,
                                    generic->loads ? loaded.early_values : 0, result);
        for (size_t i = first; i < end; i++)
            p->done[i].early_data = early;
    }
    /* A renamed move waits nowhere. */
    if (result > start || generic->loads || generic->stores)
        add_waiting(p, start);
    double done = generic->stores ? store(p, generic, first, end, result, loaded) : result;
    p->left = later(p->left + cb_slots_of(machine, generic) / machine->width,
                    later(done, p->entered + 1));
    p->window[p->newest % RING].slots = p->slots;
    p->window[p->newest++ % RING].left = p->left;
    return result;
}

/** The front end follows taken branches in order, so they need no calendar. */
static void take_branch(struct cb_pipeline *p)
{
    p->entered = later(p->entered, p->next_taken);
    p->next_taken = p->entered + p->taken_cycles;
}

static void empty(struct cb_pipeline *p)
{
    double lead = p->model->costs[cb_memory_supplier(p->model)].latency +
                  cb_walk_latency(p->machine, UINT64_MAX);
    double now = later(p->horizon, p->left) + lead;
    p->entered = p->left = ceil(now / MEMORY_PERIOD + 1) * MEMORY_PERIOD;
    p->oldest = p->newest = p->waiting_count = p->store_count = 0;
    cb_forget_wrong_paths(&p->wrong_paths);
    struct cb_unit_work work = {0};
    const char *unit;
    cb_add_class_work(p->machine, CB_CLASS_TAKEN, 1, &work);
    p->taken_cycles = cb_resource_bound(p->machine, &work, &unit);
}

/** The wrong path then stays in the loop, and never joins the right one. */
static bool ends_long_loop(const struct cb_timed_block *block, const struct cb_timed_block *next)
{
    return block->region != next->region &&
           block->row.executions > LONG_LOOP_ROUNDS * next->row.executions;
}

const double *cb_schedule_excerpt(struct cb_pipeline *p, const struct cb_timed_excerpt *timed,
                                  struct cb_scenario scenario)
{
    empty(p);
    p->accesses = timed->excerpt.accesses.items;
    p->misses = scenario.misses;
    size_t next = 0;
    for (size_t i = 0; i < timed->excerpt.steps.count; i++) {
        const struct cb_excerpt_step *step = &timed->excerpt.steps.items[i];
        const struct cb_timed_block *block = timed->blocks[i];
        size_t end = next + step->access_count;
        double result = 0;
        p->wrong_paths.differs &= cb_is_conditional(block);
        for (size_t position = 0; position < block->row.instructions; position++) {
            size_t first = next;
            while (next < end && p->accesses[next].position == position)
                p->done[next++] = (struct done_access){0};
            result = run_instruction(p, &block->instructions[position], first, next);
        }
        if (step->is_taken)
            take_branch(p);
        if (step->is_mispredicted && scenario.mispredicts) {
            if (i + 1 < timed->excerpt.steps.count && !ends_long_loop(block, timed->blocks[i + 1]))
                cb_add_wrong_path(&p->wrong_paths, p->machine, p->slots, p->entered, result);
            p->entered = later(p->entered, result + p->machine->misprediction);
        }
        p->step_ends[i] = p->left;
    }
    return p->step_ends;
}
