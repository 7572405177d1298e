/* SPDX-License-Identifier: MIT */
/** @file The profile of one size, with keys that are the same in other runs and builds. */
#ifndef CB_ANALYZE_SCALE_INPUT_H
#define CB_ANALYZE_SCALE_INPUT_H

#include "analyze/scale/size.h"
#include "base/map.h"
#include "profile/reuse.h"

enum cb_object_measure {
    CB_OBJECT_BYTES,
    CB_OBJECT_BLOCKS,
    CB_OBJECT_ALLOCATED,
    CB_OBJECT_ACCESSES,
    /** One for each block size, by its logarithm. */
    CB_OBJECT_FIRST_USES,
    CB_OBJECT_MEASURES = CB_OBJECT_FIRST_USES + 32
};

struct cb_keyed_object {
    uint64_t key;
    uint32_t id;
    const char *name;
    struct cb_source_place place;
    /** It comes from malloc or mmap, and where its latest block lay. */
    bool is_allocated;
    uint64_t address;
    double measures[CB_OBJECT_MEASURES];
};

struct cb_scale_input {
    struct cb_size size;
    /** Owned. */
    struct cb_profile *profile;
    struct cb_reuse_tables tables;
    CB_VECTOR(struct cb_keyed_object) objects;
    struct cb_map objects_by_id, objects_by_key;
    /**
     * By the id of a scope. The loops that a compiler made of one source loop have the same key.
     */
    CB_VECTOR(uint64_t) scope_keys;
    /** By the id of a group, where its bins start, and then where the last one's end. */
    CB_VECTOR(size_t) first_bins;
    /** The smallest block size. */
    uint32_t line;
};

/** Only the size and the profile are set before. Deinitialise it even after an error. */
struct cb_error *cb_scale_input_init(struct cb_scale_input *input);
void cb_scale_input_deinit(struct cb_scale_input *input);

static inline const struct cb_keyed_object *cb_object_of_group(const struct cb_scale_input *input,
                                                               uint32_t group)
{
    return cb_map_get(&input->objects_by_id, input->tables.groups.items[group].object, 0);
}

/** Accepts null. */
/** Fails unless both have the same block sizes, and are of one program. */
struct cb_error *cb_check_same_kind(const struct cb_scale_input *smaller,
                                    const struct cb_scale_input *larger);

#endif
