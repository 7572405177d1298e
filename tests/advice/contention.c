/* SPDX-License-Identifier: MIT */
/*
 * For the synthetic PMU, which takes the outcome of a page fault from its offset. One thread's
 * loads of `watched` find the line changed, and another thread stores to `written` beside it.
 * With an argument the same thread does both, which is no evidence of false sharing.
 */
#include <pthread.h>

#include "tests/hardware/pmu/protocol.h"
#include "tests/programs/workload.h"

#define RECORDS 64

struct record {
    char before[0xa05 + 16 * CONTENDED];
    char watched;
    char between[16 * (STORE_HIT - CONTENDED) - 1];
    char written;
    char after[4096 - (0xa05 + 16 * STORE_HIT) - 1];
};

static volatile struct record records[RECORDS] __attribute__((aligned(4096)));

static void *store(void *unused)
{
    CHECK(madvise((void *)records, sizeof(records), MADV_DONTNEED) == 0);
    for (int i = 0; i < RECORDS; i++)
        records[i].written = 1;
    return unused;
}

int main(int argc, char **argv)
{
    (void)argv;
    CHECK(offset_of_outcome(CONTENDED) == offsetof(struct record, watched));
    for (int i = 0; i < RECORDS; i++)
        records[i].watched = 1;
    pthread_t thread;
    if (argc > 1)
        store(NULL);
    else
        CHECK(pthread_create(&thread, NULL, store, NULL) == 0 && pthread_join(thread, NULL) == 0);
    return 0;
}
