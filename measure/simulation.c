/* SPDX-License-Identifier: MIT */
/* The measurements that send batches through simulated caches. */
#include "measure/kinds.h"
#include "measure/sources/sources.h"
#include "measure/study/study.h"
#include "profile/files/output_name.h"

static struct cb_error *check_request(const struct cb_run_request *request)
{
    const struct cb_sim_request *sim = &request->sim;
    const char *program = *request->command;
    if (sim->sweep.count && sim->reuse)
        return cb_error_create("--reuse does not go with --sweep: the distances are the same for "
                               "every cache; measure them once, and use `cacheblame predict`");
    if (sim->sweep.count && !request->trace)
        return cb_error_create("--sweep needs --trace FILE; make one with `cacheblame trace record "
                               "-o FILE -- COMMAND`");
    if (sim->sweep.count && sim->spec)
        return cb_error_create("--sweep takes the place of --cache; give it all the levels, as in "
                               "L1=16K/32K:8:64,L2=1M:16:64");
    if (request->trace && (request->pid || request->tracer))
        return cb_error_create("--trace replays a stored run, so it does not go with %s",
                               request->pid ? "-p" : "--tracer");
    if (request->loop && !request->trace)
        return cb_error_create("--loop needs --trace FILE; make one with `cacheblame trace record "
                               "--codec psnap -o FILE -- COMMAND`");
    if (!request->trace && program && strchr(program, ':') && strchr(program, '=') &&
        access(program, F_OK) != 0)
        return cb_error_create(
            "'%s' is no command; join the levels of --cache with commas, or quote them", program);
    return NULL;
}

static struct cb_error *add_sinks(struct cb_run *run)
{
    return cb_add_sim_sinks(&run->sim, run->follower);
}

static struct cb_error *add_run(struct cb_measurement *measurement, const char *swept,
                                struct cb_batch_traits traits)
{
    const struct cb_run_request *request = measurement->request;
    struct cb_run *run;
    CB_TRY(cb_add_profile_run(measurement, &run));
    CB_TRY(cb_settle_sim_options(&request->sim, swept, traits, &run->sim));
    run->add_sinks = add_sinks;
    run->sim.follows_flow =
        !request->trace && !request->study.kind && run->sim.geometry.level_count > 1;
    run->following = (struct cb_follower_options){
        request->part, .follows_calls = !traits.filter && !traits.are_lossy};
    if (swept)
        run->pattern = cb_numbered_pattern(request->output, measurement->runs.count);
    if (!request->study.kind)
        return NULL;
    CB_TRY(
        cb_study_create(&request->study, request->frontend, false, request->sim.seed, &run->study));
    run->sim.observer = &run->study->observer;
    if (run->study->compares)
        run->study->ranked_by = run->metric =
            cb_miss_metric(&run->sim.geometry, run->sim.geometry.level_count - 1);
    return NULL;
}

/** The nearest of the units that all geometries have and that varies, or else the first. */
static unsigned first_varying_unit(const struct cb_measurement *measurement)
{
    const struct cb_geometry *first = &cb_first_run(measurement)->sim.geometry;
    for (unsigned unit = 0; unit < first->unit_count; unit++) {
        bool varies = false;
        cb_vector_for_each (run, &measurement->runs) {
            const struct cb_geometry *geometry = &(*run)->sim.geometry;
            if (unit >= geometry->unit_count ||
                strcmp(geometry->units[unit].name, first->units[unit].name) != 0)
                return 0;
            varies |= !cb_shapes_are_alike(&geometry->units[unit], &first->units[unit]);
        }
        if (varies)
            return unit;
    }
    return 0;
}

struct cb_error *cb_measure_simulation(struct cb_measurement *measurement)
{
    const struct cb_run_request *request = measurement->request;
    const struct cb_sim_request *sim = &request->sim;
    struct cb_batch_traits traits = {.have_block_marks =
                                         request->part.within || cb_wants_block_marks(sim)};
    CB_TRY(check_request(request));
    if (request->trace)
        CB_TRY(cb_replay_trace(measurement, &traits));
    if (!sim->sweep.count)
        CB_TRY(add_run(measurement, NULL, traits));
    cb_vector_for_each (spec, &sim->sweep)
        CB_TRY(add_run(measurement, *spec, traits));
    cb_vector_for_each (run, &measurement->runs) {
        if (sim->level)
            CB_TRY(cb_find_level_metric(&(*run)->sim.geometry, sim->level, &(*run)->metric));
        else if (sim->sweep.count)
            (*run)->metric = cb_miss_metric(&(*run)->sim.geometry, first_varying_unit(measurement));
    }
    /* Excerpts lie far apart by the time that --skip ends, and only the follower knows when that
     * is. */
    bool skips = request->part.skip && cb_first_run(measurement)->sim.follows_flow;
    enum cb_marking marking = traits.have_block_marks || skips              ? CB_MARKS_ALL
                              : cb_first_run(measurement)->sim.follows_flow ? CB_MARKS_EXCERPTS
                                                                            : CB_MARKS_NOTHING;
    if (!request->trace)
        CB_TRY(cb_trace_subject(measurement, marking));
    return cb_measure(measurement);
}
