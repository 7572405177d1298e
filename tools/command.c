/* SPDX-License-Identifier: MIT */
#include "tools/command.h"

#include <errno.h>
#include <stdarg.h>

#include "base/text.h"
#include "collect/preload/protocol.h"

#define FIRST_PROGRESS_NS 1000000000
#define PROGRESS_INTERVAL_NS 250000000
#define CLEAR_LINE "\r\033[K"

static cb_file_list inputs;
static struct {
    uint64_t start_ns, next_ns;
    bool shown;
} progress;

void cb_say(const char *format, ...)
{
    char line[8192];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof(line), format, arguments);
    va_end(arguments);
    fprintf(stderr, "cacheblame: %s\n", cb_printable(line));
}

int cb_conclude(struct cb_error *error)
{
    int errnum = fflush(stdout) != 0 || ferror(stdout) ? errno ?: EIO : 0;
    error = error ?: cb_text_error();
    if (!error && errnum)
        error = cb_error_from_errno(errnum, "cannot write the output");
    if (!error)
        return 0;
    cb_say("%s", error->message);
    cb_error_destroy(error);
    return CB_EXIT_BAD_INPUT;
}

/** Returns the seconds since the first call if the line is to be drawn now, or else 0. */
static double progress_due(void)
{
    uint64_t now = cb_clock_nanoseconds();
    if (!progress.start_ns) {
        bool is_wanted = isatty(STDERR_FILENO) && strcmp(getenv("TERM") ?: "", "dumb") != 0;
        progress.start_ns = now;
        progress.next_ns = is_wanted ? now + FIRST_PROGRESS_NS : UINT64_MAX;
    }
    if (now < progress.next_ns)
        return 0;
    progress.next_ns = now + PROGRESS_INTERVAL_NS;
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (foreground > 0 && foreground != getpgrp())
        return 0;
    progress.shown = true;
    return (double)(now - progress.start_ns) / 1e9;
}

static void show_progress(uint64_t accesses)
{
    double seconds = progress_due();
    /* The cursor stays at the start, so that the program's own output writes over the line. */
    if (seconds > 0)
        dprintf(STDERR_FILENO, CLEAR_LINE "simulating: %.0f s, %.0f M accesses\r", seconds,
                (double)accesses / 1e6);
}

void cb_show_timed_progress(const char *activity, int total_seconds)
{
    double seconds = progress_due();
    if (seconds > 0)
        dprintf(STDERR_FILENO, CLEAR_LINE "%s: %.0f of %d s\r", activity, seconds, total_seconds);
}

static void end_progress(void)
{
    if (progress.shown)
        dprintf(STDERR_FILENO, CLEAR_LINE);
    progress.shown = false;
}

const struct cb_frontend cb_this_command = {cb_say, show_progress, end_progress, &inputs};
