/* SPDX-License-Identifier: MIT */
/* Announces its own faults in thread-local storage, to which the C library's clearing adds. */
#include <pthread.h>

#include "tests/programs/workload.h"

static __thread char thread_buffer[16 * LARGEST_PAGE];

static void *use_buffer(void *unused)
{
    fault_in(thread_buffer, 12);
    return unused;
}

int main(void)
{
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    use_buffer(NULL);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, use_buffer, NULL) == 0 && pthread_join(thread, NULL) == 0);
    expect("tls", 24);
    return 0;
}
