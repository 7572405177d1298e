/* SPDX-License-Identifier: MIT */
/** @file What instructions take of a machine's width and units, and the bound that follows. */
#ifndef CB_ANALYZE_TIME_WORK_H
#define CB_ANALYZE_TIME_WORK_H

#include "machine/description.h"

/** In cycles, each with all the units of its kind at work. */
struct cb_unit_work {
    double width, units[CB_MAX_EXECUTION_UNITS];
};

static inline enum cb_instruction_class cb_load_class(const struct cb_generic_instruction *generic)
{
    return generic->vector_bits ? CB_CLASS_VECTOR_LOAD : CB_CLASS_LOAD;
}

static inline enum cb_instruction_class cb_store_class(const struct cb_generic_instruction *generic)
{
    return generic->vector_bits ? CB_CLASS_VECTOR_STORE : CB_CLASS_STORE;
}

/** Whether it needs units and time for more than any load or store. */
static inline bool cb_computes(const struct cb_generic_instruction *generic)
{
    return !generic->is_fused &&
           (generic->class < CB_CLASS_LOAD || generic->class > CB_CLASS_VECTOR_STORE);
}

static inline double cb_slots_of(const struct cb_machine *machine,
                                 const struct cb_generic_instruction *generic)
{
    return generic->is_fused ? 0 : machine->classes[generic->class].slots;
}

/** How many times over it takes its units. */
static inline double cb_passes_of(const struct cb_machine *machine,
                                  const struct cb_generic_instruction *generic)
{
    return generic->vector_bits > machine->vector_bits
               ? (double)generic->vector_bits / machine->vector_bits
               : 1;
}

/** From the data of a store to the value of @p load, which may want more than that wrote. */
double cb_forwarding_delay(const struct cb_machine *machine,
                           const struct cb_generic_instruction *load, bool store_is_local,
                           bool straddles);

void cb_add_class_work(const struct cb_machine *machine, enum cb_instruction_class class,
                       double times, struct cb_unit_work *work);
/** Without what a branch needs if it is taken. */
void cb_add_instruction_work(const struct cb_machine *machine,
                             const struct cb_generic_instruction *generic, double times,
                             struct cb_unit_work *work);

/** No schedule is shorter than the work of the busiest unit, whose name this gives too. */
double cb_resource_bound(const struct cb_machine *machine, const struct cb_unit_work *work,
                         const char **unit_ret);

#endif
