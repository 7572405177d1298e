/* SPDX-License-Identifier: MIT */
/** @file The options that choose a source and its events, for every command that samples. */
#ifndef CB_TOOLS_SAMPLING_OPTIONS_H
#define CB_TOOLS_SAMPLING_OPTIONS_H

#include "sampler/plan.h"
#include "tools/measurement.h"

/** Far from the numbers of the other sets of options, so that it can be used beside any. */
enum {
    CB_OPTION_SOURCE = 1024,
    CB_OPTION_PERIOD,
    CB_OPTION_PERIOD_MODE,
    CB_OPTION_PERIOD_SEED,
};

/* clang-format off */
#define CB_SAMPLING_LONG_OPTIONS \
    {"source", required_argument, NULL, CB_OPTION_SOURCE}, \
    {"event", required_argument, NULL, 'e'}, \
    {"period", required_argument, NULL, CB_OPTION_PERIOD}
/* clang-format on */

static inline bool cb_is_sampling_option(int option)
{
    return option == 'e' || (option >= CB_OPTION_SOURCE && option <= CB_OPTION_PERIOD_SEED);
}

struct cb_error *cb_apply_sampling_option(struct cb_sampling_request *request, int option,
                                          const char *value);

#endif
