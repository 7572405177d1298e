/* SPDX-License-Identifier: MIT */
#include "collect/preload/call_path.h"

#include "collect/preload/channel.h"

bool cb_path_cache_reset(struct cb_path_cache **cache)
{
    if (*cache)
        memset(*cache, 0, offsetof(struct cb_path_cache, shortcuts));
    else
        *cache = cb_map_private(sizeof(**cache));
    return *cache;
}

/**
 * Lists the path without the interposer's frames and without repeats: otherwise a recursive
 * function would have as many paths as it makes calls.
 */
static size_t list_frames(uintptr_t innermost, const struct cb_unwound *stack, uint64_t *frames)
{
    size_t count = 0;
    uint64_t maybe_seen = 0;
    for (uint32_t i = 0; i <= stack->count; i++) {
        uint64_t address = (i ? stack->return_addresses[i - 1] : innermost) & CB_CODE_ADDRESS_MASK;
        uint64_t bit = 1ULL << cb_hash_slot(address, 6);
        bool skip = cb_span_has(cb_host.interposer, address);
        for (size_t j = 0; (maybe_seen & bit) && j < count && !skip; j++)
            skip = frames[j] == address;
        maybe_seen |= bit;
        if (!skip)
            frames[count++] = address;
    }
    return count;
}

uint32_t cb_path_slot_slowly(const struct cb_caller *caller, uint64_t key)
{
    struct cb_path_cache *cache = cb_self.paths;
    struct cb_shortcut uncached, *shortcut = &uncached;
    if (cache) {
        size_t set = key >> (64 - CB_SHORTCUT_SET_BITS);
        unsigned way = 0;
        while (way < CB_SHORTCUT_WAYS && cache->keys[set][way])
            way++;
        if (way == CB_SHORTCUT_WAYS)
            way = cb_hash_slot(cache->replacements++, 8) % CB_SHORTCUT_WAYS;
        cache->keys[set][way] = key;
        shortcut = &cache->shortcuts[set][way];
    }
    cb_unwind(caller, &shortcut->stack);

    uint64_t frames[CB_MAX_FRAMES];
    size_t count = list_frames(caller->return_address, &shortcut->stack, frames);
    uint64_t hash = cb_load_relaxed(&cb_unload_count);
    for (size_t i = 0; i < count; i++)
        hash = cb_hash_add(hash, frames[i]);
    shortcut->path_hash = hash;

    uint32_t slot = cache ? hash % CB_PATH_SLOTS : 0;
    if (!cache || cache->slots[slot] != hash)
        cb_channel_send(CB_EVENT_PATH, slot, cb_stamp(), frames, count);
    if (cache)
        cache->slots[slot] = hash;
    return slot;
}
