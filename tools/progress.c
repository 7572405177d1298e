/* SPDX-License-Identifier: MIT */
#include "tools/progress.h"

#include <stdio.h>

#include "collect/preload/protocol.h"

#define FIRST_NS 1000000000
#define INTERVAL_NS 250000000
#define CLEAR_LINE "\r\033[K"

struct cb_progress cb_progress_start(bool quiet)
{
    const char *type = getenv("TERM");
    uint64_t now = cb_clock_nanoseconds();
    return (struct cb_progress){.enabled = !quiet && isatty(STDERR_FILENO) &&
                                           !(type && strcmp(type, "dumb") == 0),
                                .start_ns = now,
                                .next_ns = now + FIRST_NS};
}

void cb_progress_show(struct cb_progress *progress, uint64_t accesses)
{
    uint64_t now = progress->enabled ? cb_clock_nanoseconds() : 0;
    if (now < progress->next_ns)
        return;
    progress->next_ns = now + INTERVAL_NS;
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (foreground > 0 && foreground != getpgrp())
        return;
    /* The cursor stays at the start, so that the program's own output writes over the line. */
    double seconds = (double)(now - progress->start_ns) / 1e9;
    dprintf(STDERR_FILENO, CLEAR_LINE "simulating: %.0f s, %.0f M accesses\r", seconds,
            (double)accesses / 1e6);
    progress->shown = true;
}

void cb_progress_end(struct cb_progress *progress)
{
    if (progress->shown)
        dprintf(STDERR_FILENO, CLEAR_LINE);
    progress->shown = false;
}
