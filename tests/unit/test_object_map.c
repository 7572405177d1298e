/* SPDX-License-Identifier: MIT */
#include "symbolize/object_map.h"
#include "tests/unit/unit.h"

#define SPACE 2048

/** The naive model: for every address, the id of the block there and where that block starts. */
struct model {
    uint32_t ids[SPACE];
    uint64_t starts[SPACE];
    uint64_t bytes_removed;
};

static void count_removed(void *context, const struct cb_block *block)
{
    *(uint64_t *)context += block->size;
}

static void model_remove(struct model *model, uint64_t start)
{
    for (uint64_t at = start; at < SPACE && model->ids[at] && model->starts[at] == start; at++) {
        model->ids[at] = 0;
        model->bytes_removed++;
    }
}

static void model_insert(struct model *model, const struct cb_block *block)
{
    for (uint64_t at = block->start; at < block->start + block->size; at++) {
        if (model->ids[at])
            model_remove(model, model->starts[at]);
    }
    for (uint64_t at = block->start; at < block->start + block->size; at++) {
        model->ids[at] = block->id;
        model->starts[at] = block->start;
    }
}

static void model_carve(struct model *model, struct cb_extent extent)
{
    for (uint64_t at = extent.start; at < extent.end; at++) {
        model->bytes_removed += model->ids[at] != 0;
        model->ids[at] = 0;
    }
    for (uint64_t at = extent.end; at < SPACE && model->ids[at] && model->starts[at] < extent.end;)
        model->starts[at++] = extent.end;
}

/** Checks order, links and colours below @p node, and returns its black height. */
static unsigned check_subtree(const struct cb_block_tree *tree, uint32_t node, uint32_t parent,
                              struct cb_extent bounds, size_t *count)
{
    if (!node)
        return 1;
    const struct cb_block_node *at = &tree->nodes.items[node];
    uint64_t start = at->block.start, end = start + at->block.size;
    assert_int_equal(at->parent, parent);
    assert_false(at->red && (!parent || tree->nodes.items[parent].red));
    assert_true(start >= bounds.start && end <= bounds.end);
    ++*count;
    unsigned left =
        check_subtree(tree, at->children[0], node, (struct cb_extent){bounds.start, start}, count);
    unsigned right =
        check_subtree(tree, at->children[1], node, (struct cb_extent){end, bounds.end}, count);
    assert_int_equal(left, right);
    return left + !at->red;
}

static void check_tree(const struct cb_block_tree *tree, const struct model *model)
{
    size_t count = 0;
    check_subtree(tree, tree->root, 0, (struct cb_extent){0, SPACE}, &count);
    assert_int_equal(count, tree->count);
    uint64_t bytes = 0;
    cb_block_tree_visit(tree, count_removed, &bytes);
    for (uint64_t at = 0; at < SPACE;) {
        struct cb_extent extent = {0, SPACE};
        const struct cb_block *block = cb_block_tree_find(tree, at, &extent);
        assert_int_equal(extent.start, at);
        assert_true(extent.end > at);
        for (; at < extent.end; at++) {
            assert_int_equal(block ? block->id : 0, model->ids[at]);
            if (block)
                assert_int_equal(block->start, model->starts[at]);
            bytes -= block != NULL;
        }
    }
    assert_int_equal(bytes, 0);
}

TEST(tree_agrees_with_the_model_and_stays_balanced)
{
    for (uint64_t round = 1; round <= 12; round++) {
        uint64_t seed = round, bytes_removed = 0;
        struct model model = {0};
        struct cb_block_tree tree = {0};
        for (uint32_t step = 1; step <= 2000; step++) {
            uint64_t size = 1 + cb_random_below(&seed, round * 3);
            struct cb_block block = {cb_random_below(&seed, SPACE - size), size, step, 0};
            uint64_t choice = cb_random_below(&seed, 10);
            if (choice < 5) {
                model_insert(&model, &block);
                assert_true(cb_block_tree_insert(&tree, &block, count_removed, &bytes_removed));
            } else if (choice < 9) {
                bool present = model.ids[block.start];
                uint64_t start = present ? model.starts[block.start] : block.start;
                assert_int_equal(cb_block_tree_remove(&tree, start, &block), present);
                bytes_removed += present ? block.size : 0;
                model_remove(&model, start);
            } else {
                struct cb_extent extent = {block.start, block.start + size};
                model_carve(&model, extent);
                assert_true(cb_block_tree_carve(&tree, extent, count_removed, &bytes_removed));
            }
            assert_int_equal(bytes_removed, model.bytes_removed);
            if (step % 5 == 0)
                check_tree(&tree, &model);
        }
        cb_block_tree_deinit(&tree);
    }
}

