/* SPDX-License-Identifier: MIT */
/*
 * Accounts for the requests of a server's sessions, which arrive in any order.
 *
 * The problem: the three fields that a request touches are parted by buffers, and lie in three
 * different lines and pages.
 * The fix (-DFIXED): declare them side by side.
 */
#include <stdio.h>
#include <stdlib.h>

#define SESSIONS 20000
#define REQUESTS 12000000

struct session {
    long requests;
#ifdef FIXED
    long bytes, last_seen;
#endif
    char input[4096];
#ifndef FIXED
    long bytes;
#endif
    char output[4096];
#ifndef FIXED
    long last_seen;
#endif
    char user[40];
};

static void note_request(struct session *session, long bytes, long now)
{
    session->requests++;
    session->bytes += bytes;
    session->last_seen = now;
}

int main(int argc, char **argv)
{
    int requests = argc > 1 ? atoi(argv[1]) : REQUESTS;
    struct session *sessions = calloc(SESSIONS, sizeof(*sessions));
    if (!sessions)
        return 1;
    unsigned client = 1;
    for (long now = 0; now < requests; now++) {
        client = client * 1664525 + 1013904223;
        note_request(&sessions[(client >> 8) % SESSIONS], now % 1024, now);
    }
    printf("the first session made %ld requests for %ld bytes, the last at %ld\n",
           sessions->requests, sessions->bytes, sessions->last_seen);
    free(sessions);
    return 0;
}
