/* SPDX-License-Identifier: MIT */
#include "base/hash.h"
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

/** Checks order and links, and that each level lists the leaves of the one below. */
static void check_leaves(const struct cb_block_tree *tree)
{
    size_t count = 0, listed = 0;
    uint64_t low = 0, end = 0;
    for (uint32_t number = 0, previous = 0; tree->leaves.count; listed++) {
        const struct cb_block_leaf *leaf = &tree->leaves.items[number];
        assert_int_equal(leaf->low, low);
        if (number) {
            assert_true(leaf->count > 0 && leaf->previous == previous);
            assert_int_equal(cb_block_tree_next(tree->directory, low)->id, number);
        }
        for (const struct cb_block *block = leaf->blocks; block < leaf->blocks + leaf->count;
             block++) {
            assert_in_range(block->start, CB_MAX(low, end), leaf->high);
            end = block->start + block->size;
        }
        count += leaf->count;
        low = leaf->high + 1;
        previous = number;
        if (!(number = leaf->next))
            break;
    }
    assert_int_equal(low, 0);
    assert_int_equal(count, tree->count);
    if (tree->directory) {
        assert_int_equal(tree->directory->count, listed);
        check_leaves(tree->directory);
    }
}

static void check_tree(const struct cb_block_tree *tree, const struct model *model)
{
    check_leaves(tree);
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

TEST(tree_agrees_with_the_model)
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

TEST(a_deep_tree_grows_is_copied_and_empties)
{
    enum {
        CELLS = 20011,
        CELL = 32
    };
    static uint32_t ids[CELLS];
    struct cb_block_tree tree = {0};
    /* CELLS is prime, so each stride comes to every cell: upwards, downwards or scattered. */
    const uint64_t strides[] = {1, CELLS - 1, CELLS - 1, 7919, 7919, 1, 101, 4001};
    for (uint32_t step = 0; step < CELLS * CB_ARRAY_SIZE(strides); step++) {
        uint64_t cell = step * strides[step / CELLS] % CELLS;
        struct cb_block block = {cell * CELL, CELL, step + 1, 0}, removed = {0};
        struct cb_extent extent = {0, UINT64_MAX};
        const struct cb_block *found = cb_block_tree_find(&tree, block.start + 5, &extent);
        assert_int_equal(found ? found->id : 0, ids[cell]);
        assert_int_equal(cb_block_tree_remove(&tree, block.start, &removed), ids[cell] != 0);
        assert_int_equal(removed.id, ids[cell]);
        if ((ids[cell] = ids[cell] ? 0 : block.id))
            assert_true(cb_block_tree_insert(&tree, &block, NULL, NULL));
        if (step % 9001 == 0) {
            struct cb_block_tree original = tree;
            assert_true(cb_block_tree_copy(&original, &tree));
            cb_block_tree_deinit(&original);
        }
        if (step % 500 == 0)
            check_leaves(&tree);
    }
    assert_int_equal(tree.count, 0);
    assert_non_null(tree.directory->directory->directory);
    cb_block_tree_deinit(&tree);
}

static uint32_t id_at(const struct cb_object_map *map, uint64_t address)
{
    struct cb_map_hit hit = cb_object_map_find(map, address);
    return hit.block ? hit.block->id : 0;
}

TEST(a_child_starts_as_its_parent_and_then_differs)
{
    struct cb_object_map *parent = cb_object_map_create(NULL, NULL);
    assert_true(cb_object_map_add_block(parent, (struct cb_block){100, 10, 1, 0}));
    struct cb_object_map *child = cb_object_map_share(parent);
    struct cb_block freed;
    assert_true(cb_object_map_unshare(&parent));
    assert_true(cb_block_tree_remove(&parent->layers[CB_LAYER_HEAP], 100, &freed));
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
        cmocka_unit_test(tree_agrees_with_the_model),
        cmocka_unit_test(a_deep_tree_grows_is_copied_and_empties),
        cmocka_unit_test(a_child_starts_as_its_parent_and_then_differs),
        cmocka_unit_test(upper_layers_hide_lower_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
