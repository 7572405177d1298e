/* SPDX-License-Identifier: MIT */
/** @file The ways in which execution can have reached a sampled instruction. */
#ifndef CB_SAMPLER_X86_64_ARRIVAL_H
#define CB_SAMPLER_X86_64_ARRIVAL_H

#include "collect/collector.h"
#include "sampler/x86_64/formula.h"

#define CB_MAX_ARRIVALS 4
#define CB_KNOWN_BASES 3

struct cb_arrival {
    /** The condition code, 0 to 15, that held if this was the way. -1 for none. */
    int condition;
    bool closes_loop;
    /** The access that retired last on this way. */
    struct cb_address_formula formula;
    /** Bases from memory that proved right for earlier samples, latest first. */
    uint64_t known_bases[CB_KNOWN_BASES];
};

struct cb_arrivals {
    /** The sampled instruction is a string operation with a repeat prefix, interrupted in place. */
    bool repeats, reads_source, uses_destination;
    unsigned count;
    struct cb_arrival ways[CB_MAX_ARRIVALS];
};

struct cb_processor_state {
    uint64_t inputs[CB_FORMULA_INPUTS];
    uint64_t flags;
    /** Any number that is as often odd as even. */
    uint64_t toss;
    /** Whose memory to read a base pointer from. */
    pid_t pid;
};

void cb_find_arrivals(const struct cb_code *code, uint64_t address, struct cb_arrivals *ret);

/** Fills in @p ret, which has no addresses yet and the sampled instruction as its code. */
void cb_guess_address(struct cb_arrivals *arrivals, const struct cb_processor_state *state,
                      struct cb_address_guess *ret);

#endif
