/* SPDX-License-Identifier: MIT */
/*
 * Accounts for the requests of a server's sessions, which arrive in any order.
 *
 * The problem: the three fields that a request touches lie in three different lines.
 * The fix (-DFIXED): declare them side by side.
 */
#include <stdio.h>
#include <stdlib.h>

#define SESSIONS 30000
#define REQUESTS 200000

struct session {
    long requests;
#ifdef FIXED
    long bytes, last_seen;
#endif
    char user[72];
#ifndef FIXED
    long bytes;
#endif
    char address[72];
#ifndef FIXED
    long last_seen;
#endif
    char token[88];
};

static void note_request(struct session *session, long bytes, long now)
{
    session->requests++;
    session->bytes += bytes;
    session->last_seen = now;
}

int main(void)
{
    struct session *sessions = calloc(SESSIONS, sizeof(*sessions));
    if (!sessions)
        return 1;
    for (long now = 0; now < REQUESTS; now++)
        note_request(&sessions[lrand48() % SESSIONS], now % 1500, now);
    printf("the first session made %ld requests for %ld bytes, the last at %ld\n",
           sessions->requests, sessions->bytes, sessions->last_seen);
    free(sessions);
    return 0;
}
