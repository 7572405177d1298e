/* SPDX-License-Identifier: MIT */
/* The marks of cacheblame.h under live sampling. A tracer hears of them directly. */
#include "collect/preload/record.h"

CB_EXPORT void cacheblame_count_(int on)
{
    if (!cb_enter((uintptr_t)__builtin_return_address(0)))
        return;
    if (cb_channel_open()) {
        cb_record(CB_EVENT_MARK, on != 0, cb_stamp_in_order(), NULL, 0);
        cb_channel_close();
    }
    cb_leave();
}
