/* SPDX-License-Identifier: MIT */
/* The latency, overlap, bandwidth and usable size of each cache. Memory is the level after them. */
#include <math.h>

#include "machine/probes/sets.h"

/*
 * A tour visits every line of a working set. It stays in one group of pages at a time, which the
 * TLB holds, so it needs no huge pages to be almost free of walks. It makes several passes over the
 * groups, each for other lines, so that fetching a line's neighbours gains nothing.
 */
#define GROUP_SIZE ((size_t)1 << 20)
#define PASSES 4
#define SPACING (PASSES * CB_PROBE_LINE)
#define TIMED_LOADS 16384
#define MOST_WARMING_LOADS 100000

/** Prefetchers of neighbouring lines gain nothing at this stride, and it reaches every set. */
#define STRIDE ((size_t)5 * CB_PROBE_LINE)
/** A cache's slow trials are those that lost lines, which its usable size accounts for. */
#define UNDISTURBED 0.1

#define COLUMN_ROWS 96

#define STREAMS 3
#define STREAMED_BYTES ((size_t)6 << 20)
/** The hardware's own size stands for an inner level unless less than this share is usable. */
#define CLEARLY_SMALLER 0.6
/** With fewer pages in a way, the nearest prime would change the size too much. */
#define FEWEST_SPREAD_PAGES 28

enum direction {
    READ,
    WRITE,
    DIRECTIONS
};

struct tour {
    char *start;
    const uint32_t *offsets;
    size_t group_size, groups, step;
};

static size_t listed_size(const struct cb_bench *bench, unsigned level)
{
    const struct cb_shape *shape = &bench->caches.units[level];
    return cb_shape_lines(shape) << shape->line_bits;
}

/** Too large for the level before, and small enough to stay in this one among busy neighbours. */
static size_t working_set(const struct cb_bench *bench, unsigned level)
{
    if (level == bench->caches.level_count)
        return bench->memory.size;
    size_t size = listed_size(bench, level) / 4;
    if (level)
        size = CB_MIN(2 * listed_size(bench, level - 1),
                      (listed_size(bench, level - 1) + listed_size(bench, level)) / 2);
    return CB_MAX(CB_MIN(size, bench->memory.size / 4), 16 * SPACING);
}

/** Goes on by whole groups, and returns the number of loads. */
static size_t continue_tour(struct tour *tour, size_t least_loads, enum cb_probe_access order)
{
    size_t loads = 0, count = tour->group_size / SPACING;
    for (; loads < least_loads; loads += count, tour->step++) {
        size_t group = tour->step % tour->groups, pass = tour->step / tour->groups % PASSES;
        cb_access_offsets(tour->start + group * tour->group_size + pass * CB_PROBE_LINE,
                          tour->offsets, count, order);
    }
    return loads;
}

static double time_tour(struct cb_bench *bench, unsigned level, size_t size,
                        enum cb_probe_access order)
{
    bool is_memory = level == bench->caches.level_count;
    if (is_memory)
        size = TIMED_LOADS * SPACING;
    struct tour tour = {.start = cb_take_cold_memory(&bench->memory, size),
                        .offsets = bench->memory.offsets,
                        .groups = (size + GROUP_SIZE - 1) / GROUP_SIZE};
    tour.group_size = cb_align_down(size / tour.groups, SPACING);
    cb_shuffle_offsets(&bench->memory, tour.group_size / SPACING, SPACING, &bench->random);
    if (!is_memory) {
        /* A cache may keep only the lines that are used twice. Then neighbours evict at the pace
         * of the timed loads. */
        size_t lines = size / CB_PROBE_LINE;
        continue_tour(&tour, CB_MAX(2 * lines, MOST_WARMING_LOADS), CB_INDEPENDENT_LOADS);
        continue_tour(&tour, CB_MIN(lines, MOST_WARMING_LOADS), order);
    }
    double start = cb_thread_ns();
    size_t loads = continue_tour(&tour, TIMED_LOADS, order);
    return (cb_thread_ns() - start) / (double)loads;
}

static double time_chase(struct cb_bench *bench, unsigned level, size_t size)
{
    return time_tour(bench, level, size, CB_DEPENDENT_LOADS);
}

static double time_gather(struct cb_bench *bench, unsigned level, size_t size)
{
    return time_tour(bench, level, size, CB_INDEPENDENT_LOADS);
}

static double time_scatter(struct cb_bench *bench, unsigned level, size_t size)
{
    return time_tour(bench, level, size, CB_INDEPENDENT_STORES);
}

