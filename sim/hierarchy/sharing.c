/* SPDX-License-Identifier: MIT */
#include "sim/hierarchy/sharing.h"

struct lost_line {
    uint64_t written, fills;
};

static bool is_recent(const struct cb_lost_lines *lost, const struct cb_shape *shape,
                      const struct lost_line *line)
{
    return lost->fills - line->fills < cb_shape_lines(shape);
}

/** Fewer than twice the cache's lines can be recent. */
static bool forget_old(struct cb_lost_lines *lost, const struct cb_shape *shape)
{
    struct cb_map recent = {0};
    bool complete = true;
    cb_map_for_each (entry, &lost->lines) {
        bool keep = is_recent(lost, shape, entry->value);
        if (keep && cb_map_put(&recent, entry->first, 0, entry->value))
            continue;
        complete &= !keep;
        free(entry->value);
    }
    cb_map_deinit(&lost->lines);
    lost->lines = recent;
    return complete;
}

bool cb_lost_lines_note(struct cb_lost_lines *lost, const struct cb_shape *shape, uint64_t line,
                        uint64_t written, bool removed)
{
    struct lost_line *known = cb_map_get(&lost->lines, line, 0);
    if (known)
        known->written |= written;
    if (known || !removed)
        return true;
    if (lost->lines.count >= 4 * cb_shape_lines(shape) && !forget_old(lost, shape))
        return false;
    struct lost_line *fresh = malloc(sizeof(*fresh));
    if (fresh && cb_map_put(&lost->lines, line, 0, fresh)) {
        *fresh = (struct lost_line){written, lost->fills};
        lost->latest = lost->fills;
        return true;
    }
    free(fresh);
    return false;
}

enum cb_access_result cb_lost_lines_explain(struct cb_lost_lines *lost,
                                            const struct cb_shape *shape, uint64_t line,
                                            uint64_t wanted, bool filled)
{
    /* The engines ask only while some line is listed. */
    if (lost->fills - lost->latest >= cb_shape_lines(shape))
        cb_map_free_values(&lost->lines);
    const struct lost_line *known = cb_map_get(&lost->lines, line, 0);
    if (!known)
        return CB_MISS;
    enum cb_access_result result =
        known->written & wanted ? CB_TRUE_SHARING_MISS : CB_FALSE_SHARING_MISS;
    if (!is_recent(lost, shape, known))
        result = CB_MISS;
    if (filled)
        free(cb_map_remove(&lost->lines, line, 0));
    return result;
}
