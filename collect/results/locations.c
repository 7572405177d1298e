/* SPDX-License-Identifier: MIT */
/* Writes what is known of the instructions that have counts. */
#include <stdio.h>

#include "collect/results/rows.h"
#include "collect/results/tally.h"
#include "symbolize/code/loops.h"
#include "symbolize/naming/access_type.h"
#include "symbolize/naming/routines.h"

/** Writes a loop and those around it, unless they are among the @p written. */
static struct cb_error *write_loops(struct cb_namer *namer, const struct cb_loop *loop,
                                    struct cb_map *written, struct cb_writer *writer)
{
    for (; loop && !cb_map_get(written, loop->id, 0); loop = loop->parent) {
        CB_TRY_ALLOC(cb_map_put(written, loop->id, 0, (void *)loop));
        struct cb_profile_loop row = {
            .parent = loop->parent ? loop->parent->id : 0,
            .depth = loop->depth,
            .place = cb_place_in(loop->header.module, loop->place),
            .text = cb_source_line(namer, loop->header.module, &loop->place),
            .last_line = loop->last_line,
            .address = loop->header.address,
        };
        cb_write_row_with_id(writer, loop->id, &row);
    }
    return NULL;
}

static const char *describe_access(struct cb_location at)
{
    return at.writes ? (at.reads ? "modify" : "write") : (at.reads ? "read" : NULL);
}

/**
 * Adds the library's part to the row of a call. An import has the name that the program used, such
 * as memcpy, where the library has that of one variant or none.
 */
static struct cb_error *describe_callee(struct cb_namer *namer, struct cb_location at,
                                        struct cb_frame call, struct cb_profile_location *row)
{
    struct cb_place own;
    struct cb_loop_membership member;
    CB_TRY(cb_name_code(namer, at.frame, &own));
    CB_TRY(cb_loop_at(namer, at.frame, &member));
    CB_TRY(cb_name_import(namer, call, &row->callee));
    row->callee = row->callee ?: own.function;
    row->instruction = at.instruction + 1;
    row->chases = member.chases;
    return NULL;
}

static struct cb_error *write_location(const struct cb_tally *tally, struct cb_namer *namer,
                                       uint32_t id, struct cb_map *written_loops,
                                       struct cb_writer *writer)
{
    struct cb_location at = tally->locations.items[id];
    struct cb_frame frame = at.caller ? tally->locations.items[at.caller - 1].frame : at.frame;
    struct cb_place place = {0};
    if (frame.module || frame.address)
        CB_TRY(cb_name_code(namer, frame, &place));
    if (!frame.module && frame.address % CB_GENERATED_CODE_PIECE)
        place.function = cb_perf_maps_name(tally->perf_maps, frame.address) ?: place.function;
    struct cb_loop_membership member;
    CB_TRY(cb_loop_at(namer, frame, &member));
    CB_TRY(write_loops(namer, member.loop, written_loops, writer));
    struct cb_profile_location location = {
        .place = cb_place_in(frame.module, place),
        .address = frame.address,
        .access = describe_access(at),
        .text = frame.module ? cb_source_line(namer, frame.module, &place) : NULL,
        .loop = member.loop ? member.loop->id : 0,
        .chases = member.chases,
    };
    if (frame.module)
        CB_TRY(cb_name_routine(namer, frame, &location.routine));
    if (at.caller)
        CB_TRY(describe_callee(namer, at, frame, &location));
    cb_write_row_with_id(writer, id, &location);
    return NULL;
}

/** For code of a trace without modules, whose address is its only name. */
static void write_bare_location(uint32_t id, struct cb_location at, struct cb_writer *writer)
{
    char name[sizeof("0xffffffffffffffff")];
    snprintf(name, sizeof(name), "0x%jx", (uintmax_t)at.frame.address);
    struct cb_profile_location location = {.place.function = at.frame.address ? name : NULL,
                                           .address = at.frame.address,
                                           .access = describe_access(at)};
    cb_write_row_with_id(writer, id, &location);
}

struct cb_error *cb_locations_write(const struct cb_tally *tally, bool *used,
                                    struct cb_namer *namer, struct cb_writer *writer)
{
    CB_CLEANUP(cb_map_deinit) struct cb_map written_loops = {0};
    for (size_t id = 0; id < tally->locations.count; id++) {
        const struct cb_location *at = &tally->locations.items[id];
        used[id] |= at->wanted;
        if (used[id] && at->caller)
            used[at->instruction] = true;
    }
    for (size_t id = 0; id < tally->locations.count; id++) {
        if (!used[id])
            continue;
        if (tally->has_bare_code)
            write_bare_location(id, tally->locations.items[id], writer);
        else
            CB_TRY(write_location(tally, namer, id, &written_loops, writer));
    }
    return NULL;
}

struct cb_error *cb_ask_for_location(struct cb_namer *namer, struct cb_frame frame)
{
    struct cb_place place;
    CB_TRY(cb_name_code(namer, frame, &place));
    const char *name;
    CB_TRY(cb_name_routine(namer, frame, &name));
    bool in_library;
    CB_TRY(cb_is_library_code(namer, frame, &in_library));
    if (!in_library)
        CB_TRY(cb_name_import(namer, frame, &name));
    cb_source_line(namer, frame.module, &place);
    CB_TRY(cb_access_type_at(namer, frame, &(struct cb_access_type){0}));
    struct cb_loop_membership member;
    CB_TRY(cb_loop_at(namer, frame, &member));
    for (const struct cb_loop *loop = member.loop; loop; loop = loop->parent)
        cb_source_line(namer, loop->header.module, &loop->place);
    return NULL;
}