/** Each pass over a cache's working set starts a line further on. */
static double time_strided(struct cb_bench *bench, unsigned level, size_t size)
{
    bool is_memory = level == bench->caches.level_count;
    size = is_memory ? TIMED_LOADS * STRIDE : size;
    const char *memory = cb_take_cold_memory(&bench->memory, size);
    const int round = STRIDE / CB_PROBE_LINE;
    size_t loads = 0;
    double start = 0;
    for (int pass = is_memory ? 0 : -2 * round; pass <= 0 || (!is_memory && pass < round); pass++) {
        if (pass == 0) {
            loads = 0;
            start = cb_thread_ns();
        }
        size_t first = (size_t)((pass + 2 * round) % round) * CB_PROBE_LINE;
        for (size_t at = first; at < size; at += STRIDE, loads++)
            (void)*(const volatile uint64_t *)(memory + at);
    }
    return (cb_thread_ns() - start) / (double)loads;
}

/** Walks down a column whose lines are all in one set of the first level, and fit in the second. */
static double time_one_set(struct cb_bench *bench, unsigned direction, size_t rows)
{
    const struct cb_shape *first = bench->caches.units;
    size_t pitch = CB_MIN((size_t)first->sets << first->line_bits, bench->memory.size / rows);
    char *memory = cb_take_cold_memory(&bench->memory, rows * pitch);
    size_t passes = TIMED_LOADS / rows + 1;
    double start = 0;
    for (size_t pass = 0; pass <= passes; pass++) {
        start = pass == 1 ? cb_thread_ns() : start;
        for (size_t row = 0; row < rows; row++) {
            volatile uint64_t *word = (uint64_t *)(memory + row * pitch) + 1;
            uint64_t value = *word;
            if (direction == WRITE)
                *word = value + 1;
        }
    }
    return (cb_thread_ns() - start) / (double)(passes * rows);
}

/** Has two accesses to a line, as a loop with 256-bit vectors does. */
static void sweep(char *start, size_t stream_size, enum direction direction)
{
    typedef uint64_t words __attribute__((vector_size(16), may_alias));
    for (char *line = start; line < start + stream_size; line += CB_PROBE_LINE) {
#pragma GCC unroll 8
        for (size_t i = 0; i < 2 * (size_t)STREAMS; i++) {
            volatile words *half = (words *)(line + i / 2 * stream_size + i % 2 * 32);
            words value = *half;
            if (direction == WRITE)
                *half = value + (words){0, 1};
        }
    }
}

/** Returns the time of a byte. The variant is the level times DIRECTIONS, plus the direction. */
static __attribute__((flatten)) double time_streams(struct cb_bench *bench, unsigned variant,
                                                    size_t size)
{
    bool is_memory = variant / DIRECTIONS == bench->caches.level_count;
    /* Written lines cost their way back only once they push each other out of the caches. */
    if (is_memory)
        size = CB_MIN(size / 4, 2 * listed_size(bench, bench->caches.level_count - 1));
    /* The streams start in different sets. */
    size_t stream_size = cb_align_down(size / STREAMS, 4096) + 21 * CB_PROBE_LINE;
    size = STREAMS * stream_size;
    char *memory = cb_take_cold_memory(&bench->memory, size);
    int timed = is_memory ? 1 : (int)(STREAMED_BYTES / size) + 1,
        warming = is_memory ? 0 : timed + 1;
    double start = 0;
    for (int i = -warming; i < timed; i++) {
        if (i == 0)
            start = cb_thread_ns();
        if (variant % DIRECTIONS == WRITE)
            sweep(memory, stream_size, WRITE);
        else
            sweep(memory, stream_size, READ);
    }
    return (cb_thread_ns() - start) / (double)(timed * size);
}

static void plan(struct cb_bench *bench)
{
    for (unsigned direction = 0; direction < DIRECTIONS; direction++)
        cb_add_probe(bench, CB_LONG_TRIAL, time_one_set, direction, COLUMN_ROWS);
    for (unsigned level = 0; level <= bench->caches.level_count; level++) {
        size_t size = working_set(bench, level);
        cb_add_probe(bench, CB_LONG_TRIAL, time_chase, level, size);
        if (level) {
            cb_add_probe(bench, CB_LONG_TRIAL, time_gather, level, size);
            cb_add_probe(bench, CB_LONG_TRIAL, time_scatter, level, size);
            cb_add_probe(bench, CB_LONG_TRIAL, time_strided, level, size);
            for (unsigned direction = 0; direction < DIRECTIONS; direction++)
                cb_add_probe(bench, CB_LONG_TRIAL, time_streams, level * DIRECTIONS + direction,
                             size);
        }
        if (level == bench->caches.level_count)
            break;
        for (size_t most = CB_MIN(listed_size(bench, level), bench->memory.size / 2);
             size < most;) {
            size = CB_MIN(size / 3 * 4, most);
            cb_add_probe(bench, CB_LONG_TRIAL, time_chase, level, size);
            if (level && level + 1 == bench->caches.level_count)
                cb_add_probe(bench, CB_LONG_TRIAL, time_gather, level, size);
        }
    }
}

