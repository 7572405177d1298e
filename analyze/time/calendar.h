/* SPDX-License-Identifier: MIT */
/**
 * @file Books work on a unit, in any order of time. Times are in periods of the caller's choice.
 *
 * A zeroed calendar is free. It remembers the latest of the periods that share a page.
 */
#ifndef CB_ANALYZE_TIME_CALENDAR_H
#define CB_ANALYZE_TIME_CALENDAR_H

#include "base/util.h"

#define CB_CALENDAR_PAGES 4096

struct cb_calendar {
    struct cb_calendar_page {
        uint64_t period;
        /** The part of the period that is booked. */
        float booked;
        /** If it is full: so many periods from it on are full. */
        uint32_t full_run;
    } pages[CB_CALENDAR_PAGES];
};

CB_FAST_PATH struct cb_calendar_page *cb_calendar_page(struct cb_calendar *calendar,
                                                       uint64_t period)
{
    struct cb_calendar_page *page = &calendar->pages[period % CB_CALENDAR_PAGES];
    if (page->period != period)
        *page = (struct cb_calendar_page){.period = period};
    return page;
}

/** Books @p periods of the whole unit's work from @p ready on, and returns when that starts. */
CB_FAST_PATH double cb_book(struct cb_calendar *calendar, double ready, double periods)
{
    uint64_t period = (int64_t)ready;
    struct cb_calendar_page *first = cb_calendar_page(calendar, period), *page = first;
    while (page->full_run)
        page = cb_calendar_page(calendar, period += page->full_run);
    first->full_run = period > first->period ? period - first->period : 0;
    double start = CB_MAX(ready, (double)(int64_t)period);
    /* Thirds must add up to a whole. */
    const float whole = 0.999f;
    for (float left = (float)periods; (page->booked += left) >= whole;) {
        left = page->booked - 1;
        page->full_run = 1;
        if (left <= 1 - whole)
            break;
        while (page->full_run)
            page = cb_calendar_page(calendar, period += page->full_run);
    }
    return start;
}

#endif
