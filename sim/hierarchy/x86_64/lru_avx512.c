/* SPDX-License-Identifier: MIT */
/* As lru_avx2.c, with sixteen ways in a register and masks in place of the blend. */
#include <immintrin.h>

#include "sim/hierarchy/lru_sets.h"

#define LANES 16

CB_FAST_PATH bool step(uint32_t *tags, unsigned ways, uint32_t wanted, const unsigned vectors)
{
    /* The last lane of the second source, and then the first source. */
    const __m512i shift = _mm512_setr_epi32(31, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14);
    __m512i *set = (__m512i *)tags;
    __m512i tag = _mm512_set1_epi32((int)wanted), old[CB_MAX_LRU_WAYS / LANES];
    uint32_t matches = 0;
#pragma GCC unroll 2
    for (unsigned v = 0; v < vectors; v++) {
        old[v] = _mm512_load_si512(set + v);
        matches |= (uint32_t)_mm512_cmpeq_epi32_mask(old[v], tag) << v * LANES;
    }
    uint32_t last = matches | 1u << (ways - 1), moving = last ^ (last - 1);
#pragma GCC unroll 2
    for (unsigned v = 0; v < vectors; v++) {
        __m512i moved = _mm512_permutex2var_epi32(old[v], shift, v ? old[v - 1] : tag);
        _mm512_store_si512(set + v,
                           _mm512_mask_mov_epi32(old[v], (uint16_t)(moving >> v * LANES), moved));
    }
    return !matches;
}

void cb_lru_avx512(const struct cb_lru_sets *cache, struct cb_lru_lookups *lookups)
{
    if (cache->ways <= CB_LRU_VECTOR_WAYS)
        cb_lru_avx2(cache, lookups);
    else if (cache->ways <= LANES)
        cb_lru_loop(cache, lookups, step, 1, cb_lru_stride(1 * LANES));
    else
        cb_lru_loop(cache, lookups, step, 2, cb_lru_stride(2 * LANES));
}
