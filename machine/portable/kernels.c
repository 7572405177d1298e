/* SPDX-License-Identifier: MIT */
/* Without kernels, the figures of the core stay those of the preset. */
#include "machine/probes/kernels.h"

size_t cb_core_kernels(const struct cb_core_kernel **ret)
{
    *ret = NULL;
    return 0;
}

const char *cb_missing_extension(void)
{
    return NULL;
}

cb_queue_kernel *cb_find_queue_kernel(enum cb_queue_filler filler)
{
    (void)filler;
    return NULL;
}
