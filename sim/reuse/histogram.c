/* SPDX-License-Identifier: MIT */
#include "sim/reuse/histogram.h"

#define FIRST_CAPACITY 1024

CB_FAST_PATH size_t home_of(const struct cb_histograms *histograms, const struct cb_bin_key *key)
{
    uint64_t first = key->owner | (uint64_t)key->stack << 32 | (uint64_t)key->bin << 48;
    return cb_hash_add(first * CB_GOLDEN, key->source | (uint64_t)key->carrier << 32) &
           (histograms->capacity - 1);
}

CB_FAST_PATH struct cb_counted_bin *probe(const struct cb_histograms *histograms, size_t home,
                                          struct cb_bin_key key)
{
    for (size_t i = home;; i++) {
        struct cb_counted_bin *bin = &histograms->bins[i & (histograms->capacity - 1)];
        if (memcmp(&bin->key, &key, sizeof(key)) == 0 || !bin->key.owner)
            return bin;
    }
}

static bool grow(struct cb_histograms *histograms)
{
    size_t capacity = histograms->capacity * 2 ?: FIRST_CAPACITY;
    struct cb_histograms grown = {calloc(capacity, sizeof(*grown.bins)), histograms->count,
                                  capacity};
    if (!grown.bins)
        return false;
    for (size_t i = 0; histograms->bins && i < histograms->capacity; i++) {
        const struct cb_counted_bin *bin = &histograms->bins[i];
        if (bin->key.owner)
            *probe(&grown, home_of(&grown, &bin->key), bin->key) = *bin;
    }
    free(histograms->bins);
    *histograms = grown;
    return true;
}

/** Over half full, the table would have probes of lengths that the processor cannot predict. */
static bool reserve(struct cb_histograms *histograms, size_t more)
{
    while (!histograms->bins || (histograms->count + more) * 2 > histograms->capacity) {
        if (!grow(histograms))
            return false;
    }
    return true;
}

CB_FAST_PATH void join(struct cb_histograms *histograms, size_t home, struct cb_counted_bin more)
{
    struct cb_counted_bin *bin = probe(histograms, home, more.key);
    if (cb_unlikely(!bin->key.owner)) {
        *bin = more;
        histograms->count++;
        return;
    }
    bin->least = CB_MIN(bin->least, more.least);
    bin->most = CB_MAX(bin->most, more.most);
    bin->count += more.count;
    bin->sum += more.sum;
}

struct cb_error *cb_histograms_join(struct cb_histograms *histograms,
                                    const struct cb_counted_bin *more)
{
    CB_TRY_ALLOC(reserve(histograms, 1));
    join(histograms, home_of(histograms, &more->key), *more);
    return NULL;
}

struct cb_error *cb_histograms_add(struct cb_histograms *histograms, struct cb_bin_key key,
                                   uint32_t number, int64_t amount)
{
    CB_TRY_ALLOC(reserve(histograms, 1));
    key.bin = cb_bin_of(number);
    join(histograms, home_of(histograms, &key),
         (struct cb_counted_bin){key, number, number, amount, (double)number * (double)amount});
    return NULL;
}

struct cb_error *cb_histograms_add_all(struct cb_histograms *histograms,
                                       struct cb_histogram_entry *entries, size_t count)
{
    CB_TRY_ALLOC(reserve(histograms, count));
    for (struct cb_histogram_entry *entry = entries; entry < entries + count; entry++) {
        entry->home = home_of(histograms, &entry->key);
        __builtin_prefetch(&histograms->bins[entry->home]);
        __builtin_prefetch(&histograms->bins[entry->home].sum);
    }
    for (const struct cb_histogram_entry *entry = entries; entry < entries + count; entry++)
        join(histograms, entry->home,
             (struct cb_counted_bin){entry->key, entry->number, entry->number, 1, entry->number});
    return NULL;
}
