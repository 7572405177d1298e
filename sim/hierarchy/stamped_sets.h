/* SPDX-License-Identifier: MIT */
/**
 * @file An LRU cache in which a hit takes one comparison and one store.
 *
 * A line keeps its slot, and each use stamps the slot with the time. Only a miss looks at the set:
 * it compares 16-bit fingerprints to be sure that the line is absent, and evicts the least stamp.
 * Lines go by the address at which they start.
 */
#ifndef CB_SIM_HIERARCHY_STAMPED_SETS_H
#define CB_SIM_HIERARCHY_STAMPED_SETS_H

#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "base/batch.h"
#include "base/caches/geometry.h"
#include "base/hash.h"

#define CB_MAX_STAMPED_WAYS 32
/** Sets are padded with unused slots to a multiple of this. */
#define CB_STAMP_LANES 8
#define CB_NO_SLOT UINT32_MAX
/**
 * The slots of this many accesses are guessed before any is stamped. The host would otherwise hold
 * each guess back until it knows where the stamp before it goes.
 */
#define CB_GUESSES_AT_ONCE 4
/** The number of sets of nearly all real first levels, which the engines have compiled in. */
#define CB_USUAL_SETS 64
/** The guesses should fit in the host's L1. */
#define CB_GUESS_BITS 12

/** The start of a cache's memory. Guesses are for a unit that sees every access. */
struct cb_slot_guesses {
    /** By the low byte of an access's info: at how many offsets in a line it does not straddle. */
    uint64_t room[256];
    /** By a hash of a line: the slot in which such a line was last found. */
    uint32_t slots[1 << CB_GUESS_BITS];
    /** All ones for the unused slots among the last CB_STAMP_LANES of a set. */
    uint32_t padding[CB_STAMP_LANES];
} __attribute__((aligned(64)));

struct cb_stamped_sets {
    uint32_t sets, ways, stride;
    unsigned line_bits;
    struct cb_slot_guesses *guesses;
    /** For each slot. All are 0 while it is empty. */
    uint32_t *stamps;
    uint16_t *fingerprints;
    uint64_t *starts;
};

/** Whether this processor runs the code that was compiled with the functions below. */
bool cb_stamped_sets_can_run(void);

CB_MUST_CHECK bool cb_stamped_sets_init(struct cb_stamped_sets *cache,
                                        const struct cb_shape *shape);
/** Accepts a zeroed cache. */
void cb_stamped_sets_deinit(struct cb_stamped_sets *cache);

void cb_stamped_sets_empty(struct cb_stamped_sets *cache, uint32_t slot);

/** Makes the stamps below @p bound at most CB_MAX_STAMPED_WAYS, and keeps each set's order. */
void cb_stamped_sets_shrink_stamps(struct cb_stamped_sets *cache, uint32_t bound);

static inline size_t cb_stamped_slots(const struct cb_stamped_sets *cache)
{
    return (size_t)cache->sets * cache->stride;
}

/** A cache in the memory at @p guesses. The compiler makes use of constant arguments. */
CB_FAST_PATH struct cb_stamped_sets cb_lay_out_sets(struct cb_slot_guesses *guesses, uint32_t sets,
                                                    uint32_t ways, uint32_t stride,
                                                    unsigned line_bits)
{
    size_t slots = (size_t)sets * stride;
    uint32_t *stamps = (uint32_t *)(guesses + 1);
    uint16_t *fingerprints = (uint16_t *)(stamps + slots);
    return (struct cb_stamped_sets){
        sets,    ways,   stride,       line_bits,
        guesses, stamps, fingerprints, (uint64_t *)(fingerprints + slots)};
}

CB_FAST_PATH uint32_t cb_line_hash(const struct cb_stamped_sets *cache, uint64_t address)
{
    return (uint32_t)(address >> cache->line_bits) * CB_GOLDEN_32;
}

/** The guess for the line of @p address. It is right if the slot's start is the line's. */
CB_FAST_PATH uint32_t *cb_slot_guess(const struct cb_stamped_sets *cache, uint64_t address)
{
    return &cache->guesses->slots[cb_line_hash(cache, address) >> (32 - CB_GUESS_BITS)];
}

