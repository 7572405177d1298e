/* SPDX-License-Identifier: MIT */
#include "trace/atc/exact.h"

#include "trace/atc/guesser.h"

bool cb_access_list_append(struct cb_access_list *list, const struct cb_access *accesses,
                           size_t count)
{
    if (!cb_vector_reserve(list, list->count + count))
        return false;
    if (count)
        memcpy(list->items + list->count, accesses, count * sizeof(*accesses));
    list->count += count;
    return true;
}

/** What an access has besides its line. */
struct side {
    uint32_t offset, info;
};

static struct side side_of(const struct cb_access *access, unsigned line_bits)
{
    return (struct side){access->address & ((1u << line_bits) - 1), access->info};
}

/** That of most accesses, if there is such a one. */
static struct side usual_side(const struct cb_access_list *list, unsigned line_bits)
{
    struct side usual = {0};
    size_t lead = 0;
    cb_vector_for_each (access, list) {
        struct side side = side_of(access, line_bits);
        if (!lead)
            usual = side;
        lead += side.offset == usual.offset && side.info == usual.info ? 1 : -1;
    }
    return usual;
}

/** Zeros at the end of a side stream are left out, so they wait in @p zeros. */
static void put_side(struct cb_bytes *stream, size_t *zeros, uint32_t value, uint32_t expected)
{
    if (value == expected) {
        ++*zeros;
        return;
    }
    for (; *zeros; --*zeros)
        cb_bytes_put_u8(stream, 0);
    cb_bytes_put_uleb(stream, (uint64_t)value + 1);
}

static uint64_t take_side(struct cb_cursor *stream, uint32_t expected)
{
    uint64_t code = stream->left ? cb_cursor_uleb(stream) : 0;
    return code ? code - 1 : expected;
}

/** Writes all but the planes, and lists the lines that go into those. */
static struct cb_error *store_guesses(const struct cb_access_list *list, unsigned line_bits,
                                      struct cb_bytes *streams, uint64_t *strays,
                                      size_t *stray_count)
{
    struct side usual = usual_side(list, line_bits);
    cb_bytes_put_uleb(&streams[CB_ATC_HEAD], line_bits);
    cb_bytes_put_uleb(&streams[CB_ATC_HEAD], usual.offset);
    cb_bytes_put_uleb(&streams[CB_ATC_HEAD], usual.info);

    CB_CLEANUP(cb_guesser_deinit) struct cb_guesser guesser;
    CB_TRY_ALLOC(cb_guesser_init(&guesser, list->items, list->count, line_bits));
    uint8_t *guesses = cb_bytes_room(&streams[CB_ATC_GUESSES], list->count);
    CB_TRY_ALLOC(guesses);
    streams[CB_ATC_GUESSES].count = list->count;
    size_t same_offsets = 0, same_infos = 0;
    cb_vector_for_each (access, list) {
        uint64_t line = access->address >> line_bits;
        if ((*guesses++ = cb_find_guess(&guesser, line)) == CB_NO_GUESS)
            strays[(*stray_count)++] = line;
        const struct cb_access *before = cb_guesser_learn(&guesser, line);
        struct side side = side_of(access, line_bits),
                    expected = before ? side_of(before, line_bits) : usual;
        put_side(&streams[CB_ATC_OFFSETS], &same_offsets, side.offset, expected.offset);
        put_side(&streams[CB_ATC_INFOS], &same_infos, side.info, expected.info);
    }
    CB_TRY_ALLOC(!streams[CB_ATC_HEAD].failed && !streams[CB_ATC_OFFSETS].failed &&
                 !streams[CB_ATC_INFOS].failed);
    return NULL;
}

struct cb_error *cb_atc_store(const struct cb_access_list *list, unsigned line_bits,
                              struct cb_bytes *streams)
{
    CB_AUTO_FREE uint64_t *strays = calloc(list->count + 1, sizeof(*strays));
    CB_TRY_ALLOC(strays);
    size_t stray_count = 0;
    CB_TRY(store_guesses(list, line_bits, streams, strays, &stray_count));
    return cb_bytesort(strays, stray_count, &streams[CB_ATC_PLANES]);
}

static struct cb_error *read_head(struct cb_cursor head, unsigned *line_bits_ret,
                                  struct side *usual_ret)
{
    uint64_t line_bits = cb_cursor_uleb(&head), offset = cb_cursor_uleb(&head),
             info = cb_cursor_uleb(&head);
    if (head.overrun || head.left || line_bits > CB_ATC_MAX_LINE_BITS || offset >> line_bits ||
        info > UINT32_MAX)
        return cb_error_create("the head of its addresses is malformed");
    *line_bits_ret = line_bits;
    *usual_ret = (struct side){offset, info};
    return NULL;
}

static struct cb_error *count_strays(struct cb_cursor guesses, uint64_t count, size_t *ret)
{
    if (count > CB_ATC_BUFFER)
        return cb_error_create("it claims to store %ju addresses, but the most is %d",
                               (uintmax_t)count, CB_ATC_BUFFER);
    if (guesses.left != count)
        return cb_error_create("it has %zu guesses for %ju addresses", guesses.left,
                               (uintmax_t)count);
    for (size_t i = 0; i < count; i++) {
        if (guesses.next[i] >= CB_GUESSES)
            return cb_error_create("there is no guess %u", guesses.next[i]);
        *ret += guesses.next[i] == CB_NO_GUESS;
    }
    return NULL;
}

struct cb_error *cb_atc_restore(const struct cb_cursor *streams, uint64_t count,
                                struct cb_access_list *list, unsigned *line_bits_ret)
{
    list->count = 0;
    struct side usual;
    size_t stray_count = 0;
    CB_TRY(read_head(streams[CB_ATC_HEAD], line_bits_ret, &usual));
    CB_TRY(count_strays(streams[CB_ATC_GUESSES], count, &stray_count));
    CB_AUTO_FREE uint64_t *strays = calloc(stray_count + 1, sizeof(*strays));
    CB_TRY_ALLOC(strays);
    CB_TRY(cb_undo_bytesort(&streams[CB_ATC_PLANES], stray_count, strays));
    CB_TRY_ALLOC(cb_vector_reserve(list, count));

    unsigned line_bits = *line_bits_ret;
    CB_CLEANUP(cb_guesser_deinit) struct cb_guesser guesser;
    CB_TRY_ALLOC(cb_guesser_init(&guesser, list->items, count, line_bits));
    struct cb_cursor offsets = streams[CB_ATC_OFFSETS], infos = streams[CB_ATC_INFOS];
    const uint64_t *stray = strays;
    for (size_t i = 0; i < count; i++) {
        enum cb_guess guess = streams[CB_ATC_GUESSES].next[i];
        uint64_t line = guess == CB_NO_GUESS ? *stray++ : cb_guessed_line(&guesser, guess);
        const struct cb_access *before = cb_guesser_learn(&guesser, line);
        struct side expected = before ? side_of(before, line_bits) : usual;
        uint64_t offset = take_side(&offsets, expected.offset),
                 info = take_side(&infos, expected.info);
        if (line > UINT64_MAX >> line_bits || offset >> line_bits || info > UINT32_MAX)
            return cb_error_create("an access has more bits than there is room for");
        list->items[i] = (struct cb_access){line << line_bits | offset, info};
    }
    if (offsets.left || offsets.overrun || infos.left || infos.overrun)
        return cb_error_create("its side streams do not end with its accesses");
    list->count = count;
    return NULL;
}
