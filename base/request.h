/* SPDX-License-Identifier: MIT */
/** @file What the interposer asks of the tracer, when the program runs under one. */
#ifndef CB_BASE_REQUEST_H
#define CB_BASE_REQUEST_H

#define CACHEBLAME_REQUESTS_ONLY_
#include "include/cacheblame.h"

enum cb_request {
    /** (action, words, caller) The words are start, size, old start, name and type. */
    CB_REQUEST_ANNOUNCE = CACHEBLAME_REQUEST_ANNOUNCE_,
    /** () Answers with a small number that no other live thread has, and never with 0. */
    CB_REQUEST_THREAD = CACHEBLAME_REQUEST_BASE_ + 0x100,
    /** (type | value << 32, words, count) Puts an event among the accesses. */
    CB_REQUEST_EVENT,
};

/** CB_REQUEST_THREAD answers with less than this. */
#define CB_MAX_TRACED_THREADS 2048

#endif
