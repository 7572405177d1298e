/* SPDX-License-Identifier: MIT */
/** @file C++ operators new and delete. */
#ifndef CB_COLLECT_PRELOAD_HOOK_NEW_H
#define CB_COLLECT_PRELOAD_HOOK_NEW_H

/** Finds the next definitions. Doing so on first use could deadlock with a thread in dlopen. */
void cb_operators_resolve(void);

#endif
