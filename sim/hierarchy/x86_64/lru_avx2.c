/* SPDX-License-Identifier: MIT */
/* One comparison finds the way. The ways before it move up by one, and the tag goes first. */
#include <immintrin.h>

#include "sim/hierarchy/lru_sets.h"

#define LANES 8

/** For each way: the lanes that move a vector's earlier ways up by one, and keep the later ones. */
static const _Alignas(32) uint32_t moves[LANES][LANES] = {
    {0, 1, 2, 3, 4, 5, 6, 7}, {0, 0, 2, 3, 4, 5, 6, 7}, {0, 0, 1, 3, 4, 5, 6, 7},
    {0, 0, 1, 2, 4, 5, 6, 7}, {0, 0, 1, 2, 3, 5, 6, 7}, {0, 0, 1, 2, 3, 4, 6, 7},
    {0, 0, 1, 2, 3, 4, 5, 7}, {0, 0, 1, 2, 3, 4, 5, 6}};

CB_FAST_PATH bool step(uint32_t *tags, unsigned ways, uint32_t wanted, const unsigned vectors)
{
    const __m256i rotation = _mm256_setr_epi32(7, 0, 1, 2, 3, 4, 5, 6);
    const __m256i lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    __m256i *set = (__m256i *)tags;
    __m256i tag = _mm256_set1_epi32((int)wanted), old[CB_MAX_LRU_WAYS / LANES];
    uint32_t matches = 0;
#pragma GCC unroll 4
    for (unsigned v = 0; v < vectors; v++) {
        old[v] = _mm256_load_si256(set + v);
        __m256 equal = _mm256_castsi256_ps(_mm256_cmpeq_epi32(old[v], tag));
        matches |= (uint32_t)_mm256_movemask_ps(equal) << v * LANES;
    }
    /* A miss displaces the last way. */
    unsigned last = __builtin_ctz(matches | 1u << (ways - 1));
    if (vectors == 1) {
        __m256i moved = _mm256_permutevar8x32_epi32(old[0], *(const __m256i *)moves[last]);
        _mm256_store_si256(set, _mm256_blend_epi32(moved, tag, 1));
        return !matches;
    }
    __m256i way = _mm256_set1_epi32((int)last), carried = tag;
#pragma GCC unroll 4
    for (unsigned v = 0; v < vectors; v++) {
        __m256i rotated = _mm256_permutevar8x32_epi32(old[v], rotation);
        __m256i moved = _mm256_blend_epi32(rotated, carried, 1);
        __m256i numbers = _mm256_add_epi32(lanes, _mm256_set1_epi32((int)v * LANES));
        _mm256_store_si256(set + v,
                           _mm256_blendv_epi8(moved, old[v], _mm256_cmpgt_epi32(numbers, way)));
        carried = rotated;
    }
    return !matches;
}

void cb_lru_avx2(const struct cb_lru_sets *cache, struct cb_lru_lookups *lookups)
{
    if (cache->ways <= LANES)
        cb_lru_loop(cache, lookups, step, 1, cb_lru_stride(1 * LANES));
    else if (cache->ways <= 2 * LANES)
        cb_lru_loop(cache, lookups, step, 2, cb_lru_stride(2 * LANES));
    else if (cache->ways <= 3 * LANES)
        cb_lru_loop(cache, lookups, step, 3, cb_lru_stride(3 * LANES));
    else
        cb_lru_loop(cache, lookups, step, 4, cb_lru_stride(4 * LANES));
}