/** Whether all of the access is in the line of a slot that was guessed for it. */
CB_FAST_PATH bool cb_slot_holds(const struct cb_stamped_sets *cache, size_t slot,
                                const struct cb_access *access)
{
    return access->address - cache->starts[slot] < cache->guesses->room[(uint8_t)access->info];
}

CB_FAST_PATH uint16_t cb_fingerprint(const struct cb_stamped_sets *cache, uint64_t start)
{
    return cb_line_hash(cache, start) >> 16 | 1;
}

/** The first slot of the line's set. */
CB_FAST_PATH uint32_t cb_stamped_set(const struct cb_stamped_sets *cache, uint64_t start)
{
    return cb_set_of(start >> cache->line_bits, cache->sets) * cache->stride;
}

/** A bit for each way that has the line's fingerprint. */
CB_FAST_PATH uint32_t cb_stamped_matches(const struct cb_stamped_sets *cache, uint32_t set,
                                         uint64_t start)
{
    const uint16_t *fingerprints = cache->fingerprints + set;
    uint16_t wanted = cb_fingerprint(cache, start);
    uint32_t matches = 0;
#ifdef __AVX2__
    uint32_t way = 0;
    do {
        __m128i equal = _mm_cmpeq_epi16(_mm_load_si128((const __m128i *)(fingerprints + way)),
                                        _mm_set1_epi16((short)wanted));
        matches |= (uint32_t)_mm_movemask_epi8(_mm_packs_epi16(equal, _mm_setzero_si128())) << way;
    } while ((way += CB_STAMP_LANES) < cache->stride);
#else
    for (uint32_t way = 0; way < cache->ways; way++)
        matches |= (uint32_t)(fingerprints[way] == wanted) << way;
#endif
    return matches;
}

/** Gives the line's slot, or CB_NO_SLOT. */
CB_FAST_PATH uint32_t cb_stamped_find(const struct cb_stamped_sets *cache, uint32_t set,
                                      uint64_t start)
{
    for (uint32_t matches = cb_stamped_matches(cache, set, start); matches;
         matches &= matches - 1) {
        uint32_t slot = set + __builtin_ctz(matches);
        if (cb_likely(cache->starts[slot] == start))
            return slot;
    }
    return CB_NO_SLOT;
}

/** The set's lowest empty slot, or else the one that was used longest ago. */
CB_FAST_PATH uint32_t cb_stamped_victim(const struct cb_stamped_sets *cache, uint32_t set)
{
#ifdef __AVX2__
    const __m256i *stamps = (const __m256i *)(cache->stamps + set);
    uint32_t last = cache->stride / CB_STAMP_LANES - 1;
    __m256i end = _mm256_or_si256(stamps[last], *(const __m256i *)cache->guesses->padding);
    __m256i least = end;
    for (uint32_t i = 0; i < last; i++)
        least = _mm256_min_epu32(least, stamps[i]);
    least = _mm256_min_epu32(least, _mm256_permute2x128_si256(least, least, 1));
    least = _mm256_min_epu32(least, _mm256_shuffle_epi32(least, 0x4e));
    least = _mm256_min_epu32(least, _mm256_shuffle_epi32(least, 0xb1));
    uint32_t matches = _mm256_movemask_ps((__m256)_mm256_cmpeq_epi32(end, least));
    for (uint32_t i = last; i--;)
        matches = matches << CB_STAMP_LANES |
                  _mm256_movemask_ps((__m256)_mm256_cmpeq_epi32(stamps[i], least));
    return set + __builtin_ctz(matches);
#else
    uint64_t least = UINT64_MAX;
    for (uint32_t slot = set; slot < set + cache->ways; slot++)
        least = CB_MIN(least, (uint64_t)cache->stamps[slot] << 32 | slot);
    return (uint32_t)least;
#endif
}

/** The caller stamps the slot. */
CB_FAST_PATH void cb_stamped_fill(const struct cb_stamped_sets *cache, uint32_t slot,
                                  uint64_t start)
{
    cache->starts[slot] = start;
    cache->fingerprints[slot] = cb_fingerprint(cache, start);
}

#endif
