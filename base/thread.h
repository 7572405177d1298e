/* SPDX-License-Identifier: MIT */
/** @file Helper threads. */
#ifndef CB_BASE_THREAD_H
#define CB_BASE_THREAD_H

#include <pthread.h>
#include <signal.h>

#include "base/error.h"

/** Starts a thread that leaves all signals to the main one. */
static inline struct cb_error *cb_thread_start(void *(*routine)(void *), void *argument,
                                               pthread_t *ret)
{
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    int status = pthread_create(ret, NULL, routine, argument);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return status ? cb_error_from_errno(status, "cannot start a thread") : NULL;
}

#endif
