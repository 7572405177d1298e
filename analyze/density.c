/* SPDX-License-Identifier: MIT */
#include "analyze/density.h"

#include <math.h>

/** A block that is only a few lines long says little about which sets they fall in. */
#define FEWEST_LINES_PER_PAGE 16

/** On average, so many accesses in a row touch so many blocks. */
struct point {
    double blocks, accesses;
};

struct growth {
    /** Those of one block size, by their means. */
    CB_VECTOR(const struct cb_reuse_bin *) bins;
    CB_VECTOR(struct point) points;
};

static void growth_deinit(struct growth *growth)
{
    cb_vector_deinit(&growth->bins);
    cb_vector_deinit(&growth->points);
}

static int compare_means(const void *left, const void *right)
{
    const struct cb_reuse_bin *a = *(void *const *)left, *b = *(void *const *)right;
    return CB_COMPARE(a->distances.mean, b->distances.mean);
}

static struct cb_error *list_bins(const struct cb_reuse_tables *tables, uint64_t block,
                                  struct growth *growth)
{
    cb_vector_for_each (bin, &tables->bins)
        CB_TRY_ALLOC(bin->block != block || cb_vector_push(&growth->bins, bin));
    cb_vector_sort(&growth->bins, compare_means);
    return NULL;
}

/** Goes on from the last point, if each block takes so many accesses. */
static bool grow(struct growth *growth, double blocks, double accesses_each)
{
    struct point last = growth->points.items[growth->points.count - 1];
    struct point next = {blocks, last.accesses + (blocks - last.blocks) * accesses_each};
    return blocks <= last.blocks || cb_vector_push(&growth->points, next);
}

/**
 * Once a stretch of the run has touched c blocks, an access adds another if it misses in a cache of
 * c blocks. So the next block takes as many accesses as there are for each such miss.
 */
static struct cb_error *find_growth(struct growth *growth, const bool *active_groups)
{
    double all = 0, first_uses = 0;
    cb_vector_for_each (bin, &growth->bins) {
        double count = active_groups[(*bin)->group] ? (double)(*bin)->distances.count : 0;
        all += count;
        first_uses += (*bin)->distances.least == CB_COLD ? count : 0;
    }
    growth->points.count = 0;
    CB_TRY_ALLOC(cb_vector_push(&growth->points, (struct point){0}));
    double misses = all;
    cb_vector_for_each (bin, &growth->bins) {
        const struct cb_bin *reuses = &(*bin)->distances;
        if (!active_groups[(*bin)->group] || reuses->least == CB_COLD || !reuses->count)
            continue;
        CB_TRY_ALLOC(grow(growth, reuses->mean + 1, all / fmax(1, misses)));
        misses -= (double)reuses->count;
    }
    CB_TRY_ALLOC(grow(growth, first_uses, all / fmax(1, first_uses)));
    return NULL;
}

static double coordinate(struct point point, bool blocks)
{
    return blocks ? point.blocks : point.accesses;
}

/** The point of the curve that has so many blocks, or else accesses. Beyond its end, the end. */
static struct point look_up(const struct growth *growth, double value, bool is_blocks)
{
    size_t low = 0, high = growth->points.count - 1;
    if (value >= coordinate(growth->points.items[high], is_blocks))
        return growth->points.items[high];
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(coordinate(growth->points.items[middle], is_blocks) <= value ? &low : &high) = middle;
    }
    struct point from = growth->points.items[low], to = growth->points.items[high];
    double part = (value - coordinate(from, is_blocks)) /
                  (coordinate(to, is_blocks) - coordinate(from, is_blocks));
    return (struct point){from.blocks + part * (to.blocks - from.blocks),
                          from.accesses + part * (to.accesses - from.accesses)};
}

/**
 * What lies between two uses is touched inside their carrier: by its own code, and by callees,
 * which show by having reuses that it carries too. For an unknown carrier, all groups count.
 */
static void mark_active(const struct cb_reuse_tables *tables, uint32_t carrier, bool *inside,
                        bool *groups_ret)
{
    for (size_t id = 0; id < tables->scopes.count; id++)
        inside[id] = id == carrier || (id && inside[tables->scopes.items[id].parent]);
    for (size_t id = 0; id < tables->groups.count; id++)
        groups_ret[id] = inside[tables->groups.items[id].scope];
    cb_vector_for_each (bin, &tables->bins)
        groups_ret[bin->group] |= inside[bin->carrier];
}

static uint64_t find_page(const struct cb_reuse_tables *tables, uint64_t line)
{
    uint64_t page = 0;
    cb_vector_for_each (bin, &tables->bins) {
        if (bin->block >= FEWEST_LINES_PER_PAGE * line && (!page || bin->block < page))
            page = bin->block;
    }
    return page;
}

struct cb_error *cb_find_densities(const struct cb_reuse_tables *tables, uint64_t line, double *ret)
{
    uint64_t page = find_page(tables, line);
    if (!page)
        return NULL;
    CB_CLEANUP(growth_deinit) struct growth lines = {0}, pages = {0};
    CB_TRY(list_bins(tables, line, &lines));
    CB_TRY(list_bins(tables, page, &pages));
    CB_AUTO_FREE bool *carries = calloc(tables->scopes.count, sizeof(bool));
    CB_AUTO_FREE bool *inside = calloc(tables->scopes.count, sizeof(bool));
    CB_AUTO_FREE bool *active = calloc(tables->groups.count, sizeof(bool));
    CB_TRY_ALLOC(carries && inside && active);
    cb_vector_for_each (bin, &lines.bins)
        carries[(*bin)->carrier] = true;
    for (uint32_t carrier = 0; carrier < tables->scopes.count; carrier++) {
        if (!carries[carrier])
            continue;
        mark_active(tables, carrier, inside, active);
        CB_TRY(find_growth(&lines, active));
        CB_TRY(find_growth(&pages, active));
        cb_vector_for_each (bin, &lines.bins) {
            if ((*bin)->carrier != carrier)
                continue;
            double touched = (*bin)->distances.mean + 1;
            double accesses = look_up(&lines, touched, true).accesses;
            double room = look_up(&pages, accesses, false).blocks * cb_ratio(page, line);
            ret[*bin - tables->bins.items] = room > 0 ? fmin(1, touched / room) : 0;
        }
    }
    return NULL;
}

struct cb_error *cb_find_bin_misses(const struct cb_reuse_tables *tables,
                                    struct cb_cache_shape cache, bool by_density, double **ret)
{
    double *values = *ret = calloc(tables->bins.count + 1, sizeof(*values));
    CB_TRY_ALLOC(values);
    if (by_density && cache.sets > 1)
        CB_TRY(cb_find_densities(tables, cache.block, values));
    for (size_t i = 0; i < tables->bins.count; i++) {
        const struct cb_reuse_bin *bin = &tables->bins.items[i];
        if (bin->block == cache.block)
            values[i] = cb_dense_bin_misses(bin->distances, cache, values[i]);
    }
    return NULL;
}
