/* SPDX-License-Identifier: MIT */
/** @file The options that narrow a profile, for every command that reads one. */
#ifndef CB_TOOLS_FILTER_OPTIONS_H
#define CB_TOOLS_FILTER_OPTIONS_H

#include "profile/filter.h"
#include "tools/cli.h"

enum {
    CB_OPTION_OBJECT = 2048,
    CB_OPTION_FUNCTION,
    CB_OPTION_THREAD,
    CB_OPTION_TIME,
};

/* clang-format off */
#define CB_FILTER_LONG_OPTIONS \
    {"object", required_argument, NULL, CB_OPTION_OBJECT}, \
    {"function", required_argument, NULL, CB_OPTION_FUNCTION}, \
    {"thread", required_argument, NULL, CB_OPTION_THREAD}, \
    {"time", required_argument, NULL, CB_OPTION_TIME}
/* clang-format on */
#define CB_FILTER_USAGE                                                                            \
    "      --object NAME    only this data structure, or the one from FILE:LINE\n"                 \
    "      --function NAME  only accesses in this function\n"                                      \
    "      --thread NAME    only this thread, by name or id; each may contain * and ?\n"           \
    "      --time FROM-TO   only this part of the run: 50%-100%, 1.5s-2s, or for sim\n"            \
    "                       accesses, as in 10M-\n"

struct cb_filter_options {
    struct cb_filter filter;
    /** As typed, since what it means depends on the profile. */
    const char *time;
};

/** False if it is none of these options. */
bool cb_take_filter_option(struct cb_filter_options *options, int option, const char *value);

struct cb_error *cb_apply_filter_options(const struct cb_filter_options *options,
                                         struct cb_profile *profile);

#endif
