/* SPDX-License-Identifier: MIT */
/** @file Threads' stacks and thread-local storage. */
#ifndef CB_COLLECT_PRELOAD_HOOK_THREAD_H
#define CB_COLLECT_PRELOAD_HOOK_THREAD_H

/** Measures static TLS, and describes the calling thread's. The channel must be open. */
void cb_threads_init(void);

#endif
