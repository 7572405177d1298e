/* SPDX-License-Identifier: MIT */
/** @file Applies the interposer's events to the heap and region layers of an object map. */
#ifndef CB_COLLECT_HEAP_H
#define CB_COLLECT_HEAP_H

#include "collect/state.h"

/**
 * Applies the thread's events at the start of @p span, as cb_collector_apply does. Stops before an
 * event that is of another kind, or malformed.
 */
struct cb_error *cb_apply_heap_events(struct cb_collector *collector, struct cb_thread *thread,
                                      struct cb_event_span *span, uint64_t until);

/** Adds a thread's stack or TLS. The process must own its map. */
struct cb_error *cb_add_region(struct cb_collector *collector, struct cb_thread *thread,
                               const struct cb_region_event *event);

/** Removes the stack, its variables and the TLS of a thread that has exited. */
struct cb_error *cb_remove_thread_regions(struct cb_thread *thread);

static inline bool cb_is_heap_event(const struct cb_event *event)
{
    return event->type >= CB_EVENT_PATH && event->type <= CB_EVENT_SETUP;
}

/** The program can scribble on the rings, so no record is taken on trust. */
static inline bool cb_event_is_whole(const struct cb_event_span *span)
{
    static const uint8_t least_size[] = {
        [CB_EVENT_THREAD] = sizeof(struct cb_task_event),
        [CB_EVENT_PATH] = sizeof(struct cb_event),
        [CB_EVENT_ALLOC] = sizeof(struct cb_range_event),
        [CB_EVENT_FREE] = sizeof(struct cb_address_event),
        [CB_EVENT_REALLOC_BEGIN] = sizeof(struct cb_address_event),
        [CB_EVENT_REALLOC_END] = sizeof(struct cb_range_event),
        [CB_EVENT_RESIZE_FAILED] = sizeof(struct cb_event),
        [CB_EVENT_MAP] = sizeof(struct cb_range_event),
        [CB_EVENT_UNMAP] = sizeof(struct cb_range_event),
        [CB_EVENT_REMAP_BEGIN] = sizeof(struct cb_range_event),
        [CB_EVENT_REMAP_END] = sizeof(struct cb_range_event),
        [CB_EVENT_REGION] = sizeof(struct cb_region_event),
        [CB_EVENT_MARK] = sizeof(struct cb_event),
        [CB_EVENT_ANNOUNCE] = sizeof(struct cb_announce_event) + 8,
        [CB_EVENT_NEW_THREAD] = sizeof(struct cb_caller_event),
        [CB_EVENT_STACK_MOVE] = sizeof(struct cb_stack_move_event),
        [CB_EVENT_SETUP] = sizeof(struct cb_event),
        [CB_EVENT_FORK] = sizeof(struct cb_task_event),
        [CB_EVENT_EXIT] = sizeof(struct cb_task_event),
        [CB_EVENT_NAME] = sizeof(struct cb_name_event),
        [CB_EVENT_MAPPING] = sizeof(struct cb_mapping_event) + 8,
        [CB_EVENT_SAMPLE] = sizeof(struct cb_sample_event),
        [CB_EVENT_LOST] = sizeof(struct cb_event),
        [CB_EVENT_THROTTLED] = sizeof(struct cb_event),
        [CB_EVENT_SWITCH] = sizeof(struct cb_task_event),
        [CB_EVENT_POINT] = sizeof(struct cb_point_event),
        [CB_EVENT_PAUSE] = sizeof(struct cb_event),
        [CB_EVENT_UNDECODED] = sizeof(struct cb_undecoded_event),
    };
    const struct cb_event *event = (const struct cb_event *)span->next;
    size_t left = span->end - span->next;
    return left >= sizeof(*event) && event->type < sizeof(least_size) &&
           event->size >= least_size[event->type] && event->size <= left && event->size % 8 == 0;
}

#endif
