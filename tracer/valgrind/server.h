/* SPDX-License-Identifier: MIT */
/** @file Our end of the Valgrind tool's protocol.h: takes batches from every traced process. */
#ifndef CB_TRACER_VALGRIND_SERVER_H
#define CB_TRACER_VALGRIND_SERVER_H

#include "tracer/follower.h"

#define CB_VALGRIND_NEWS_SIZE 256

struct cb_valgrind_server;

struct cb_valgrind_news {
    size_t connections;
    /** Some process was still running at the finish. */
    bool cut_short;
    /** The first line that matters of what Valgrind had to say, or empty. */
    char crash[CB_VALGRIND_NEWS_SIZE];
    /** The first thing that it refused a program, as the object of "refused"; or empty. */
    char refusal[CB_VALGRIND_NEWS_SIZE];
    /** The same for a system call that it does not know, which old kernels refuse too. */
    char unknown_call[CB_VALGRIND_NEWS_SIZE];
    /** A program that ran without the tracer, or empty. */
    char native[CB_VALGRIND_NEWS_SIZE];
};

/** It keeps @p news up to date. */
struct cb_error *cb_valgrind_server_create(bool marks_blocks, struct cb_valgrind_news *news,
                                           struct cb_valgrind_server **ret);
/** Processes that are still traced run on, with their accesses going nowhere. */
void cb_valgrind_server_destroy(struct cb_valgrind_server *server);

/** For the tracer's socket option. */
const char *cb_valgrind_server_name(const struct cb_valgrind_server *server);

/** Gives the follower what has arrived, or waits a little for something to. */
struct cb_error *cb_valgrind_server_step(struct cb_valgrind_server *server,
                                         struct cb_follower *follower);
/** Gives the follower what is left, and ends every process. */
struct cb_error *cb_valgrind_server_finish(struct cb_valgrind_server *server,
                                           struct cb_follower *follower);

#endif
