/* SPDX-License-Identifier: MIT */
/** @file For architectures without a decoder, where names come from the source alone. */
#include "symbolize/pointer_flow.h"

#define UNUSED __attribute__((unused))

void cb_follow_result(struct cb_module *module UNUSED, uint64_t return_address UNUSED,
                      struct cb_flow *ret)
{
    ret->returned = false;
    ret->step_count = 0;
}

const char *cb_called_symbol(struct cb_module *module UNUSED, uint64_t return_address UNUSED)
{
    return NULL;
}

size_t cb_next_calls(struct cb_module *module UNUSED, uint64_t address UNUSED,
                     uint64_t calls[CB_MOST_NEXT_CALLS] UNUSED)
{
    return 0;
}
