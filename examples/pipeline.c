/* SPDX-License-Identifier: MIT */
/*
 * Two stages of a pipeline work on a batch each, and count their progress for a monitor.
 *
 * The problem: the two counters share a line, which the threads take from each other at every
 * update although neither reads the other's counter.
 * The fix (-DFIXED): align each counter to a line.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define BATCHES 400
#define BATCH_SIZE 25000

#ifndef FIXED
#define OWN_LINE
#else
#define OWN_LINE _Alignas(64)
#endif

_Alignas(64) struct progress {
    OWN_LINE atomic_long parsed;
    OWN_LINE atomic_long written;
} progress;

static int batch_size;

static void run_stage(const char *name, atomic_long *counter, pthread_barrier_t *handover)
{
    pthread_setname_np(pthread_self(), name);
    int size = batch_size;
    for (int batch = 0; batch < BATCHES; batch++) {
        for (int i = 0; i < size; i++)
            atomic_fetch_add_explicit(counter, 1, memory_order_relaxed);
        pthread_barrier_wait(handover);
    }
}

static void *parse_records(void *handover)
{
    run_stage("parser", &progress.parsed, handover);
    return NULL;
}

static void *write_records(void *handover)
{
    run_stage("writer", &progress.written, handover);
    return NULL;
}

int main(int argc, char **argv)
{
    batch_size = argc > 1 ? atoi(argv[1]) : BATCH_SIZE;
    pthread_barrier_t handover;
    pthread_t parser, writer;
    if (pthread_barrier_init(&handover, NULL, 2) ||
        pthread_create(&parser, NULL, parse_records, &handover) ||
        pthread_create(&writer, NULL, write_records, &handover))
        return 1;
    pthread_join(parser, NULL);
    pthread_join(writer, NULL);
    printf("parsed %ld records and wrote %ld\n", (long)progress.parsed, (long)progress.written);
    return 0;
}
