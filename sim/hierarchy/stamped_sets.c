/* SPDX-License-Identifier: MIT */
#include "sim/hierarchy/stamped_sets.h"

#include "base/pages.h"

bool cb_stamped_sets_can_run(void)
{
#ifdef __x86_64__
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
           __builtin_cpu_supports("bmi2");
#else
    return true;
#endif
}

/** The arrays are one mapping, which ends with the start of one more slot. */
static size_t mapping_size(size_t slots)
{
    return sizeof(struct cb_slot_guesses) +
           slots * (sizeof(uint32_t) + sizeof(uint16_t) + sizeof(uint64_t)) + sizeof(uint64_t);
}

/** An empty slot seems to have line 0, so send that line's guess to the extra slot. */
static void forget_line_zero(struct cb_stamped_sets *cache)
{
    *cb_slot_guess(cache, 0) = cb_stamped_slots(cache);
}

bool cb_stamped_sets_init(struct cb_stamped_sets *cache, const struct cb_shape *shape)
{
    uint32_t stride = cb_align_up(shape->ways, CB_STAMP_LANES);
    struct cb_slot_guesses *guesses = cb_pages_alloc(mapping_size((size_t)shape->sets * stride));
    if (!guesses)
        return false;
    *cache = cb_lay_out_sets(guesses, shape->sets, shape->ways, stride, shape->line_bits);
    for (uint32_t way = shape->ways; way < stride; way++)
        guesses->padding[way % CB_STAMP_LANES] = UINT32_MAX;
    uint64_t line_size = 1ULL << shape->line_bits;
    for (size_t info = 0; info < CB_ARRAY_SIZE(guesses->room); info++)
        guesses->room[info] = line_size - CB_MIN(line_size, cb_access_size(info) - 1);
    /* Line 1 has another guess than line 0, so no access ever finds it in the extra slot. */
    cache->starts[cb_stamped_slots(cache)] = line_size;
    forget_line_zero(cache);
    return true;
}

void cb_stamped_sets_deinit(struct cb_stamped_sets *cache)
{
    cb_pages_free(CB_TAKE(cache->guesses), mapping_size(cb_stamped_slots(cache)));
}

void cb_stamped_sets_empty(struct cb_stamped_sets *cache, uint32_t slot)
{
    cache->starts[slot] = cache->stamps[slot] = cache->fingerprints[slot] = 0;
    forget_line_zero(cache);
}

static void rank_stamps(uint32_t *stamps, uint32_t ways, uint32_t bound)
{
    uint32_t old[CB_MAX_STAMPED_WAYS];
    memcpy(old, stamps, ways * sizeof(*old));
    for (uint32_t way = 0; way < ways; way++) {
        if (!old[way] || old[way] >= bound)
            continue;
        stamps[way] = 0;
        for (uint32_t other = 0; other < ways; other++)
            stamps[way] += old[other] <= old[way];
    }
}

void cb_stamped_sets_shrink_stamps(struct cb_stamped_sets *cache, uint32_t bound)
{
    for (size_t set = 0; set < cb_stamped_slots(cache); set += cache->stride) {
        uint32_t *stamps = cache->stamps + set;
        bool needed = false;
        for (uint32_t way = 0; way < cache->ways; way++)
            needed |= (stamps[way] > CB_MAX_STAMPED_WAYS) & (stamps[way] < bound);
        if (needed)
            rank_stamps(stamps, cache->ways, bound);
    }
}
