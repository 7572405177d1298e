/* SPDX-License-Identifier: MIT */
#include "collect/locations.h"

#include "collect/rows.h"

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

struct cb_error *cb_locations_write(const struct cb_tally *tally, const bool *used,
                                    struct cb_namer *namer, struct cb_writer *writer)
{
    for (size_t id = 0; id < tally->locations.count; id++) {
        if (used[id])
            CB_TRY(write_location(namer, id, tally->locations.items[id], writer));
    }
    return NULL;
}
