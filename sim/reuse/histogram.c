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

CB_FAST_PATH struct cb_error *join(struct cb_histograms *histograms, struct cb_counted_bin more)
{
    CB_TRY_ALLOC(histograms->count * 3 < histograms->capacity * 2 || grow(histograms));
    struct cb_counted_bin *bin = probe(histograms, more.key);
    if (cb_unlikely(!bin->key.owner)) {
        *bin = more;
        histograms->count++;
        return NULL;
    }
    bin->least = CB_MIN(bin->least, more.least);
    bin->most = CB_MAX(bin->most, more.most);
    bin->count += more.count;
    bin->sum += more.sum;
    return NULL;
}

struct cb_error *cb_histograms_join(struct cb_histograms *histograms,
                                    const struct cb_counted_bin *more)
{
    return join(histograms, *more);
}

struct cb_error *cb_histograms_add(struct cb_histograms *histograms, struct cb_bin_key key,
                                   uint32_t number, int64_t amount)
{
    key.bin = cb_bin_of(number);
    return join(histograms, (struct cb_counted_bin){key, number, number, amount,
                                                    (double)number * (double)amount});
}
