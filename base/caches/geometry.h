/* SPDX-License-Identifier: MIT */
/** @file What caches to simulate. docs/commands/sim.md gives the syntax. */
#ifndef CB_BASE_CACHES_GEOMETRY_H
#define CB_BASE_CACHES_GEOMETRY_H

#include "base/caches/host_caches.h"
#include "base/error.h"

/** Levels, and then the TLB. */
#define CB_MAX_UNITS (CB_MAX_CACHE_LEVELS + 1)
#define CB_UNIT_NAME_SIZE 16
#define CB_GEOMETRY_TEXT_SIZE 320
#define CB_HOST_ORIGIN "this host"

enum cb_policy {
    CB_LRU,
    CB_PLRU,
    CB_FIFO,
    CB_RANDOM,
    CB_POLICIES
};

/** A cache level, or the TLB, whose lines are pages. */
struct cb_shape {
    char name[CB_UNIT_NAME_SIZE];
    uint32_t sets, ways;
    /** log2 of the line size. */
    unsigned line_bits;
    enum cb_policy policy;
    /** Passes every store on, and does not fetch a line for one. */
    bool write_through;
};

struct cb_geometry {
    /** The levels, nearest first, and then the TLB if there is one. */
    struct cb_shape units[CB_MAX_UNITS];
    unsigned level_count, unit_count;
    bool prefetcher;
    /** For the random policy. */
    uint64_t seed;
    /** A text that begins with CB_HOST_ORIGIN, the name of a preset or a machine, or null. */
    const char *origin;
};

static inline uint64_t cb_shape_lines(const struct cb_shape *shape)
{
    return (uint64_t)shape->sets * shape->ways;
}

/** The set of a line, with no division for the usual numbers of sets. */
static inline uint32_t cb_set_of(uint64_t line, uint32_t sets)
{
    return cb_unlikely(sets & (sets - 1)) ? line % sets : line & (sets - 1);
}

/** Whether they behave alike, whatever they are called. */
static inline bool cb_shapes_are_alike(const struct cb_shape *a, const struct cb_shape *b)
{
    return a->sets == b->sets && a->ways == b->ways && a->line_bits == b->line_bits &&
           a->policy == b->policy && a->write_through == b->write_through;
}

/** Each thread has its own TLB and levels, except for the last level. */
static inline bool cb_unit_is_private(const struct cb_geometry *geometry, unsigned unit)
{
    return unit != geometry->level_count - 1;
}

/** @p host_folder is as for cb_read_host_caches. */
struct cb_error *cb_parse_geometry(const char *spec, const char *host_folder,
                                   struct cb_geometry *ret);

/** Reads a size above 0 as a SPEC has them: "64", "4K", "1.25 MiB". Changes @p text. */
struct cb_error *cb_parse_size(const char *what, char *text, uint64_t *ret);

/** Writes a SPEC that gives the same geometry. */
void cb_format_geometry(const struct cb_geometry *geometry, char ret[CB_GEOMETRY_TEXT_SIZE]);

#endif
