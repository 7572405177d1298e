/* SPDX-License-Identifier: MIT */
#include "tracer/latencies.h"

#include <emmintrin.h>
#include <math.h>
#include <sys/mman.h>

#include "base/hash.h"
#include "collect/preload/protocol.h"
#include "tracer/x86_64/runtime/burst_protocol.h"

#define PAGE 4096
#define PAGES 64
#define ROUNDS 6
#define READINGS (PAGES * ROUNDS)
/** Readings beyond this many medians have met an interrupt, or a line that a neighbour evicted. */
#define STRAY_FACTOR 2
/** Two means count as different if they are this many standard errors and nanoseconds apart. */
#define LEAST_ERRORS 4
#define LEAST_NS 2
/** A tenth, and as much again for the error of a difference of a few ticks. */
#define MOST_PAST_L2 0.2
#define LARGEST_TRIED_SIZE (256 << 20)

enum place {
    IN_L1,
    IN_L2,
    IN_L3,
    IN_MEMORY,
    OUT_OF_TLB,
    PLACES
};

struct estimate {
    double mean, error, most;
};

struct bench {
    /** The lines that are timed lie in the first PAGES pages, and the rest evicts them. */
    char *memory;
    size_t size;
    const struct cb_host_cache *caches;
    uint64_t scratch, random_state;
    uint32_t loads[PLACES][READINGS], translations[PLACES][READINGS];
};

static void sweep(const char *start, size_t size)
{
    for (size_t offset = 0; offset < size; offset += CB_BURST_LINE)
        (void)*(const volatile char *)(start + offset);
}

/** One in each page, in an order that no prefetcher follows. */
static const char *line_of(const struct bench *bench, size_t index, size_t round)
{
    size_t page = index * 37 % PAGES;
    return bench->memory + page * PAGE +
           cb_hash_add(page, round) % (PAGE / CB_BURST_LINE) * CB_BURST_LINE;
}

static void put_lines(struct bench *bench, enum place place, size_t round)
{
    for (size_t i = 0; i < PAGES; i++) {
        sweep(line_of(bench, i, round), 1);
        if (place == IN_MEMORY)
            _mm_clflush(line_of(bench, i, round));
    }
    const char *others = bench->memory + (size_t)PAGES * PAGE;
    /* A cache may keep its old lines against a stream that passes only once. */
    for (int pass = 0; pass < 3 && (place == IN_L2 || place == IN_L3); pass++)
        sweep(others, 2 * bench->caches[place - IN_L2].size);
    if (place == OUT_OF_TLB) {
        mprotect(bench->memory, (size_t)PAGES * PAGE, PROT_READ);
        mprotect(bench->memory, (size_t)PAGES * PAGE, PROT_READ | PROT_WRITE);
    }
}

static struct cb_access_times time_load(struct bench *bench, const char *address)
{
    /* The counter may step coarsely. Starting at random keeps the mean true. */
    for (uint64_t wait = cb_random_below(&bench->random_state, 64); wait; wait--)
        __asm__ volatile("");
    return cb_time_load((uintptr_t)address, (uintptr_t)address ^ CB_OTHER_HALF_OF_PAGE,
                        &bench->scratch);
}