/** Takes away whole ways, and halves the sets so that more than half of the ways remain. */
static void shrink(struct cb_shape *shape, double size)
{
    double lines = size / (double)(1u << shape->line_bits);
    while (shape->sets > 1 && 2 * lines / shape->sets <= shape->ways)
        shape->sets /= 2;
    shape->ways = (uint32_t)fmax(round(lines / shape->sets), 1);
}

static bool is_prime(uint32_t number)
{
    for (uint32_t divisor = 2; divisor * divisor <= number; divisor++) {
        if (number % divisor == 0)
            return false;
    }
    return true;
}

/**
 * The simulator indexes by virtual address, where steps of a power of two collide. With a prime
 * number of pages in a way, pages spread over the sets as physical ones do.
 */
static void spread_pages(struct cb_shape *shape, size_t page_size)
{
    uint32_t page_lines = (uint32_t)(page_size >> shape->line_bits);
    uint32_t pages = shape->sets / page_lines, distance = 0;
    if (pages < FEWEST_SPREAD_PAGES)
        return;
    while (!is_prime(pages - distance) && !is_prime(pages + distance))
        distance++;
    shape->sets = (is_prime(pages - distance) ? pages - distance : pages + distance) * page_lines;
}

/** The size at which a load of @p trial takes halfway to @p next_ns, or 0 if it never does. */
static double find_end(const struct cb_bench *bench, cb_trial *trial, unsigned level,
                       double next_ns)
{
    bool is_last = level + 1 == bench->caches.level_count;
    struct cb_probe_curve curve =
        cb_read_curve(bench, trial, level, is_last ? CB_MEDIAN : CB_LOWER_QUARTILE);
    double halfway = (cb_probe_ns(bench, trial, level, UNDISTURBED) + next_ns) / 2;
    double size = cb_curve_crossing(&curve, halfway);
    return size == 0 && curve.ns[curve.count - 1] > halfway ? curve.x[0] : size;
}

static void find_usable_sizes(const struct cb_bench *bench, struct cb_machine *machine)
{
    struct cb_geometry usable = bench->caches;
    if (strcmp(usable.origin, "this host") != 0)
        cb_add_source(machine, "The listed caches are: %s.", usable.origin);
    for (unsigned level = 0; level < usable.level_count; level++) {
        bool is_last = level + 1 == usable.level_count;
        const struct cb_level_cost *next = &machine->levels[level];
        double size = find_end(bench, time_chase, level, next->latency_ns);
        size_t listed = listed_size(bench, level);
        /* A thread keeps more of a shared cache the sooner it comes back to each line. The pace of
         * a program lies between a chase's and a gather's. */
        if (level && is_last)
            size =
                sqrt(size * (find_end(bench, time_gather, level, next->latency_ns / next->overlap)
                                 ?: (double)CB_MIN(listed, bench->memory.size / 2)));
        if (size > 0 && (is_last || size < CLEARLY_SMALLER * (double)listed)) {
            shrink(&usable.units[level], size);
            cb_add_source(machine,
                          "%s is listed with %zu KB, of which one thread could use %.0f KB.",
                          usable.units[level].name, listed >> 10, size / 1024);
        } else if (is_last && 4 * listed > bench->memory.size) {
            cb_add_source(
                machine,
                "%s is large beside the memory used, so its size is as listed, and memory "
                "may seem faster than it is.",
                usable.units[level].name);
        }
    }
    spread_pages(&usable.units[usable.level_count - 1], bench->memory.page_size);
    cb_format_geometry(&usable, machine->cache);
}

static void conclude(const struct cb_bench *bench, struct cb_machine *machine)
{
    machine->level_count = bench->caches.level_count;
    for (unsigned level = 1; level <= machine->level_count; level++) {
        double quantile = level == machine->level_count ? CB_MEDIAN : UNDISTURBED;
        double latency = cb_probe_ns(bench, time_chase, level, quantile);
        machine->levels[level - 1] = (struct cb_level_cost){
            .latency_ns = latency,
            .overlap = latency / cb_probe_ns(bench, time_gather, level, quantile),
            .store_overlap = latency / cb_probe_ns(bench, time_scatter, level, quantile),
            .stride_overlap = latency / cb_probe_ns(bench, time_strided, level, quantile),
            .read_bandwidth =
                1 / cb_probe_ns(bench, time_streams, level * DIRECTIONS + READ, quantile),
            .write_bandwidth =
                1 / cb_probe_ns(bench, time_streams, level * DIRECTIONS + WRITE, quantile),
        };
    }
    machine->same_set_read_ns = cb_probe_ns(bench, time_one_set, READ, CB_LOWER_QUARTILE);
    machine->same_set_write_ns = cb_probe_ns(bench, time_one_set, WRITE, CB_LOWER_QUARTILE);
    find_usable_sizes(bench, machine);
}

const struct cb_probe_set cb_level_probes = {plan, conclude};
