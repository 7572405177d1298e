/* SPDX-License-Identifier: MIT */
/** @file The programs that start the ranks of a parallel job. */
#ifndef CB_BASE_LAUNCHERS_H
#define CB_BASE_LAUNCHERS_H

#include "base/util.h"

/** Also with a suffix, as in mpirun.openmpi and mpiexec.hydra. */
static inline bool cb_is_launcher(const char *program)
{
    static const char *const names[] = {
        "mpirun", "mpiexec", "mpirun_rsh", "mpispawn",        "orterun",
        "orted",  "prterun", "prte",       "prted",           "oshrun",
        "srun",   "aprun",   "pmi_proxy",  "hydra_pmi_proxy", "hydra_bstrap_proxy",
    };
    const char *name = cb_base_name(program);
    for (size_t i = 0; i < CB_ARRAY_SIZE(names); i++) {
        size_t length = strlen(names[i]);
        if (cb_starts_with(name, names[i]) && (!name[length] || name[length] == '.'))
            return true;
    }
    return false;
}

#endif