/* Hints begin at a size that the model above does not reach. The tree's own search is the judge. */
TEST(hints_do_not_change_a_large_tree)
{
    const struct cb_extent space = {0, 400000};
    uint64_t seed = 3;
    struct cb_block_tree tree = {0};
    for (uint32_t step = 1; step <= 200000; step++) {
        struct cb_block block = {cb_random_below(&seed, space.end - 64),
                                 1 + cb_random_below(&seed, 64), step, 0};
        struct cb_extent extent = space;
        const struct cb_block *there = cb_block_tree_find(&tree, block.start, &extent);
        if (step % 3) {
            assert_true(cb_block_tree_insert(&tree, &block, NULL, NULL));
        } else {
            struct cb_block wanted = there ? *there : block;
            assert_int_equal(cb_block_tree_remove(&tree, wanted.start, &block), there != NULL);
            assert_int_equal(block.id, wanted.id);
            assert_false(cb_block_tree_remove(&tree, wanted.start, &block));
        }
        size_t count = 0;
        if (step % 1000 == 0) {
            check_subtree(&tree, tree.root, 0, space, &count);
            assert_int_equal(count, tree.count);
        }
    }
    assert_non_null(tree.hints);
    cb_block_tree_deinit(&tree);
}

static uint32_t id_at(struct cb_object_map *map, uint64_t address)
{
    assert_true(cb_object_map_settle(map));
    struct cb_map_hit hit = cb_object_map_find(map, address);
    return hit.block ? hit.block->id : 0;
}

TEST(nursery_does_not_change_answers)
{
    enum {
        CELLS = 20000,
        CELL = 32
    };
    static uint32_t ids[CELLS];
    uint64_t seed = 7;
    struct cb_object_map *map = cb_object_map_create(NULL, NULL);
    for (uint32_t step = 1; step < 400000; step++) {
        uint64_t cell = cb_random_below(&seed, CELLS);
        struct cb_block block = {cell * CELL, CELL, step, 0};
        if (step % 9001 == 0)
            assert_int_equal(id_at(map, cell * CELL + 5), ids[cell]);
        struct cb_block removed;
        assert_int_equal(cb_object_map_remove_block(map, block.start, &removed), ids[cell] != 0);
        if (ids[cell])
            assert_int_equal(removed.id, ids[cell]);
        else
            assert_true(cb_object_map_add_block(map, block));
        ids[cell] = ids[cell] ? 0 : step;
    }
    cb_object_map_destroy(map);
}

TEST(short_lived_blocks_never_reach_the_tree)
{
    struct cb_object_map *map = cb_object_map_create(NULL, NULL);
    struct cb_block block = {4096, 64, 1, 0};
    assert_true(cb_object_map_add_block(map, block));
    assert_true(cb_object_map_remove_block(map, 4096, &block));
    assert_int_equal(id_at(map, 4096), 0);
    assert_int_equal(map->layers[CB_LAYER_HEAP].nodes.count, 0);
    cb_object_map_destroy(map);
}

TEST(a_child_starts_as_its_parent_and_then_differs)
{
    struct cb_object_map *parent = cb_object_map_create(NULL, NULL);
    assert_true(cb_object_map_add_block(parent, (struct cb_block){100, 10, 1, 0}));
    struct cb_object_map *child = cb_object_map_share(parent);
    struct cb_block freed;
    assert_true(cb_object_map_unshare(&parent));
    assert_true(cb_object_map_remove_block(parent, 100, &freed));
    assert_int_equal(id_at(parent, 105), 0);
    assert_int_equal(id_at(child, 105), 1);
    cb_object_map_destroy(parent);
    cb_object_map_destroy(child);
}

TEST(upper_layers_hide_lower_ones)
{
    struct cb_object_map *map = cb_object_map_create(NULL, NULL);
    struct cb_block pool = {1000, 1000, 1, 0};
    assert_true(cb_block_tree_insert(&map->layers[CB_LAYER_REGIONS], &pool, NULL, NULL));
    assert_true(cb_object_map_add_block(map, (struct cb_block){1200, 100, 2, 0}));
    assert_true(cb_object_map_add_block(map, (struct cb_block){1500, 0, 3, 0}));
    assert_int_equal(id_at(map, 1250), 2);
    assert_int_equal(id_at(map, 1500), 1);
    struct cb_map_hit hit = cb_object_map_find(map, 1100);
    assert_int_equal(hit.layer, CB_LAYER_REGIONS);
    assert_int_equal(hit.extent.start, 1000);
    assert_int_equal(hit.extent.end, 1200);
    cb_object_map_destroy(map);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tree_agrees_with_the_model_and_stays_balanced),
        cmocka_unit_test(hints_do_not_change_a_large_tree),
        cmocka_unit_test(nursery_does_not_change_answers),
        cmocka_unit_test(short_lived_blocks_never_reach_the_tree),
        cmocka_unit_test(a_child_starts_as_its_parent_and_then_differs),
        cmocka_unit_test(upper_layers_hide_lower_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
