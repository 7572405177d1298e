/* SPDX-License-Identifier: MIT */
/* Finds the loop or routine that an instruction is in. */
#include "collect/process/segments.h"
#include "collect/results/rows.h"
#include "collect/results/tally.h"
#include "sim/reuse/cells.h"
#include "symbolize/code/loops.h"

static struct cb_code_scope *add_scope(struct cb_reuse *reuse, uint64_t first, uint64_t second,
                                       struct cb_code_scope initial)
{
    struct cb_code_scope *scope = cb_arena_new(&reuse->arena, struct cb_code_scope);
    if (!scope || !cb_vector_push(&reuse->scopes, scope))
        return NULL;
    *scope = initial;
    scope->id = reuse->scopes.count;
    scope->routine = scope->parent ? scope->parent->routine : scope;
    return cb_map_put(&reuse->scopes_by_key, first, second, scope) ? scope : NULL;
}

/** Null if memory ran out. */
static struct cb_code_scope *scope_of_loop(struct cb_reuse *reuse, struct cb_code_scope *routine,
                                           const struct cb_loop *loop, uint32_t location)
{
    if (!loop)
        return routine;
    struct cb_code_scope *scope = cb_map_get(&reuse->scopes_by_key, (uintptr_t)routine, loop->id);
    if (scope)
        return scope;
    struct cb_code_scope *parent = scope_of_loop(reuse, routine, loop->parent, location);
    bool inlined = parent && strcmp(loop->place.function ?: "", parent->place.function ?: "") != 0;
    return parent ? add_scope(reuse, (uintptr_t)routine, loop->id,
                              (struct cb_code_scope){
                                  .depth = parent->depth + 1,
                                  .parent = parent,
                                  .loop = loop->id,
                                  .inlined = inlined,
                                  .location = location,
                                  .place = cb_place_in(loop->header.module, loop->place)})
                  : NULL;
}

/** A trace does not say what was inlined where, so there the outermost loop's function must do. */
static struct cb_error *name_routine(const struct cb_collector *collector, struct cb_frame frame,
                                     const struct cb_loop *loop, struct cb_place *ret)
{
    if (cb_processes_are_live(collector)) {
        const struct cb_place *chain;
        size_t length;
        CB_TRY(cb_name_inline_chain(cb_collector_namer(collector), frame, &chain, &length));
        *ret = chain[length - 1];
    } else {
        CB_TRY(cb_name_code(cb_collector_namer(collector), frame, ret));
        for (; loop; loop = loop->parent)
            *ret = loop->place;
    }
    ret->line = 0;
    return NULL;
}

struct cb_error *cb_find_code_scope(const struct cb_stretch *stretch, struct cb_reuse *reuse,
                                    struct cb_reuse_memo *memo)
{
    struct cb_collector *collector = stretch->collector;
    cb_collector_tally(collector)->keeps_pools_whole = true;
    const struct cb_reuse_memo *memos = stretch->memos;
    const struct cb_point *point = &stretch->points[memo - memos];
    memo->code = point->code;
    struct cb_frame frame = cb_frame_at(stretch->thread->process, point->code, NULL);
    struct cb_place place = {0};
    struct cb_loop_membership member = {0};
    if (frame.module) {
        CB_TRY(cb_loop_at(cb_collector_namer(collector), frame, &member));
        CB_TRY(name_routine(collector, frame, member.loop, &place));
    }
    uint32_t location;
    CB_TRY(cb_locate_code(collector, stretch->thread->process, point->code, 0, &location));
    /* By name, so that a function's cold part and its clones are the same routine. */
    uint64_t name = cb_hash_string(place.function);
    struct cb_code_scope *routine =
        cb_map_get(&reuse->scopes_by_key, (uintptr_t)frame.module, name)
            ?: add_scope(reuse, (uintptr_t)frame.module, name,
                         (struct cb_code_scope){.location = location,
                                                .place = cb_place_in(frame.module, place)});
    CB_TRY_ALLOC(routine && (memo->scope = scope_of_loop(reuse, routine, member.loop, location)));
    memo->scope_key = memo->scope->id | (point->block.calls ? CB_KEY_CALLS : 0);
    return NULL;
}
