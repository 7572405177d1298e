/* SPDX-License-Identifier: MIT */
#include "sim/run.h"

struct cb_error *cb_record_accesses(const struct cb_run *run, uint32_t pid,
                                    const struct cb_access *accesses, size_t count)
{
    struct cb_simulation *simulation = run->simulation;
    struct cb_objects *objects = &simulation->collector->objects;
    const struct cb_run local = *run;
    for (const struct cb_access *access = accesses; access < accesses + count; access++) {
        __builtin_prefetch((const char *)access + 2048);
        uint32_t id = cb_access_point(access->info);
        if (cb_unlikely(id == CB_UNCOUNTED_POINT || id >= local.point_count))
            continue;
        struct cb_point *point = &local.points[id];
        struct cb_index_entry entry = cb_address_index_find(local.index, access->address);
        if (cb_likely(entry.number && entry.number == point->cell_key))
            continue;
        CB_TRY(cb_identify(run, point, access, &entry));
        const struct cb_layout *layout;
        CB_TRY(cb_object_layout(objects, objects->all.items[entry.number - 1], &layout));
        point->cell_key = entry.number;
    }
    simulation->status.accesses += count;
    struct cb_recorder *recorder = simulation->options.recorder;
    return count ? recorder->accesses(recorder, pid, accesses, count) : NULL;
}