static int compare_readings(const void *left, const void *right)
{
    return CB_COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static struct estimate estimate(uint32_t *readings)
{
    qsort(readings, READINGS, sizeof(*readings), compare_readings);
    size_t count = READINGS;
    /* With a very coarse counter the median is 0, and the other readings are no strays. */
    uint64_t median = readings[READINGS / 2];
    while (median && readings[count - 1] > STRAY_FACTOR * median)
        count--;
    /* Capping the slowest tenth, and not dropping it, leaves a coarse counter's upper step in. */
    const size_t uncapped = count * 9 / 10;
    double sum = 0, squares = 0, most = readings[uncapped];
    for (size_t i = 0; i < count; i++) {
        double reading = fmin(readings[i], most);
        sum += reading;
        squares += reading * reading;
    }
    double kept = (double)count, mean = sum / kept;
    return (struct estimate){mean, sqrt(fmax(squares / kept - mean * mean, 0) / kept), most};
}

static bool differ(const struct cb_latencies *latencies, struct estimate near, struct estimate far)
{
    return far.mean - near.mean >
           fmax(LEAST_ERRORS * hypot(near.error, far.error), LEAST_NS * latencies->ticks_per_ns);
}

/** The least difference between two readings that are not about the same. */
static double find_step(const struct bench *bench)
{
    uint32_t step = UINT32_MAX;
    for (const uint32_t *reading = bench->loads[IN_MEMORY] + 1;
         reading < bench->loads[IN_MEMORY] + READINGS; reading++)
        step = *reading - reading[-1] > 1 ? CB_MIN(step, *reading - reading[-1]) : step;
    return step == UINT32_MAX ? 1 : step;
}

static void conclude(struct bench *bench, struct cb_latencies *ret)
{
    struct estimate loads[PLACES];
    for (int place = 0; place < PLACES; place++)
        loads[place] = estimate(bench->loads[place]);
    struct estimate translation = estimate(bench->translations[IN_L1]),
                    walk = estimate(bench->translations[OUT_OF_TLB]);
    ret->hit = loads[IN_L1].mean;
    ret->translation = translation.mean;
    ret->from_l2 = fmax(loads[IN_L2].mean - ret->hit, 0);
    ret->from_l3 = fmax(loads[IN_L3].mean - ret->hit, ret->from_l2 + 1);
    ret->from_memory = loads[IN_MEMORY].mean - ret->hit;
    ret->walk = walk.mean - translation.mean;
    ret->jitter =
        fmax(find_step(bench), loads[IN_L1].most - ret->hit) + LEAST_NS * ret->ticks_per_ns;
    ret->tells_l2 = differ(ret, loads[IN_L2], loads[IN_L3]);
    ret->tells_l3 = ret->caches[2].size && differ(ret, loads[IN_L3], loads[IN_MEMORY]);
    ret->tells_tlb = differ(ret, translation, walk) && ret->walk > ret->jitter;
}

static void describe_caches(struct cb_host_cache ret[CB_TIMED_LEVELS])
{
    static const struct cb_host_cache usual[] = {
        {32 << 10, .ways = 8}, {1 << 20, .ways = 16}, {32 << 20, .ways = 16}};
    struct cb_host_cache caches[CB_MAX_CACHE_LEVELS] = {0};
    size_t count = cb_read_host_caches(CB_HOST_CACHE_FOLDER, caches);
    for (size_t i = 0; i < CB_TIMED_LEVELS; i++) {
        uint64_t way = (uint64_t)caches[i].ways * CB_BURST_LINE;
        bool is_sound = way && caches[i].size >= way;
        ret[i] = is_sound || (count == 2 && i == 2) ? caches[i] : usual[i];
        ret[i].size -= is_sound ? ret[i].size % way : 0;
        ret[i].line_size = CB_BURST_LINE;
    }
}

static char *map_filled(size_t size)
{
    char *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

struct cb_error *cb_measure_latencies(struct cb_latencies *ret)
{
    uint64_t start_ns = cb_clock_nanoseconds(), start = cb_fenced_cycles();
    describe_caches(ret->caches);
    struct bench bench = {.size = (size_t)PAGES * PAGE + 2 * ret->caches[1].size, ret->caches};
    CB_TRY_ALLOC(bench.memory = map_filled(bench.size));
    for (size_t round = 0; round < ROUNDS; round++) {
        for (enum place place = 0; place < PLACES; place++) {
            put_lines(&bench, place, round);
            for (size_t i = 0; i < PAGES; i++) {
                if (place == IN_L1)
                    sweep(line_of(&bench, i, round), 1);
                struct cb_access_times times = time_load(&bench, line_of(&bench, i, round));
                bench.translations[place][round * PAGES + i] = times.translated - times.start;
                bench.loads[place][round * PAGES + i] = times.end - times.translated;
            }
        }
    }
    munmap(bench.memory, bench.size);
    ret->ticks_per_ns =
        (double)(cb_fenced_cycles() - start) / (double)(cb_clock_nanoseconds() - start_ns);
    conclude(&bench, ret);
    return NULL;
}

/** Gives the shares of the loads that miss L2 and L3. */
static void read_at_random(struct bench *bench, const struct cb_latencies *latencies, size_t size,
                           double *past_l2_ret, double *past_l3_ret)
{
    enum {
        LOADS = 4000
    };
    for (int pass = 0; pass < 3; pass++)
        sweep(bench->memory, size);
    *past_l2_ret = *past_l3_ret = 0;
    for (int i = 0; i < LOADS; i++) {
        struct cb_access_times times =
            time_load(bench, bench->memory + cb_random_below(&bench->random_state, size));
        double excess = (double)(times.end - times.translated) - latencies->hit;
        *past_l2_ret += cb_l2_miss_score(latencies, excess) / LOADS;
        *past_l3_ret += cb_is_from_memory(latencies, excess) / (double)LOADS;
    }
}

struct cb_error *cb_measure_usable_sizes(const struct cb_latencies *latencies,
                                         uint64_t ret[CB_TIMED_LEVELS])
{
    const struct cb_host_cache *caches = latencies->caches;
    struct bench bench = {.size =
                              CB_MIN(CB_MAX(caches[1].size, caches[2].size), LARGEST_TRIED_SIZE)};
    CB_TRY_ALLOC(bench.memory = map_filled(bench.size));
    ret[0] = ret[1] = ret[2] = 0;
    /* Sizes grow by a half and by a third in turn. */
    for (size_t size = 64 << 10, step = 0; size <= bench.size;
         size += size / (step++ % 2 ? 3 : 2)) {
        double past_l2, past_l3;
        read_at_random(&bench, latencies, size, &past_l2, &past_l3);
        if (latencies->tells_l2 && past_l2 <= MOST_PAST_L2 && size <= caches[1].size)
            ret[1] = size;
        if (latencies->tells_l3 && past_l3 <= 0.1)
            ret[2] = size;
        if (past_l3 > 0.5)
            break;
    }
    munmap(bench.memory, bench.size);
    return NULL;
}
