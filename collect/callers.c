/* SPDX-License-Identifier: MIT */
#include "collect/callers.h"

#include "collect/state.h"
#include "symbolize/naming/routines.h"

#define RECENT_CALLERS 16

/** The callers of the latest samples of one routine in one object, as a ring. */
struct recent_callers {
    uint64_t count;
    uint32_t locations[RECENT_CALLERS];
};

static struct cb_error *judge(struct cb_namer *namer, struct cb_frame frame, enum cb_code_kind *ret)
{
    bool in_library;
    CB_TRY(cb_is_library_code(namer, frame, &in_library));
    *ret = in_library ? CB_CODE_OF_LIBRARY : CB_CODE_OF_PROGRAM;
    if (in_library || !frame.module)
        return NULL;
    struct cb_place place;
    const char *routine;
    CB_TRY(cb_name_code(namer, frame, &place));
    CB_TRY(cb_name_routine(namer, frame, &routine));
    if (strcmp(routine ?: place.function, "main") == 0)
        *ret = CB_CODE_OF_MAIN;
    return NULL;
}

static struct cb_error *kind_of(struct cb_collector *collector, uint32_t id, enum cb_code_kind *ret)
{
    struct cb_location *location = &collector->tally.locations.items[id];
    if (location->kind == CB_CODE_UNJUDGED)
        CB_TRY(judge(collector->namer, location->frame, &location->kind));
    *ret = location->kind;
    return NULL;
}

struct cb_error *cb_is_in_library(struct cb_collector *collector, uint32_t location, bool *ret)
{
    enum cb_code_kind kind;
    CB_TRY(kind_of(collector, location, &kind));
    *ret = kind == CB_CODE_OF_LIBRARY;
    return NULL;
}

struct cb_error *cb_place_in_stack(struct cb_collector *collector,
                                   const struct cb_seen_stack *stack, uint32_t *location,
                                   uint32_t *call_ret)
{
    struct cb_tally *tally = &collector->tally;
    enum cb_code_kind own, outermost;
    CB_TRY(kind_of(collector, *location, &own));
    size_t first = 0, end = 0;
    for (outermost = own; outermost != CB_CODE_OF_MAIN && end < stack->count; end++)
        CB_TRY(kind_of(collector, stack->calls[end], &outermost));
    /* Every thread starts in a library. A late part that does not lead there is of no worth. */
    bool is_whole =
        outermost == CB_CODE_OF_MAIN || (stack->reaches_end && outermost == CB_CODE_OF_LIBRARY);
    if (!is_whole)
        end = CB_MIN(end, stack->timely);

    if (own == CB_CODE_OF_LIBRARY) {
        while (first < end && tally->locations.items[stack->calls[first]].kind == own)
            first++;
        if (first < CB_MIN(end, stack->timely))
            CB_TRY(cb_tally_add_caller(tally, stack->calls[first++], location));
    }
    *call_ret = is_whole ? CB_NO_CALLER : CB_CALLERS_UNSEEN;
    while (end-- > first) {
        if (tally->locations.items[stack->calls[end]].kind != CB_CODE_OF_LIBRARY)
            CB_TRY(cb_call_tree_descend(&tally->calls, stack->calls[end], end >= stack->timely,
                                        call_ret));
    }
    return NULL;
}

static uint64_t hash_routine(struct cb_frame frame)
{
    uint64_t start = frame.address, end;
    cb_module_function_bounds(frame.module, frame.address, &start, &end);
    return cb_hash_add(cb_hash_add(0, (uintptr_t)frame.module), start);
}

struct cb_error *cb_note_caller(struct cb_collector *collector, uint32_t object, uint32_t location)
{
    const struct cb_location *at = &collector->tally.locations.items[location];
    if (!at->caller)
        return NULL;
    struct recent_callers *recent =
        cb_map_obtain(&collector->recent_callers, hash_routine(at->frame), object,
                      &collector->objects.arena, sizeof(*recent));
    CB_TRY_ALLOC(recent);
    recent->locations[recent->count++ % RECENT_CALLERS] = at->caller - 1;
    return NULL;
}

struct cb_error *cb_guess_caller(struct cb_collector *collector, uint32_t object, uint64_t choice,
                                 uint32_t *location)
{
    bool in_library;
    CB_TRY(cb_is_in_library(collector, *location, &in_library));
    struct cb_frame frame = collector->tally.locations.items[*location].frame;
    const struct recent_callers *recent =
        in_library ? cb_map_get(&collector->recent_callers, hash_routine(frame), object) : NULL;
    if (!recent)
        return NULL;
    uint64_t index = cb_random_below(&choice, CB_MIN(recent->count, RECENT_CALLERS));
    return cb_tally_add_caller(&collector->tally, recent->locations[index], location);
}
