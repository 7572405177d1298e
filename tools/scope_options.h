/* SPDX-License-Identifier: MIT */
/** @file The options that choose a part of a traced run. */
#ifndef CB_TOOLS_SCOPE_OPTIONS_H
#define CB_TOOLS_SCOPE_OPTIONS_H

#include "tools/simulated_run.h"

enum {
    CB_OPTION_WITHIN = CB_FIRST_OPTION_AFTER_CACHE,
    CB_OPTION_SKIP,
    CB_OPTION_LIMIT,
    CB_FIRST_OPTION_AFTER_SCOPE
};

/* clang-format off */
#define CB_SCOPE_LONG_OPTIONS \
    {"within", required_argument, NULL, CB_OPTION_WITHIN}, \
    {"skip", required_argument, NULL, CB_OPTION_SKIP}, \
    {"limit", required_argument, NULL, CB_OPTION_LIMIT}
/* clang-format on */

static inline bool cb_is_scope_option(int option)
{
    return option >= CB_OPTION_WITHIN && option < CB_FIRST_OPTION_AFTER_SCOPE;
}

struct cb_error *cb_apply_scope_option(struct cb_simulation_options *options, int option,
                                       const char *value);

#endif
