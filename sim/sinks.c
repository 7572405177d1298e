/* SPDX-License-Identifier: MIT */
/* The table of the sinks that model hardware. */
#include "sim/options.h"
#include "sim/reuse/reuse.h"

struct cb_error *cb_add_sim_sinks(const struct cb_sim_options *options,
                                  struct cb_follower *follower)
{
    static cb_sink_maker *const makers[] = {
        cb_add_reuse_sink,
        cb_add_stream_sink,
        cb_add_cache_sink,
        cb_add_flow_sink,
    };
    for (size_t i = 0; i < CB_ARRAY_SIZE(makers); i++)
        CB_TRY(makers[i](options, follower));
    return NULL;
}
