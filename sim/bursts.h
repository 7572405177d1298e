/* SPDX-License-Identifier: MIT */
/**
 * @file A sample of all accesses, hits too, in bursts that show how each instruction moves.
 *
 * The run is cut into windows, and one burst at a random place stands for each. Windows grow with
 * the run, so a short one has enough bursts and a long one spends little on them. Between bursts,
 * single accesses are looked at, so that a short loop which no burst has seen gets an extra one.
 */
#ifndef CB_SIM_BURSTS_H
#define CB_SIM_BURSTS_H

#include "sim/fields.h"

#define CB_BURST_LENGTH 1024

/** Zero it, and then set `line_bits`. */
struct cb_bursts {
    unsigned line_bits;
    /** In the time of cb_fields: the present or next burst, and the end of its window. */
    uint64_t start, end, window_end;
    /** How many accesses each of its own stands for. */
    uint64_t weight;
    /** During an extra burst, which stands only for itself: the start of the one put off. Or 0. */
    uint64_t put_off;
    /** When the next look is due, and whether the last found an instruction that no burst had. */
    uint64_t look;
    bool saw_stranger;
    struct cb_arena arena;
    /** From object and location to cb_steps. */
    struct cb_map steps;
    /** Numbers the stretches that have been studied. */
    uint64_t serial;
    /** The stretch of one thread's accesses that has not. */
    size_t count;
    struct cb_burst_access {
        uint64_t address;
        struct cb_field_counter *counter;
        uint32_t size;
    } accesses[CB_BURST_LENGTH];
};

void cb_bursts_deinit(struct cb_bursts *bursts);
/** Forgets all steps, and starts again at time 0. */
void cb_bursts_reset(struct cb_bursts *bursts);

/** Studies what has been taken, and chooses the burst of the next window. */
void cb_bursts_next(struct cb_bursts *bursts);
/** Takes the access that was due for a look, whose @p counter may be null. May move the burst. */
void cb_bursts_look(struct cb_bursts *bursts, const struct cb_field_counter *counter);
/** Takes an access of the present burst. */
struct cb_error *cb_bursts_take(struct cb_bursts *bursts, struct cb_burst_access access);
/** Studies what has been taken. No step leads from there to the next access. */
void cb_bursts_study(struct cb_bursts *bursts);

struct cb_error *cb_bursts_publish(const struct cb_bursts *bursts, struct cb_tally *tally);

#endif
