/* SPDX-License-Identifier: MIT */
/* Succeeds if this user may open a perf event, and otherwise prints why not. */
#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void)
{
    struct perf_event_attr attributes = {.type = PERF_TYPE_SOFTWARE,
                                         .size = sizeof(attributes),
                                         .config = PERF_COUNT_SW_PAGE_FAULTS,
                                         .exclude_kernel = 1,
                                         .exclude_hv = 1};
    if (syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0) >= 0)
        return 0;
    puts(strerror(errno));
    return 1;
}
