/* SPDX-License-Identifier: MIT */
#include "analyze/density.h"

#include <math.h>

/** A block that is only a few lines long says little about which sets they fall in. */
#define FEWEST_LINES_PER_PAGE 16

static int compare_means(const void *left, const void *right)
{
    return CB_COMPARE(((const struct cb_bin *)left)->mean, ((const struct cb_bin *)right)->mean);
}

/**
 * Once a stretch of the run has touched c blocks, an access adds another if it misses in a cache of
 * c blocks. So the next block takes as many accesses as there are for each such miss.
 */
static struct cb_error *find_growth(const struct cb_reuse_tables *tables, uint64_t block,
                                    cb_growth *ret)
{
    CB_AUTO_FREE CB_VECTOR(struct cb_bin) reuses = {0};
    double all = 0, first_uses = 0;
    cb_vector_for_each (bin, &tables->bins) {
        if (bin->block != block || !bin->distances.count)
            continue;
        all += (double)bin->distances.count;
        if (bin->distances.least == CB_COLD)
            first_uses += (double)bin->distances.count;
        else
            CB_TRY_ALLOC(cb_vector_push(&reuses, bin->distances));
    }
    cb_vector_sort(&reuses, compare_means);
    /* The whole run touches a block for each first use. */
    CB_TRY_ALLOC(cb_vector_push(&reuses, (struct cb_bin){.mean = first_uses - 1}));
    struct cb_growth_point point = {0};
    CB_TRY_ALLOC(cb_vector_push(ret, point));
    double misses = all;
    cb_vector_for_each (bin, &reuses) {
        if (bin->mean + 1 > point.blocks && misses >= 1) {
            point.accesses += (bin->mean + 1 - point.blocks) * all / misses;
            point.blocks = bin->mean + 1;
            CB_TRY_ALLOC(cb_vector_push(ret, point));
        }
        misses -= (double)bin->count;
    }
    return NULL;
}

struct cb_error *cb_density_init(const struct cb_reuse_tables *tables, uint64_t line,
                                 struct cb_density *ret)
{
    uint64_t page = UINT64_MAX;
    cb_vector_for_each (bin, &tables->bins) {
        if (bin->block >= FEWEST_LINES_PER_PAGE * line)
            page = CB_MIN(page, (uint64_t)bin->block);
    }
    if (page == UINT64_MAX)
        return NULL;
    ret->lines_per_page = cb_ratio(page, line);
    CB_TRY(find_growth(tables, line, &ret->lines));
    return find_growth(tables, page, &ret->pages);
}

void cb_density_deinit(struct cb_density *density)
{
    cb_vector_deinit(&density->lines);
    cb_vector_deinit(&density->pages);
}

static double coordinate(struct cb_growth_point point, bool blocks)
{
    return blocks ? point.blocks : point.accesses;
}

/** The point of the curve that has so many blocks, or else accesses. Beyond its end, the end. */
static struct cb_growth_point look_up(const cb_growth *growth, double value, bool is_blocks)
{
    size_t low = 0, high = growth->count - 1;
    if (value >= coordinate(growth->items[high], is_blocks))
        return growth->items[high];
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(coordinate(growth->items[middle], is_blocks) <= value ? &low : &high) = middle;
    }
    struct cb_growth_point from = growth->items[low], to = growth->items[high];
    double part = (value - coordinate(from, is_blocks)) /
                  (coordinate(to, is_blocks) - coordinate(from, is_blocks));
    return (struct cb_growth_point){from.blocks + part * (to.blocks - from.blocks),
                                    from.accesses + part * (to.accesses - from.accesses)};
}

double cb_density_at(const struct cb_density *density, double distance)
{
    if (density->lines.count < 2 || density->pages.count < 2)
        return 0;
    double accesses = look_up(&density->lines, distance + 1, true).accesses;
    double pages = look_up(&density->pages, accesses, false).blocks;
    return fmin(1, (distance + 1) / (pages * density->lines_per_page));
}
