/* SPDX-License-Identifier: MIT */
#include "collect/results/calls.h"

/* Stacks that are new beyond either bound count as cut short. */
#define MOST_CALLS (1 << 15)
#define MOST_WEIGHTS (1 << 16)

void cb_call_tree_deinit(struct cb_call_tree *tree)
{
    cb_vector_deinit(&tree->calls);
    cb_map_deinit(&tree->ids);
    cb_map_deinit(&tree->weights);
}

/** The first row is CB_CALLERS_UNSEEN. False if memory ran out. */
static bool start(struct cb_call_tree *tree)
{
    return tree->calls.count || cb_vector_push(&tree->calls, (struct cb_profile_call){0});
}

struct cb_error *cb_call_tree_descend(struct cb_call_tree *tree, uint32_t location, bool late,
                                      uint32_t *call)
{
    uint64_t key = (uint64_t)location << 1 | late;
    uintptr_t id = (uintptr_t)cb_map_get(&tree->ids, *call, key);
    if (!id && tree->ids.count == MOST_CALLS)
        id = CB_CALLERS_UNSEEN;
    if (!id) {
        CB_TRY_ALLOC(start(tree));
        for (id = *call; id && tree->calls.items[id - 1].location != location + 1;)
            id = tree->calls.items[id - 1].parent;
        CB_TRY_ALLOC(id || cb_vector_push(&tree->calls,
                                          (struct cb_profile_call){*call, location + 1, late}));
        id = id ?: tree->calls.count;
        CB_TRY_ALLOC(cb_map_put(&tree->ids, *call, key, (void *)id));
    }
    *call = id;
    return NULL;
}

struct cb_error *cb_call_tree_add(struct cb_call_tree *tree, struct cb_stack_weight seen)
{
    uint64_t point = (uint64_t)seen.object << 32 | seen.location;
    if (tree->weights.count >= MOST_WEIGHTS && !cb_map_get(&tree->weights, point, seen.call))
        seen.call = CB_CALLERS_UNSEEN;
    uintptr_t sum = (uintptr_t)cb_map_get(&tree->weights, point, seen.call) + seen.weight;
    CB_TRY_ALLOC(start(tree) &&
                 (!sum || cb_map_put(&tree->weights, point, seen.call, (void *)sum)));
    return NULL;
}
