/* SPDX-License-Identifier: MIT */
/* A child that runs on the stack of the thread that forked it. */
#include <pthread.h>
#include <sys/wait.h>

#include "tests/locals/programs/touch.h"

static void *work(void *unused)
{
    char table[ROOM];
    if (!fork()) {
        touch(table, 7);
        _exit(0);
    }
    wait(NULL);
    return unused;
}

int main(void)
{
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    pthread_t worker;
    CHECK(pthread_create(&worker, NULL, work, NULL) == 0 && pthread_join(worker, NULL) == 0);
    expect("table (in work)", 7);
    return 0;
}
