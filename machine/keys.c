/* SPDX-License-Identifier: MIT */
#include "machine/keys.h"

#define MEMBER(type, member)                                                                       \
    offsetof(struct type, member),                                                                 \
        _Generic(((struct type *)0)->member, unsigned: true, double: false)
#define MACHINE(member) MEMBER(cb_machine, member)

const struct cb_machine_key cb_machine_keys[] = {
    {"ghz", MACHINE(ghz), 0.01, 100},
    {"width_slots", MACHINE(width), 0.5, 64},
    {"window_slots", MACHINE(window), 8, CB_MAX_WINDOW},
    {"waiting_instructions", MACHINE(waiting), 1, CB_MAX_WINDOW},
    {"stores_in_flight", MACHINE(stores), 1, CB_MAX_WINDOW},
    {"vector_bits", MACHINE(vector_bits), 64, 2048},
    {"misprediction_cycles", MACHINE(misprediction), 0, 1000},
    {"local_forwarding_cycles", MACHINE(local_forwarding), 0, 1000},
    {"forwarding_cycles", MACHINE(forwarding), 0, 1000},
    {"vector_forwarding_cycles", MACHINE(vector_forwarding), 0, 1000},
    {"same_set_read_ns", MACHINE(same_set_read_ns), 0, 1e5},
    {"same_set_write_ns", MACHINE(same_set_write_ns), 0, 1e5},
    {"shared_line_ns", MACHINE(shared_line_ns), 0, 1e5},
    {"tlb_entries", MACHINE(tlb_entries), 1, 65536},
    {"page_bytes", MACHINE(page_size), 1024, 1 << 30},
    {"huge_page_bytes", MACHINE(huge_page_size), 0, 1 << 30},
    {"near_walk_ns", MACHINE(near_walk_ns), 0, 1e5},
    {"far_walk_ns", MACHINE(far_walk_ns), 0, 1e5},
    {"walk_overlap", MACHINE(walk_overlap), 1, 256},
    {"page_fault_ns", MACHINE(page_fault_ns), 0, 1e8},
    {"prefetched_streams", MACHINE(streams), 0, 1024},
    {"longest_stride_bytes", MACHINE(longest_stride), 0, 1 << 30},
    {0},
};

const struct cb_machine_key cb_class_keys[] = {
    {"latency_cycles", MEMBER(cb_class_cost, latency), 0, 1e5},
    {"slots", MEMBER(cb_class_cost, slots), 0, 8},
    {0},
};

const struct cb_machine_key cb_level_keys[] = {
    {"latency_ns", MEMBER(cb_level_cost, latency_ns), 0.01, 1e5},
    {"overlap", MEMBER(cb_level_cost, overlap), 1, 256},
    {"store_overlap", MEMBER(cb_level_cost, store_overlap), 1, 256},
    {"stride_overlap", MEMBER(cb_level_cost, stride_overlap), 1, 256},
    {"read_gb_per_s", MEMBER(cb_level_cost, read_bandwidth), 0.01, 1e4},
    {"write_gb_per_s", MEMBER(cb_level_cost, write_bandwidth), 0.01, 1e4},
    {0},
};

const struct cb_machine_key cb_unit_count_key = {"", MEMBER(cb_execution_unit, count), 0.01, 64};
const struct cb_machine_key cb_unit_cycles_key = {"", MEMBER(cb_unit_use, cycles), 0.01, 1e5};

double cb_get_figure(const struct cb_machine_key *key, const void *owner)
{
    const void *member = (const char *)owner + key->offset;
    return key->is_whole ? *(const unsigned *)member : *(const double *)member;
}

void cb_set_figure(const struct cb_machine_key *key, void *owner, double value)
{
    void *member = (char *)owner + key->offset;
    if (key->is_whole)
        *(unsigned *)member = (unsigned)value;
    else
        *(double *)member = value;
}

const char *cb_level_key(const struct cb_geometry *geometry, unsigned level)
{
    return level + 1 < geometry->level_count ? geometry->units[level + 1].name : CB_MEMORY_LEVEL;
}
