/* SPDX-License-Identifier: MIT */
#include "sim/hierarchy/twin.h"

#include <endian.h>

/** Renumbering goes over every mark, so it makes this many times for each. */
#define TIMES_PER_MARK 3
#define MOST_SPARE_TIMES (1u << 30)
/** Times are ranked in groups of one word of `stale`. */
#define GROUP sizeof(uint64_t)
/** The search for a time that is not stale reads this far beyond it. */
#define SLACK 32

bool cb_twin_init(struct cb_twin *twin, uint32_t capacity)
{
    *twin = (struct cb_twin){.oldest = CB_TWIN_FIRST_TIME,
                             .next = CB_TWIN_FIRST_TIME,
                             .end = CB_TWIN_FIRST_TIME + 2 * capacity,
                             .room = capacity};
    return (twin->stale = calloc(twin->end + SLACK, 1)) &&
           (twin->recent = calloc(CB_TWIN_RECENT_ARRAYS, sizeof(*twin->recent)));
}

void cb_twin_deinit(struct cb_twin *twin)
{
    free(CB_TAKE(twin->stale));
    free(CB_TAKE(twin->recent));
    cb_map_free_values(&twin->marks);
}

uint32_t *cb_twin_mark_slowly(struct cb_twin *twin, uint64_t line)
{
    uint64_t array = line / CB_TWIN_ARRAY_LINES;
    uint32_t *marks = cb_map_get(&twin->marks, array, 0);
    if (!marks && (!(marks = calloc(CB_TWIN_ARRAY_LINES, sizeof(*marks))) ||
                   !cb_map_put(&twin->marks, array, 0, marks))) {
        free(marks);
        return NULL;
    }
    twin->recent[array % CB_TWIN_RECENT_ARRAYS] = (struct cb_recent_marks){~array, marks};
    return &marks[line % CB_TWIN_ARRAY_LINES];
}

/** How many of the first @p count times of a group are not stale. */
static uint32_t count_live(const struct cb_twin *twin, uint32_t group, uint32_t count)
{
    uint64_t flags = 0;
    memcpy(&flags, twin->stale + group * GROUP, GROUP);
    flags = le64toh(flags);
    return count - __builtin_popcountll(count < GROUP ? flags & ((1ULL << 8 * count) - 1) : flags);
}

/** @p ranks has the new time of the first live time in each group from that of `oldest` on. */
CB_FAST_PATH void renumber(const struct cb_twin *twin, const uint32_t *ranks, uint32_t *marks,
                           size_t count)
{
    /* Signed, since every instruction set can compare vectors of those. */
    const int32_t oldest = (int32_t)twin->oldest, lowest = CB_TWIN_FIRST_TIME - 1;
    int32_t *values = (int32_t *)marks, any_live = 0;
    for (size_t i = 0; i < count; i++) {
        int32_t live = -(values[i] >= oldest);
        any_live |= live;
        values[i] = (live | (values[i] < lowest)) ? values[i] : lowest;
    }
    for (size_t i = 0; any_live && i < count; i++) {
        if (values[i] >= oldest)
            marks[i] = ranks[marks[i] / GROUP - oldest / GROUP] +
                       count_live(twin, marks[i] / GROUP, marks[i] % GROUP);
    }
}

bool cb_twin_renumber(struct cb_twin *twin, size_t uses, uint32_t *kept, size_t kept_count)
{
    uint32_t first = twin->oldest / GROUP, groups = twin->next / GROUP - first + 1;
    CB_AUTO_FREE uint32_t *ranks = malloc(groups * sizeof(*ranks));
    if (!ranks)
        return false;
    uint32_t next = CB_TWIN_FIRST_TIME - count_live(twin, first, twin->oldest % GROUP);
    for (uint32_t i = 0; i < groups; i++) {
        ranks[i] = next;
        next += count_live(twin, first + i, i + 1 < groups ? GROUP : twin->next % GROUP);
    }
    size_t spare =
        TIMES_PER_MARK * (twin->marks.count * CB_TWIN_ARRAY_LINES + kept_count) + 8 * uses;
    uint32_t end = next + CB_MIN(spare, MOST_SPARE_TIMES);
    uint8_t *stale = end > twin->end ? realloc(twin->stale, end + SLACK) : twin->stale;
    if (!stale)
        return false;
    twin->stale = stale;
    cb_map_for_each (entry, &twin->marks)
        renumber(twin, ranks, entry->value, CB_TWIN_ARRAY_LINES);
    renumber(twin, ranks, kept, kept_count);
    twin->oldest = CB_TWIN_FIRST_TIME;
    twin->next = next;
    twin->end = CB_MAX(twin->end, end);
    memset(stale, 0, twin->end + SLACK);
    return true;
}

void cb_twin_remove(struct cb_twin *twin, uint64_t line)
{
    uint32_t *marks = cb_map_get(&twin->marks, line / CB_TWIN_ARRAY_LINES, 0);
    uint32_t *mark = marks ? &marks[line % CB_TWIN_ARRAY_LINES] : NULL;
    if (mark && cb_twin_has(twin, *mark)) {
        twin->stale[*mark] = 1;
        *mark = CB_TWIN_EVICTED;
        twin->room++;
    }
}
