/* SPDX-License-Identifier: MIT */
#include "sim/reuse/histogram.h"

#define FIRST_CAPACITY 1024

CB_FAST_PATH struct cb_counted_bin *probe(const struct cb_histograms *histograms,
                                          struct cb_bin_key key)
{
    uint64_t words[2];
    memcpy(words, &key, sizeof(words));
    for (size_t i = cb_hash_add(words[0] * CB_GOLDEN, words[1]);; i++) {
        struct cb_counted_bin *bin = &histograms->bins[i & (histograms->capacity - 1)];
        if (memcmp(&bin->key, words, sizeof(words)) == 0 || !bin->key.owner)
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
    for (size_t i = 0; i < histograms->capacity; i++) {
        if (histograms->bins[i].key.owner)
            *probe(&grown, histograms->bins[i].key) = histograms->bins[i];
    }
    free(histograms->bins);
    *histograms = grown;
    return true;
}

struct cb_error *cb_histograms_add(struct cb_histograms *histograms, struct cb_bin_key key,
                                   uint32_t number, int64_t amount)
{
    CB_TRY_ALLOC(histograms->count < histograms->capacity / 3 * 2 || grow(histograms));
    key.bin = cb_bin_of(number);
    struct cb_counted_bin *bin = probe(histograms, key);
    if (cb_unlikely(!bin->key.owner)) {
        *bin = (struct cb_counted_bin){key, number, number, 0, 0};
        histograms->count++;
    }
    bin->least = CB_MIN(bin->least, number);
    bin->most = CB_MAX(bin->most, number);
    bin->count += amount;
    bin->sum += (double)number * (double)amount;
    return NULL;
}
