/* SPDX-License-Identifier: MIT */
/**
 * @file What hooks call, between cb_enter and cb_leave, to tell the collector of a change.
 *
 * Record new memory after the real call and released memory before it. Then an address is never
 * seen to be reused before it is seen to be released.
 */
#ifndef CB_COLLECT_PRELOAD_RECORD_H
#define CB_COLLECT_PRELOAD_RECORD_H

#include "collect/preload/call_path.h"
#include "collect/preload/channel.h"

#define CB_LARGEST_HELD_FREE 512

/** Sends an event, after the free that cb_record_free held back. The channel must be open. */
CB_FAST_PATH void cb_record(enum cb_event_type type, uint32_t value, uint64_t time,
                            const uint64_t *body, size_t count)
{
    if (cb_self.unsent_free) {
        cb_channel_send(CB_EVENT_FREE, 0, time, (uint64_t[]){cb_self.unsent_free}, 1);
        cb_self.unsent_free = 0;
    }
    cb_channel_send(type, value, time, body, count);
}

CB_FAST_PATH void cb_record_new(enum cb_event_type type, const void *start, size_t size,
                                const struct cb_caller *caller)
{
    if (!cb_channel_open())
        return;
    uint32_t slot = cb_path_slot(caller);
    cb_record(type, slot, cb_stamp_in_order(), (uint64_t[]){(uintptr_t)start, size}, 2);
    cb_self.last_block = start;
    cb_channel_close();
}

CB_FAST_PATH void cb_record_address(enum cb_event_type type, const void *start)
{
    if (!cb_channel_open())
        return;
    cb_record(type, 0, cb_stamp(), (uint64_t[]){(uintptr_t)start}, 1);
    cb_channel_close();
}

/**
 * Reading the time is the dearest part of an event. With one thread, only that thread's next event
 * can reuse the block, so the free waits for it and shares its stamp. Starting a thread allocates.
 * Not for larger blocks, which would be blamed for the clearing of their successors.
 */
CB_FAST_PATH void cb_record_free(void *block)
{
    if (__libc_single_threaded && !cb_self.unsent_free && cb_real.malloc_usable_size &&
        cb_real.malloc_usable_size(block) <= CB_LARGEST_HELD_FREE)
        cb_self.unsent_free = (uintptr_t)block;
    else
        cb_record_address(CB_EVENT_FREE, block);
}

CB_FAST_PATH void cb_record_range(enum cb_event_type type, const void *start, size_t size)
{
    if (!cb_channel_open())
        return;
    cb_record(type, 0, cb_stamp(), (uint64_t[]){(uintptr_t)start, size}, 2);
    cb_channel_close();
}

#endif
