/* SPDX-License-Identifier: MIT */
#include "collect/tally.h"

#include "collect/rows.h"

/** Generated code has ever new addresses, so it is counted in pieces of this size. */
#define GENERATED_CODE_PIECE (1 << 20)

void cb_tally_clear(struct cb_tally *tally)
{
    cb_vector_deinit(&tally->evictions);
    cb_vector_deinit(&tally->estimates);
    cb_map_deinit(&tally->amounts);
    cb_arena_deinit(&tally->arena);
}

void cb_tally_deinit(struct cb_tally *tally)
{
    cb_tally_clear(tally);
    cb_vector_deinit(&tally->locations);
    cb_map_deinit(&tally->location_ids);
}

struct cb_error *cb_tally_location(struct cb_tally *tally, struct cb_frame frame, uint32_t *ret)
{
    if (!frame.module)
        frame.address = cb_align_down(frame.address, GENERATED_CODE_PIECE);
    uintptr_t number =
        (uintptr_t)cb_map_get(&tally->location_ids, (uintptr_t)frame.module, frame.address);
    if (!number) {
        CB_TRY_ALLOC(cb_vector_push(&tally->locations, (struct cb_location){.frame = frame}));
        number = tally->locations.count;
        CB_TRY_ALLOC(cb_map_put(&tally->location_ids, (uintptr_t)frame.module, frame.address,
                                (void *)number));
    }
    *ret = number - 1;
    return NULL;
}

struct cb_amount *cb_tally_amount(struct cb_tally *tally, struct cb_count_key key)
{
    uint64_t first = (uint64_t)key.object << 32 | key.location;
    uint64_t second = (uint64_t)key.thread << 32 | key.metric;
    struct cb_amount *amount = cb_map_get(&tally->amounts, first, second);
    if (amount)
        return amount;
    amount = cb_arena_new(&tally->arena, struct cb_amount);
    return amount && cb_map_put(&tally->amounts, first, second, amount) ? amount : NULL;
}

static struct cb_error *write_location(struct cb_namer *namer, uint32_t id, struct cb_location at,
                                       struct cb_writer *writer)
{
    struct cb_frame frame = at.frame;
    struct cb_place place = {0};
    if (frame.module || frame.address)
        CB_TRY(cb_name_code(namer, frame, &place));
    struct cb_profile_location location = {
        .place = cb_place_in(frame.module, place),
        .address = frame.address,
        .access = at.writes ? (at.reads ? "modify" : "write") : (at.reads ? "read" : NULL),
        .text = frame.module ? cb_source_line(namer, frame.module, &place) : NULL,
    };
    cb_write_location(writer, id, &location);
    return NULL;
}

struct cb_error *cb_tally_write(const struct cb_tally *tally, struct cb_namer *namer,
                                const uint32_t *row_ids, struct cb_writer *writer)
{
    CB_AUTO_FREE bool *used = calloc(tally->locations.count + 1, sizeof(*used));
    CB_TRY_ALLOC(used);
    cb_map_for_each (entry, &tally->amounts) {
        struct cb_count_key key = {.metric = (uint32_t)entry->second,
                                   .object = row_ids[entry->first >> 32],
                                   .location = (uint32_t)entry->first,
                                   .thread = entry->second >> 32};
        used[key.location] = true;
        cb_write_count(writer, key, *(struct cb_amount *)entry->value);
    }
    cb_vector_for_each (estimate, &tally->estimates)
        cb_write_estimate(writer, (struct cb_estimate){estimate->method, row_ids[estimate->object],
                                                       estimate->value});
    cb_vector_for_each (counted, &tally->evictions) {
        struct cb_eviction eviction = *counted;
        eviction.object = row_ids[eviction.object];
        eviction.by_object = row_ids[eviction.by_object];
        cb_write_eviction(writer, &eviction);
    }
    for (size_t id = 0; id < tally->locations.count; id++) {
        if (used[id])
            CB_TRY(write_location(namer, id, tally->locations.items[id], writer));
    }
    return NULL;
}
