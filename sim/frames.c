/* SPDX-License-Identifier: MIT */
/* Variables of different scopes may share stack bytes. The code that runs says whose they are. */
#include "collect/stack_variables.h"
#include "sim/state.h"

struct cb_error *cb_run_in_frames(struct cb_simulation *simulation, struct cb_sim_process *process,
                                  const struct cb_access *accesses, size_t count)
{
    struct cb_thread *thread = cb_find_thread(&simulation->collector->tasks, process->tid);
    size_t done = 0, watched = thread && thread->waiting_scopes.end ? count : 0;
    for (size_t i = 0; i < watched; i++) {
        uint32_t id = cb_access_point(accesses[i].info);
        uint64_t code = id < process->points.count ? process->points.items[id].code : 0;
        if (cb_likely(!cb_may_enter_scope(thread, code)) || !cb_is_waiting_scope(thread, code))
            continue;
        CB_TRY(cb_run_accesses(simulation, process, accesses + done, i - done));
        done = i;
        CB_TRY(cb_enter_scope(thread, code));
        if (simulation->options.recorder && simulation->options.filtered)
            CB_TRY(cb_record_scope_entry(simulation->options.recorder, process->pid, code));
    }
    return cb_run_accesses(simulation, process, accesses + done, count - done);
}
