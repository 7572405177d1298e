/* SPDX-License-Identifier: MIT */
#include "tools/view_options.h"

struct cb_error *cb_apply_view_option(struct cb_view_options *options, int option,
                                      const char *value)
{
    switch (option) {
    case CB_OPTION_COLOUR:
        return cb_parse_colour(value, &options->colour);
    case CB_OPTION_LEVEL:
        options->level = value;
        return NULL;
    case 'n':
        return cb_parse_count("--top", value, 1, UINT32_MAX, &options->top);
    case 'a':
        options->all = true;
        return NULL;
    default:
        options->help |= !cb_take_filter_option(&options->filter, option, value);
        return NULL;
    }
}
