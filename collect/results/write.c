/* SPDX-License-Identifier: MIT */
/* Gathers the counters' results, and writes the collector's part of the profile. */
#include "collect/objects/object_notes.h"
#include "collect/preload/protocol.h"
#include "collect/process/announced.h"
#include "collect/results/rows.h"
#include "collect/state.h"

/** Samples go straight into the tally, so it is cleared only if some counter publishes. */
static struct cb_error *publish(struct cb_collector *collector)
{
    bool is_cleared = false;
    cb_vector_for_each (counter, &collector->counters) {
        if ((*counter)->complete)
            CB_TRY((*counter)->complete((*counter)->context, &collector->tally));
        if (!(*counter)->publish)
            continue;
        if (!is_cleared)
            cb_tally_clear(&collector->tally);
        is_cleared = true;
        CB_TRY((*counter)->publish((*counter)->context, &collector->tally));
    }
    return NULL;
}

struct cb_error *cb_collector_write(struct cb_collector *collector, struct cb_writer *writer)
{
    struct cb_tally *tally = &collector->tally;
    CB_TRY(publish(collector));
    CB_TRY(cb_rows_write(tally, collector->options.hit_capacity, writer));
    CB_TRY(cb_perf_maps_update(&collector->tasks.perf_maps));
    CB_TRY(cb_tally_write(tally, writer));
    cb_tasks_write(&collector->tasks, writer);
    if (!collector->options.imported && !collector->options.makes_ranges)
        cb_tasks_write_notes(&collector->tasks, writer);
    cb_write_object_notes(&collector->objects, writer);
    cb_write_announcement_notes(&collector->objects, writer);
    struct cb_run_description *run = cb_writer_run(writer);
    run->marked = collector->marked;
    cb_modules_write_notes(&collector->modules, writer);
    if (collector->lacks_unwinder)
        cb_write_note(writer, "The program could not load " CB_UNWIND_LIBRARY ", so blocks from "
                              "wrappers and containers have poor names. Install libunwind8.");
    run->samples = collector->samples;
    run->cpu_ns = collector->options.finder ? collector->sampled_weight : 0;
    run->no_address = collector->samples_without_address;
    run->in_profiler = collector->samples_in_profiler;
    run->throttled = collector->throttled;
    run->hit_capacity = collector->options.hit_capacity;
    cb_vector_for_each (counter, &collector->counters) {
        if ((*counter)->write)
            CB_TRY((*counter)->write((*counter)->context, tally, writer));
    }
    return NULL;
}
