/* SPDX-License-Identifier: MIT */
/** @file The options of `sim` that ask for reuse distances. */
#ifndef CB_TOOLS_REUSE_OPTIONS_H
#define CB_TOOLS_REUSE_OPTIONS_H

#include "tools/scope_options.h"

enum {
    CB_OPTION_REUSE = CB_FIRST_OPTION_AFTER_SCOPE,
    CB_OPTION_REUSE_BLOCK,
    CB_FIRST_OPTION_AFTER_REUSE
};

/* clang-format off */
#define CB_REUSE_LONG_OPTIONS \
    {"reuse", optional_argument, NULL, CB_OPTION_REUSE}, \
    {"reuse-block", required_argument, NULL, CB_OPTION_REUSE_BLOCK}
/* clang-format on */
#define CB_REUSE_USAGE                                                                             \
    "      --reuse[=MODE]      also measure reuse distances, for `predict`, curves\n"              \
    "                          and advice on loops. MODE is exact (default), or\n"                 \
    "                          sampled to estimate them faster\n"                                  \
    "      --reuse-block SIZE  measure them for lines or pages of this size too, and\n"            \
    "                          not only for those of the caches; may be repeated\n"

struct cb_reuse_settings {
    /** All the arguments, since a mode may be the word after the option. */
    char *const *words;
    bool wanted, sampled;
    /** The sum of the sizes that were asked for, which are different powers of two. */
    uint64_t sizes;
};

static inline bool cb_is_reuse_option(int option)
{
    return option >= CB_OPTION_REUSE && option < CB_FIRST_OPTION_AFTER_REUSE;
}

struct cb_error *cb_apply_reuse_option(struct cb_reuse_settings *settings, int option,
                                       const char *value);

/** Call once the run has its geometry, and its trace if it is a replay. */
struct cb_error *cb_settle_reuse(const struct cb_reuse_settings *settings,
                                 struct cb_simulated_run *run);

#endif
