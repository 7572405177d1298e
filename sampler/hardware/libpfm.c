/* SPDX-License-Identifier: MIT */
#include "sampler/hardware/libpfm.h"

#include <perfmon/pfmlib_perf_event.h>

bool cb_libpfm_encode(const char *name, struct cb_libpfm_event *ret)
{
    /* Room for the attributes of a library that is newer than its header. */
    struct perf_event_attr attributes[2] = {{.size = sizeof(*attributes)}};
    pfm_perf_encode_arg_t argument = {.attr = attributes, .size = sizeof(argument)};
    if (pfm_initialize() != PFM_SUCCESS ||
        pfm_get_os_event_encoding(name, PFM_PLM3, PFM_OS_PERF_EVENT_EXT, &argument) != PFM_SUCCESS)
        return false;
    *ret = (struct cb_libpfm_event){.type = attributes->type,
                                    .config = attributes->config,
                                    .config1 = attributes->config1,
                                    .period = attributes->freq ? 0 : attributes->sample_period,
                                    .precision = attributes->precise_ip};
    return true;
}
