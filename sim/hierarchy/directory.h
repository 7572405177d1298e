/* SPDX-License-Identifier: MIT */
/**
 * @file Which cores may have lines of a page, so that a write need not be shown to every core.
 *
 * It errs only by naming too many: pages share entries, and nothing is ever forgotten.
 */
#ifndef CB_SIM_HIERARCHY_DIRECTORY_H
#define CB_SIM_HIERARCHY_DIRECTORY_H

#include "base/batch.h"
#include "base/hash.h"
#include "base/request.h"
#include "base/util.h"

/** No line is longer than a page. */
#define CB_DIRECTORY_PAGE_BITS 12
#define CB_DIRECTORY_ENTRY_BITS 14
#define CB_DIRECTORY_SEATS CB_MAX_TRACED_THREADS

/** A zeroed one is empty. */
struct cb_directory {
    struct cb_core *seats[CB_DIRECTORY_SEATS];
    /** How many groups of 64 seats have been used. */
    size_t groups;
    /** For each group, and by a hash of a page: a bit for each seat. */
    uint64_t entries[CB_DIRECTORY_SEATS / 64][1 << CB_DIRECTORY_ENTRY_BITS];
};

static inline size_t cb_directory_entry(uint64_t address)
{
    return cb_hash_slot(address >> CB_DIRECTORY_PAGE_BITS, CB_DIRECTORY_ENTRY_BITS);
}

/** Returns the core's place in `seats`, or null if all are taken. */
static inline struct cb_core **cb_directory_seat(struct cb_directory *directory,
                                                 struct cb_core *core)
{
    for (size_t seat = 0; seat < CB_DIRECTORY_SEATS; seat++) {
        if (!directory->seats[seat]) {
            directory->groups = CB_MAX(directory->groups, seat / 64 + 1);
            directory->seats[seat] = core;
            return &directory->seats[seat];
        }
    }
    return NULL;
}

/** Call for each access that misses, since only those bring lines in. */
static inline void cb_directory_note(struct cb_directory *directory, size_t seat,
                                     const struct cb_access *access)
{
    uint64_t *entries = directory->entries[seat / 64], bit = 1ULL << seat % 64;
    entries[cb_directory_entry(access->address)] |= bit;
    entries[cb_directory_entry(cb_access_last(access))] |= bit;
}

#endif
