/* SPDX-License-Identifier: MIT */
/** @file The figures of a description's file and their ranges, for reading and for writing. */
#ifndef CB_MACHINE_KEYS_H
#define CB_MACHINE_KEYS_H

#include "machine/description.h"

#define CB_MACHINE_FORMAT 1
/** The key in "levels" that follows those of the caches. */
#define CB_MEMORY_LEVEL "memory"

/** A table of them ends with a null name. */
struct cb_machine_key {
    const char *name;
    size_t offset;
    /** Whether the member is an unsigned, and not a double. */
    bool is_whole;
    double least, most;
};

/** Of a cb_machine, a cb_class_cost, and a cb_level_cost. */
extern const struct cb_machine_key cb_machine_keys[], cb_class_keys[], cb_level_keys[];
/** Of a cb_execution_unit and a cb_unit_use. In the file, the unit's name is the key. */
extern const struct cb_machine_key cb_unit_count_key, cb_unit_cycles_key;

double cb_get_figure(const struct cb_machine_key *key, const void *owner);
void cb_set_figure(const struct cb_machine_key *key, void *owner, double value);

/** The key of `levels[level]` in a machine with these caches. */
const char *cb_level_key(const struct cb_geometry *geometry, unsigned level);

#endif
