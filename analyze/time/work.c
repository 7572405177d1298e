/* SPDX-License-Identifier: MIT */
#include "analyze/time/work.h"

/** A load of more than a store wrote waits until that has reached the cache. */
#define STRADDLING_LOAD_LATENCIES 3

double cb_forwarding_delay(const struct cb_machine *machine,
                           const struct cb_generic_instruction *load, bool store_is_local,
                           bool straddles)
{
    double delay = load->vector_bits ? machine->vector_forwarding : machine->forwarding;
    if (straddles)
        return delay + STRADDLING_LOAD_LATENCIES * machine->classes[CB_CLASS_LOAD].latency;
    return store_is_local && load->is_local && !load->vector_bits ? machine->local_forwarding
                                                                  : delay;
}

void cb_add_class_work(const struct cb_machine *machine, enum cb_instruction_class class,
                       double times, struct cb_unit_work *work)
{
    const struct cb_unit_use *uses = machine->classes[class].uses;
    for (const struct cb_unit_use *use = uses; use < uses + CB_MAX_CLASS_USES; use++) {
        if (use->cycles > 0)
            work->units[use->unit] += times * use->cycles / machine->units[use->unit].count;
    }
}

void cb_add_instruction_work(const struct cb_machine *machine,
                             const struct cb_generic_instruction *generic, double times,
                             struct cb_unit_work *work)
{
    work->width += times * cb_slots_of(machine, generic) / machine->width;
    times *= cb_passes_of(machine, generic);
    if (generic->loads)
        cb_add_class_work(machine, cb_load_class(generic), times, work);
    if (cb_computes(generic))
        cb_add_class_work(machine, generic->class, times, work);
    if (generic->stores)
        cb_add_class_work(machine, cb_store_class(generic), times, work);
}

double cb_resource_bound(const struct cb_machine *machine, const struct cb_unit_work *work,
                         const char **unit_ret)
{
    double bound = work->width;
    *unit_ret = "issue slots";
    for (unsigned i = 0; i < machine->unit_count; i++) {
        if (work->units[i] > bound) {
            bound = work->units[i];
            *unit_ret = machine->units[i].name;
        }
    }
    return bound;
}
