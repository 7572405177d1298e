/* SPDX-License-Identifier: MIT */
/**
 * @file Books work on a unit, in any order of time. Times are in periods of the caller's choice.
 *
 * A zeroed calendar is free. It remembers the latest of the periods that share an entry.
 */
#ifndef CB_ANALYZE_TIME_CALENDAR_H
#define CB_ANALYZE_TIME_CALENDAR_H

#include "base/util.h"

#define CB_CALENDAR_ENTRIES 4096
/** In periods. Booking takes time in proportion, and what is this slow has a latency to match. */
#define CB_LONGEST_BOOKING 1024

struct cb_calendar {
    struct cb_calendar_entry {
        uint64_t period;
        /** The part of the period that is booked. */
        float booked;
        /** If it is full: so many periods from it on are full. */
        uint32_t full_run;
    } entries[CB_CALENDAR_ENTRIES];
};

CB_FAST_PATH struct cb_calendar_entry *cb_calendar_entry(struct cb_calendar *calendar,
                                                         uint64_t period)
{
    struct cb_calendar_entry *entry = &calendar->entries[period % CB_CALENDAR_ENTRIES];
    if (entry->period != period)
        *entry = (struct cb_calendar_entry){.period = period};
    return entry;
}

/** Books @p periods of the whole unit's work from @p ready on, and returns when that starts. */
CB_FAST_PATH double cb_book(struct cb_calendar *calendar, double ready, double periods)
{
    uint64_t period = (int64_t)ready;
    struct cb_calendar_entry *first = cb_calendar_entry(calendar, period), *entry = first;
    while (entry->full_run)
        entry = cb_calendar_entry(calendar, period += entry->full_run);
    first->full_run = period > first->period ? period - first->period : 0;
    double start = CB_MAX(ready, (double)(int64_t)period);
    /* A period is full although rounding leaves three thirds just short of 1. */
    const float whole = 0.999f;
    for (float left = (float)CB_MIN(periods, CB_LONGEST_BOOKING);
         (entry->booked += left) >= whole;) {
        left = entry->booked - 1;
        entry->full_run = 1;
        if (left <= 1 - whole)
            break;
        while (entry->full_run)
            entry = cb_calendar_entry(calendar, period += entry->full_run);
    }
    return start;
}

#endif
