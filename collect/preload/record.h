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

#define CB_FAST_PATH static inline __attribute__((always_inline))

CB_FAST_PATH void cb_record_new(enum cb_event_type type, const void *start, size_t size,
                                const struct cb_caller *caller)
{
    if (!cb_channel_open())
        return;
    uint32_t slot = cb_path_slot(caller);
    cb_channel_send(type, slot, cb_stamp_in_order(), (uint64_t[]){(uintptr_t)start, size}, 2);
    cb_self.last_block = start;
    cb_channel_close();
}

CB_FAST_PATH void cb_record_address(enum cb_event_type type, const void *start)
{
    if (!cb_channel_open())
        return;
    cb_channel_send(type, 0, cb_stamp(), (uint64_t[]){(uintptr_t)start}, 1);
    cb_channel_close();
}

CB_FAST_PATH void cb_record_range(enum cb_event_type type, const void *start, size_t size)
{
    if (!cb_channel_open())
        return;
    cb_channel_send(type, 0, cb_stamp(), (uint64_t[]){(uintptr_t)start, size}, 2);
    cb_channel_close();
}

#endif
