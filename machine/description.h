/* SPDX-License-Identifier: MIT */
/** @file What the time model knows of a machine. docs/commands/machine.md describes the file. */
#ifndef CB_MACHINE_DESCRIPTION_H
#define CB_MACHINE_DESCRIPTION_H

#include "base/caches/geometry.h"
#include "base/instruction_class.h"

#define CB_MAX_EXECUTION_UNITS 24
#define CB_MAX_CLASS_USES 3
#define CB_MAX_WINDOW 2048
#define CB_MACHINE_NAME_SIZE 64
#define CB_EXECUTION_UNIT_NAME_SIZE 24
#define CB_MACHINE_SOURCES_SIZE 2048

struct cb_execution_unit {
    /** Reports show it, as in "float adder". */
    char name[CB_EXECUTION_UNIT_NAME_SIZE];
    /** How many there are. It need not be whole. */
    double count;
};

/** In cycles. */
struct cb_class_cost {
    double latency;
    /** How much it takes of the core's width and window. */
    double slots;
    /** The units that it needs, each for so long. An unused one has 0 cycles. */
    struct cb_unit_use {
        unsigned unit;
        double cycles;
    } uses[CB_MAX_CLASS_USES];
};

/** What it takes one core to get a line from a level beyond the first, or from memory. */
struct cb_level_cost {
    /** Of a load that nothing hides, from its address to its value, without a page walk. */
    double latency_ns;
    /** How many independent loads are under way at once: one ends every latency / overlap. */
    double overlap;
    /** The same for stores, and for loads with a stride that skips lines. */
    double store_overlap, stride_overlap;
    /** Bytes of lines in a nanosecond, for prefetched streams that only read, or that write. */
    double read_bandwidth, write_bandwidth;
};

struct cb_machine {
    char name[CB_MACHINE_NAME_SIZE];
    /** Where the figures come from, a line for each source. */
    char sources[CB_MACHINE_SOURCES_SIZE];
    /** A SPEC of two levels or more, with the sizes that one thread can use. It has no TLB. */
    char cache[CB_GEOMETRY_TEXT_SIZE];
    double ghz;

    /** Slots that start in a cycle. */
    double width;
    /** The most slots in flight, instructions that wait for operands, and stores in flight. */
    unsigned window, waiting, stores;
    /** A wider instruction takes its units several times over. */
    unsigned vector_bits;
    /** In cycles, from when the branch has run. */
    double misprediction;
    /**
     * Cycles from a store's data to the value of a load of it: in integer registers, if both have
     * one base register and no index, as with locals; otherwise; and in vector registers.
     */
    double local_forwarding, forwarding, vector_forwarding;
    struct cb_execution_unit units[CB_MAX_EXECUTION_UNITS];
    unsigned unit_count;
    struct cb_class_cost classes[CB_INSTRUCTION_CLASSES];

    /** Where a miss of each level of `cache` is served if it goes no further. The last is memory.
     */
    struct cb_level_cost levels[CB_MAX_CACHE_LEVELS];
    unsigned level_count;
    /** Between misses in one set of the first level: of lines that are read, and that are written.
     */
    double same_set_read_ns, same_set_write_ns;
    /** A load of a line that another core has just written. */
    double shared_line_ns;

    /** The last level of the TLB. */
    unsigned tlb_entries, page_size;
    /** 0, or the size of the pages that the kernel gives large objects without being asked. */
    unsigned huge_page_size;
    /** What a page walk adds to a load, among pages of 4 times the TLB's reach, and of 512 MB. */
    double near_walk_ns, far_walk_ns;
    /** How many walks are under way at once. */
    double walk_overlap;
    /** The kernel's time for the first write to a page, and for taking the page back. */
    double page_fault_ns;

    /** How many streams the prefetchers follow at once, and their longest step in bytes. */
    unsigned streams, longest_stride;
};

/** Reads JSON. Every figure is checked, so a description that loads is safe to compute with. */
struct cb_error *cb_parse_machine(const char *json, struct cb_machine *ret);
/** JSON for people to edit, which the caller frees. Null if memory ran out. */
char *cb_format_machine(const struct cb_machine *machine);

/** Takes the name of a cache preset, in any letter case, or else the path of a description. */
struct cb_error *cb_load_machine(const char *preset_or_path, struct cb_machine *ret);
/** The name of the preset that is most like this host's processor, or "generic". */
const char *cb_host_preset(void);
/**
 * The machine that the user named; or else the preset that the SPEC @p cache begins with; or else
 * this host's preset if those are its caches; or else the generic one. Either may be null.
 */
struct cb_error *cb_choose_machine(const char *named, const char *cache, struct cb_machine *ret);

#endif
