/* SPDX-License-Identifier: MIT */
#include "sim/flow/pool.h"

#include <math.h>

/** Beyond this, a group that is new gets one, and no group grows. */
#define ROOMY_POOL 512
#define MOST_GROUPS 2048

void cb_excerpt_pool_deinit(struct cb_excerpt_pool *pool)
{
    cb_map_for_each (entry, &pool->groups) {
        struct cb_excerpt_group *group = entry->value;
        for (size_t i = 0; i < group->count; i++)
            cb_excerpt_deinit(&group->excerpts[i]);
    }
    cb_map_free_values(&pool->groups);
    *pool = (struct cb_excerpt_pool){0};
}

struct cb_error *cb_offer_excerpt(struct cb_excerpt_pool *pool, uint32_t key, double weight,
                                  struct cb_excerpt **ret)
{
    *ret = NULL;
    if (pool->groups.count >= MOST_GROUPS && !cb_map_get(&pool->groups, key, 0))
        key = 0;
    struct cb_excerpt_group *group = cb_map_get(&pool->groups, key, 0);
    if (!group) {
        CB_AUTO_FREE struct cb_excerpt_group *made = calloc(1, sizeof(*made));
        CB_TRY_ALLOC(made && cb_map_put(&pool->groups, key, 0, made));
        group = CB_TAKE(made);
        group->key = key;
    }
    group->weight += weight;
    if (!group->count || (group->count < CB_EXCERPTS_OF_GROUP && pool->count < ROOMY_POOL)) {
        pool->count++;
        *ret = &group->excerpts[group->count++];
        return NULL;
    }
    /* A weighted reservoir: each place is taken with the chance of the excerpt's share. */
    double place = ldexp((double)cb_random(&pool->random_state), -64) * group->weight / weight;
    if (place < (double)group->count)
        cb_excerpt_deinit(*ret = &group->excerpts[(size_t)place]);
    return NULL;
}

struct candidate {
    double claim;
    uint32_t key;
    const struct cb_excerpt *excerpt;
};

static bool is_better(const struct candidate *a, const struct candidate *b)
{
    return a->claim > b->claim || (a->claim == b->claim && a->key < b->key);
}

size_t cb_choose_excerpts(const struct cb_excerpt_pool *pool,
                          const struct cb_excerpt *ret[CB_MOST_EXCERPTS])
{
    struct candidate best[CB_MOST_EXCERPTS + 1];
    size_t count = 0;
    cb_map_for_each (entry, &pool->groups) {
        const struct cb_excerpt_group *group = entry->value;
        for (size_t i = 0; i < group->count; i++) {
            /* Groups get excerpts in proportion to the roots of their weights. */
            struct candidate next = {sqrt(group->weight) / (2 * (double)i + 1), group->key,
                                     &group->excerpts[i]};
            size_t place = count;
            for (; place && is_better(&next, &best[place - 1]); place--)
                best[place] = best[place - 1];
            best[place] = next;
            count += count < CB_MOST_EXCERPTS;
        }
    }
    for (size_t i = 0; i < count; i++)
        ret[i] = best[i].excerpt;
    return count;
}
