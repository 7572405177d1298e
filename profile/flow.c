/* SPDX-License-Identifier: MIT */
/* An excerpt is stored as its number of steps, the steps and the accesses; in zstd; in hex. */
#include "profile/flow.h"

#include <zstd.h>

#include "base/bytes.h"
#include "profile/query.h"

#define LARGEST_EXCERPT                                                                            \
    (sizeof(uint32_t) + CB_MOST_EXCERPT_STEPS * sizeof(struct cb_excerpt_step) +                   \
     CB_MOST_EXCERPT_ACCESSES * sizeof(struct cb_excerpt_access))
#define LARGEST_FRAME ZSTD_COMPRESSBOUND(LARGEST_EXCERPT)

_Static_assert(sizeof(struct cb_excerpt_step) == 8 && sizeof(struct cb_excerpt_access) == 8,
               "they are stored as they are");

static const char digits[] = "0123456789abcdef";

struct cb_error *cb_profile_seconds(struct cb_profile *profile, double *ret)
{
    int64_t cycles = 0;
    CB_TRY(cb_query_number(profile, "SELECT total(cycles) FROM time", NULL, 0, &cycles));
    *ret = profile->run.flow ? cb_ratio(cycles, profile->run.hertz) : 0;
    return NULL;
}

struct cb_error *cb_count_unseen_cycles(struct cb_profile *profile, int64_t *ret)
{
    return cb_query_number(profile, "SELECT total(cycles) FROM time WHERE cause = 'unseen'", NULL,
                           0, ret);
}

void cb_excerpt_deinit(struct cb_excerpt *excerpt)
{
    cb_vector_deinit(&excerpt->steps);
    cb_vector_deinit(&excerpt->accesses);
}

char *cb_encode_excerpt(const struct cb_excerpt *excerpt)
{
    CB_CLEANUP(cb_bytes_deinit) struct cb_bytes plain = {0};
    uint32_t steps = excerpt->steps.count;
    cb_bytes_append(&plain, &steps, sizeof(steps));
    cb_bytes_append(&plain, excerpt->steps.items, steps * sizeof(struct cb_excerpt_step));
    cb_bytes_append(&plain, excerpt->accesses.items,
                    excerpt->accesses.count * sizeof(struct cb_excerpt_access));
    unsigned char frame[LARGEST_FRAME];
    size_t size = ZSTD_compress(frame, sizeof(frame), plain.items, plain.count, 0);
    char *text = plain.failed || ZSTD_isError(size) ? NULL : calloc(2 * size + 1, 1);
    for (size_t i = 0; text && i < 2 * size; i++)
        text[i] = digits[frame[i / 2] >> (i % 2 ? 0 : 4) & 15];
    return text;
}

static bool is_consistent(const struct cb_excerpt *excerpt)
{
    size_t accesses = 0;
    cb_vector_for_each (step, &excerpt->steps)
        accesses += step->access_count;
    for (size_t i = 0; i < excerpt->accesses.count; i++) {
        if (excerpt->accesses.items[i].previous > i || excerpt->accesses.items[i].store > i)
            return false;
    }
    return accesses == excerpt->accesses.count && accesses <= CB_MOST_EXCERPT_ACCESSES &&
           excerpt->steps.count <= CB_MOST_EXCERPT_STEPS;
}

struct cb_error *cb_decode_excerpt(const char *text, struct cb_excerpt *ret)
{
    unsigned char frame[LARGEST_FRAME], plain[LARGEST_EXCERPT];
    size_t size = CB_MIN(strspn(text, digits) / 2, sizeof(frame));
    for (size_t i = 0; i < size; i++)
        frame[i] = (strchr(digits, text[2 * i]) - digits) << 4 |
                   (strchr(digits, text[2 * i + 1]) - digits);
    size = ZSTD_decompress(plain, sizeof(plain), frame, size);
    struct cb_cursor cursor = cb_cursor_over(plain, ZSTD_isError(size) ? 0 : size);
    size_t step_count = cb_cursor_u32(&cursor);
    const void *steps = cb_cursor_take(&cursor, step_count * sizeof(struct cb_excerpt_step));
    size_t access_count = cursor.left / sizeof(struct cb_excerpt_access);
    CB_TRY_ALLOC(cursor.overrun || (cb_vector_append(&ret->steps, steps, step_count) &&
                                    cb_vector_append(&ret->accesses, cursor.next, access_count)));
    return cursor.overrun || !is_consistent(ret) ? cb_error_create("an excerpt cannot be read")
                                                 : NULL;
}
