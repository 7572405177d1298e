/* SPDX-License-Identifier: MIT */
/**
 * @file A ring in shared memory with one producer and one consumer. Needs no libc.
 *
 * Positions count bytes since the ring was made and never wrap; the data's size is a power of two.
 * The producer writes data and then releases `head`; the consumer acquires `head`, reads, and then
 * releases `tail`. So neither sees the other's position before the bytes that it covers. The
 * kernel's perf_event rings follow the same rule.
 */
#ifndef CB_BASE_RING_H
#define CB_BASE_RING_H

#include <stdint.h>

#define cb_load_acquire(pointer) __atomic_load_n((pointer), __ATOMIC_ACQUIRE)
#define cb_store_release(pointer, value) __atomic_store_n((pointer), (value), __ATOMIC_RELEASE)
#define cb_load_relaxed(pointer) __atomic_load_n((pointer), __ATOMIC_RELAXED)
#define cb_store_relaxed(pointer, value) __atomic_store_n((pointer), (value), __ATOMIC_RELAXED)

/** Keeps a member off its neighbours' cache lines, and off the lines that are fetched with them. */
#define CB_OWN_LINE __attribute__((aligned(128)))

/** A futex word that costs its ringer no system call unless someone sleeps on it. */
struct cb_bell {
    uint32_t rings;
    uint32_t sleeping;
};

struct cb_ring {
    CB_OWN_LINE uint64_t head;
    CB_OWN_LINE uint64_t tail;
    /** Rung by the consumer when it has made room. */
    struct cb_bell room;
};

/** Call after changing what the sleeper waits for. If true, futex-wake `rings`. */
static inline int cb_bell_ring(struct cb_bell *bell)
{
    __atomic_fetch_add(&bell->rings, 1, __ATOMIC_SEQ_CST);
    if (!__atomic_exchange_n(&bell->sleeping, 0, __ATOMIC_SEQ_CST))
        return 0;
    /* The sleeper may have listened since. It must not go to sleep now that its flag is gone. */
    __atomic_fetch_add(&bell->rings, 1, __ATOMIC_SEQ_CST);
    return 1;
}

/** Call before checking the condition, and give the result to the futex wait. */
static inline uint32_t cb_bell_listen(const struct cb_bell *bell)
{
    return __atomic_load_n(&bell->rings, __ATOMIC_SEQ_CST);
}

/** Call right before the futex wait. */
static inline void cb_bell_prepare_sleep(struct cb_bell *bell)
{
    __atomic_store_n(&bell->sleeping, 1, __ATOMIC_SEQ_CST);
}

/** Copies @p size bytes from @p position, which may run over the end of the data. */
static inline void cb_ring_copy(void *to, const void *data, uint64_t data_size, uint64_t position,
                                uint64_t size)
{
    uint64_t offset = position & (data_size - 1);
    uint64_t first = size < data_size - offset ? size : data_size - offset;
    __builtin_memcpy(to, (const char *)data + offset, first);
    __builtin_memcpy((char *)to + first, data, size - first);
}

#endif
