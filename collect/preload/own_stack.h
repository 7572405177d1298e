/* SPDX-License-Identifier: MIT */
/** @file A stack for deep work, since a hook may be called on a very small one. */
#ifndef CB_COLLECT_PRELOAD_OWN_STACK_H
#define CB_COLLECT_PRELOAD_OWN_STACK_H

/**
 * Signals wait meanwhile, so no handler runs on the wrong stack or jumps out of the work. There is
 * one such stack: callers must exclude each other.
 */
void cb_run_on_own_stack(void (*function)(void *), void *argument);

#endif
