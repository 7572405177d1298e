/* SPDX-License-Identifier: MIT */
/* The macros of cacheblame.h end here. */
#include "base/announcement.h"
#include "collect/preload/record.h"

CB_EXPORT cacheblame_listener_ cacheblame_hear_;

CB_EXPORT void cacheblame_hear_(unsigned long action, unsigned long start, unsigned long size,
                                unsigned long old, const char *name, const char *type)
{
    struct cb_caller caller = CB_CALLER();
    if (action > CACHEBLAME_RELEASE_ || !cb_enter(caller.return_address))
        return;
    if (cb_channel_open()) {
        uint64_t body[CB_ANNOUNCEMENT_WORDS];
        uint32_t slot = cb_action_makes_block(action) ? cb_path_slot(&caller) : 0;
        size_t count = cb_pack_announcement(body, (uint64_t[]){start, size, old, 0}, name, type);
        if (cb_action_is_mark(action))
            cb_record(CB_EVENT_MARK, action, cb_stamp_in_order(), NULL, 0);
        else
            cb_record(CB_EVENT_ANNOUNCE, action | slot << CB_ACTION_BITS, cb_stamp_in_order(), body,
                      count);
        cb_channel_close();
    }
    cb_leave();
}
