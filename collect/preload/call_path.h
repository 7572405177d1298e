/* SPDX-License-Identifier: MIT */
/**
 * @file Recognises call paths, so that each is unwound and sent only once.
 *
 * A hook's return address and stack pointer select a few shortcuts. Each remembers where the return
 * addresses of one path lay on the stack; if they are all still there, this is that path.
 */
#ifndef CB_COLLECT_PRELOAD_CALL_PATH_H
#define CB_COLLECT_PRELOAD_CALL_PATH_H

#include "base/hash.h"
#include "collect/preload/unwind.h"

#define CB_SHORTCUT_SET_BITS 7
#define CB_SHORTCUT_WAYS 4

struct cb_shortcut {
    uint64_t path_hash;
    struct cb_unwound stack;
};

struct cb_path_cache {
    uint64_t keys[1 << CB_SHORTCUT_SET_BITS][CB_SHORTCUT_WAYS];
    /** The hash of the path that the collector has in each slot. */
    uint64_t slots[CB_PATH_SLOTS];
    unsigned replacements;
    struct cb_shortcut shortcuts[1 << CB_SHORTCUT_SET_BITS][CB_SHORTCUT_WAYS];
};

/** Empties a cache, or makes one if the pointer is null. */
bool cb_path_cache_reset(struct cb_path_cache **cache);

uint32_t cb_path_slot_slowly(const struct cb_caller *caller, uint64_t key);

static inline bool cb_shortcut_holds(const struct cb_shortcut *shortcut, uintptr_t stack_pointer)
{
    /* Innermost first: each match shows that the next place is on the stack too. */
#pragma GCC unroll 4
    for (uint32_t i = 0; i < shortcut->stack.count; i++) {
        if (*(const uintptr_t *)(stack_pointer + shortcut->stack.offsets[i]) !=
            shortcut->stack.return_addresses[i])
            return false;
    }
    return true;
}

/** The slot of the caller's path, which is sent first if it is new. The channel must be open. */
CB_FAST_PATH uint32_t cb_path_slot(const struct cb_caller *caller)
{
    const struct cb_path_cache *cache = cb_self.paths;
    uint64_t key = cb_hash_add(caller->return_address + cb_self.path_hint * CB_GOLDEN,
                               (caller->stack_pointer << 16) + cb_load_relaxed(&cb_unload_count));
    cb_self.path_hint = 0;
    size_t set = key >> (64 - CB_SHORTCUT_SET_BITS);
    for (unsigned way = 0; cache && way < CB_SHORTCUT_WAYS; way++) {
        const struct cb_shortcut *shortcut = &cache->shortcuts[set][way];
        if (cache->keys[set][way] != key || !cb_shortcut_holds(shortcut, caller->stack_pointer))
            continue;
        uint32_t slot = shortcut->path_hash % CB_PATH_SLOTS;
        if (cb_likely(cache->slots[slot] == shortcut->path_hash))
            return slot;
    }
    return cb_path_slot_slowly(caller, key);
}

#endif
