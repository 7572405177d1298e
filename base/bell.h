/* SPDX-License-Identifier: MIT */
/** @file Sleeping on and waking a cb_bell, for code that has libc. Async-signal-safe. */
#ifndef CB_BASE_BELL_H
#define CB_BASE_BELL_H

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/ring.h"

static inline void cb_bell_wake(struct cb_bell *bell)
{
    if (cb_bell_ring(bell))
        syscall(SYS_futex, &bell->rings, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

/** Returns early if the bell has rung since cb_bell_listen gave @p heard. */
static inline void cb_bell_sleep(struct cb_bell *bell, uint32_t heard, unsigned milliseconds)
{
    struct timespec timeout = {milliseconds / 1000, milliseconds % 1000 * 1000000L};
    cb_bell_prepare_sleep(bell);
    syscall(SYS_futex, &bell->rings, FUTEX_WAIT, heard, &timeout, NULL, 0);
}

#endif
