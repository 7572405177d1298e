/* SPDX-License-Identifier: MIT */
/* Chooses the machine that a run's time is estimated for. */
#include "machine/description.h"

struct cb_error *cb_choose_machine(const char *named, const char *cache, struct cb_machine *ret)
{
    if (named) {
        struct cb_error *error = cb_load_machine(named, ret);
        return error ? cb_error_wrap(error, "--machine") : NULL;
    }
    /* A SPEC that is wrong is told of by whoever simulates it. */
    struct cb_geometry geometry = {0};
    cb_error_destroy(cb_parse_geometry(cache ?: "host", CB_HOST_CACHE_FOLDER, &geometry));
    const char *origin = geometry.origin ?: "generic";
    return cb_load_machine(cb_starts_with(origin, CB_HOST_ORIGIN) ? cb_host_preset() : origin, ret);
}
