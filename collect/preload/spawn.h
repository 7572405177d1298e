/* SPDX-License-Identifier: MIT */
/** @file Starts a collector for a program that was given nothing but LD_PRELOAD. */
#ifndef CB_COLLECT_PRELOAD_SPAWN_H
#define CB_COLLECT_PRELOAD_SPAWN_H

/**
 * Returns once the collector samples every thread, with the session's id, which it has also put in
 * the environment for descendants. Null if there is no collector.
 */
const char *cb_spawn_collector(void);

#endif
