/* SPDX-License-Identifier: MIT */
#include "sim/hierarchy/scout.h"

#include <sched.h>

#include "collect/preload/protocol.h"

/** A lap takes about 10 ms. Now and then one tries the other way, less often while that loses. */
#define LAP_WORK 4000000
#define FEWEST_LAPS_BETWEEN_TRIALS 8
#define MOST_LAPS_BETWEEN_TRIALS 512
#define CLEARLY_FASTER 0.9
#define PIECES 16
/** The program and the collector have one each. */
#define FEWEST_CORES 3

_Static_assert((PIECES - 1) * CB_SCOUTED_PIECE >= CB_MAX_BATCH_ACCESSES, "a batch fits the ring");

void cb_scout_deinit(struct cb_scout *scout)
{
    cb_worker_destroy(CB_TAKE(scout->worker));
}

static bool has_spare_core(void)
{
    cpu_set_t usable;
    return sched_getaffinity(0, sizeof(usable), &usable) != 0 || CPU_COUNT(&usable) >= FEWEST_CORES;
}

static void end_lap(struct cb_scout *scout)
{
    uint64_t now = cb_clock_nanoseconds();
    double cost = (double)(now - scout->lap_start_ns) / (double)scout->lap_work;
    if (scout->is_trial) {
        bool wins = cost < (scout->is_usual ? 1 : CLEARLY_FASTER) * scout->usual_cost;
        scout->is_usual ^= wins;
        scout->laps_between_trials =
            wins ? 0
                 : CB_MIN(2 * scout->laps_between_trials + FEWEST_LAPS_BETWEEN_TRIALS,
                          MOST_LAPS_BETWEEN_TRIALS);
        scout->laps = 0;
    }
    scout->is_trial =
        ++scout->laps > CB_MAX(scout->laps_between_trials, FEWEST_LAPS_BETWEEN_TRIALS) &&
        (scout->is_usual || has_spare_core());
    scout->usual_cost = cost;
    scout->lap_start_ns = now;
    scout->lap_work = 0;
}

static bool is_wanted(struct cb_scout *scout)
{
    if (scout->lap_work >= LAP_WORK)
        end_lap(scout);
    return scout->is_usual != scout->is_trial;
}

bool cb_scout_send(struct cb_scout *scout, cb_task *task, struct cb_unit *unit,
                   const struct cb_access *accesses, size_t count)
{
    if (count < 2 * CB_SCOUTED_PIECE || !is_wanted(scout))
        return false;
    struct cb_worker_setup setup = {
        "cb-scout", task, NULL, sizeof(struct cb_scouted_piece), PIECES, .is_eager = true};
    if (!scout->worker && !(scout->worker = cb_worker_create(&setup)))
        return false;
    for (size_t done = 0; done < count; done += CB_SCOUTED_PIECE, scout->pending++) {
        struct cb_scouted_piece *piece = cb_worker_item(scout->worker);
        piece->unit = unit;
        piece->accesses = accesses + done;
        piece->count = CB_MIN(count - done, CB_SCOUTED_PIECE);
        /* The task cannot fail. */
        cb_error_destroy(cb_worker_submit(scout->worker));
    }
    return true;
}

const struct cb_scouted_piece *cb_scout_take(struct cb_scout *scout)
{
    if (!scout->pending)
        return NULL;
    scout->pending--;
    return cb_worker_take_back(scout->worker);
}

void cb_scout_recall(struct cb_scout *scout)
{
    if (scout->pending)
        cb_worker_drain(scout->worker);
    scout->pending = 0;
}
