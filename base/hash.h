/* SPDX-License-Identifier: MIT */
/** @file Non-cryptographic hashing and a seeded random generator. Needs no libc. */
#ifndef CB_BASE_HASH_H
#define CB_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

/** 2^64 and 2^32 divided by the golden ratio. */
#define CB_GOLDEN 0x9e3779b97f4a7c15ULL
#define CB_GOLDEN_32 0x9e3779b9U

/** Folds @p value into @p hash. */
static inline uint64_t cb_hash_add(uint64_t hash, uint64_t value)
{
    unsigned __int128 product =
        (unsigned __int128)(hash ^ value ^ 0x2545f4914f6cdd1dULL) * CB_GOLDEN;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/** The top @p bits bits of a multiplicative hash: an index into a table of 2^bits slots. */
static inline size_t cb_hash_slot(uint64_t value, unsigned bits)
{
    return (value * CB_GOLDEN) >> (64 - bits);
}

static inline uint64_t cb_hash_bytes(const void *data, size_t size)
{
    uint64_t hash = size;
    for (size_t i = 0; i < size; i++)
        hash = cb_hash_add(hash, ((const unsigned char *)data)[i]);
    return hash;
}

/** Null counts as empty. */
static inline uint64_t cb_hash_string(const char *text)
{
    return cb_hash_bytes(text, text ? __builtin_strlen(text) : 0);
}

/** The next number of the sequence that the first value of @p state selects. */
static inline uint64_t cb_random(uint64_t *state)
{
    *state += CB_GOLDEN;
    return cb_hash_add(cb_hash_add(0, *state), *state >> 29);
}

/** A number from 0 to @p bound - 1. */
static inline uint64_t cb_random_below(uint64_t *state, uint64_t bound)
{
    return (uint64_t)(((unsigned __int128)cb_random(state) * bound) >> 64);
}

#endif
