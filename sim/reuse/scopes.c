/* SPDX-License-Identifier: MIT */
/* The routines and loops that each thread is in. */
#include "collect/rows.h"
#include "sim/reuse/state.h"
#include "symbolize/loops.h"

/** Deeper calls count as jumps. */
#define MOST_ACTIVATIONS (1 << 20)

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
    return parent ? add_scope(reuse, (uintptr_t)routine, loop->id,
                              (struct cb_code_scope){
                                  .depth = parent->depth + 1,
                                  .parent = parent,
                                  .loop = loop->id,
                                  .location = location,
                                  .place = cb_place_in(loop->header.module, loop->place)})
                  : NULL;
}

/** A trace does not say what was inlined where, so there the outermost loop's function must do. */
static struct cb_error *name_routine(const struct cb_collector *collector, struct cb_frame frame,
                                     const struct cb_loop *loop, struct cb_place *ret)
{
    if (cb_processes_are_live(&collector->options)) {
        const struct cb_place *chain;
        size_t length;
        CB_TRY(cb_name_inline_chain(collector->namer, frame, &chain, &length));
        *ret = chain[length - 1];
    } else {
        CB_TRY(cb_name_code(collector->namer, frame, ret));
        for (; loop; loop = loop->parent)
            *ret = loop->place;
    }
    ret->line = 0;
    return NULL;
}

struct cb_error *cb_find_code_scope(const struct cb_run *run, struct cb_reuse *reuse,
                                    struct cb_point *point)
{
    struct cb_collector *collector = run->simulation->collector;
    struct cb_frame frame =
        cb_frame_at(&collector->modules, run->thread->process, point->code, NULL);
    struct cb_place place = {0};
    struct cb_loop_membership member = {0};
    if (frame.module) {
        CB_TRY(cb_loop_at(collector->namer, frame, &member));
        CB_TRY(name_routine(collector, frame, member.loop, &place));
    }
    uint32_t location;
    CB_TRY(cb_tally_location(&collector->tally, frame, &location));
    /* By name, so that a function's cold part and its clones are the same routine. */
    uint64_t name = cb_hash_string(place.function);
    struct cb_code_scope *routine =
        cb_map_get(&reuse->scopes_by_key, (uintptr_t)frame.module, name)
            ?: add_scope(reuse, (uintptr_t)frame.module, name,
                         (struct cb_code_scope){.location = location,
                                                .place = cb_place_in(frame.module, place)});
    CB_TRY_ALLOC(routine && (point->scope = scope_of_loop(reuse, routine, member.loop, location)));
    return NULL;
}

struct cb_error *cb_leave_scopes(const struct cb_reuse_process *process,
                                 struct cb_reuse_thread *thread, size_t kept)
{
    while (thread->active.count > kept) {
        const struct cb_activation *left = &thread->active.items[--thread->active.count];
        if (left->scope->depth)
            CB_TRY(cb_histograms_add(&process->reuse->footprints,
                                     (struct cb_bin_key){.owner = left->scope->id},
                                     cb_blocks_since(&process->stacks[0], left->stamps[0]), 1));
    }
    thread->scope = kept ? thread->active.items[kept - 1].scope : NULL;
    return NULL;
}

/** Enters the scopes from @p depth down to @p scope. */
static struct cb_error *enter(const struct cb_reuse_process *process,
                              struct cb_reuse_thread *thread, struct cb_code_scope *scope,
                              uint32_t depth, uint64_t stack_pointer)
{
    size_t first = thread->active.count, end = first + scope->depth + 1 - depth;
    CB_TRY_ALLOC(cb_vector_reserve(&thread->active, end));
    struct cb_activation entered = {.stack_pointer = stack_pointer};
    for (unsigned i = 0; i < process->reuse->options.size_count; i++)
        entered.stamps[i] = process->stacks[i].now;
    uint64_t outer = first ? thread->active.items[first - 1].nest : 0;
    uint64_t inner = depth > 1 || !scope->depth ? outer : ++thread->nests;
    thread->active.count = end;
    thread->scope = scope;
    for (; end > first; scope = scope->parent) {
        scope->entries++;
        entered.scope = scope;
        entered.nest = scope->depth ? inner : outer;
        thread->active.items[--end] = entered;
    }
    return NULL;
}

struct cb_error *cb_move_to_scope(const struct cb_reuse_process *process,
                                  struct cb_reuse_thread *thread, struct cb_code_scope *scope)
{
    if (!thread->scope)
        return enter(process, thread, scope, 0, UINT64_MAX);
    size_t base = thread->active.count - 1 - thread->scope->depth;
    struct cb_activation *routine = &thread->active.items[base];
    const struct cb_code_scope *shared = scope;
    while (shared->depth &&
           (shared->depth > thread->scope->depth || routine[shared->depth].scope != shared))
        shared = shared->parent;
    CB_TRY(cb_leave_scopes(process, thread, base + shared->depth + 1));
    /* A tail call, or a jump from a stub of the linker's. */
    if (routine->scope != scope->routine) {
        routine->scope = scope->routine;
        routine->scope->entries++;
    }
    return enter(process, thread, scope, shared->depth + 1, routine->stack_pointer);
}

struct cb_error *cb_move_to_routine(const struct cb_reuse_process *process,
                                    struct cb_reuse_thread *thread, struct cb_code_scope *scope,
                                    uint64_t stack_pointer)
{
    if (thread->calls && thread->active.count < MOST_ACTIVATIONS)
        return enter(process, thread, scope, 0, stack_pointer);
    /* The stack pointer shows returns, longjmp and exceptions alike. */
    size_t kept = thread->active.count;
    while (kept && thread->active.items[kept - 1].stack_pointer < stack_pointer)
        kept--;
    CB_TRY(cb_leave_scopes(process, thread, kept));
    return scope == thread->scope ? NULL : cb_move_to_scope(process, thread, scope);
}

uint32_t cb_carrier_of(const struct cb_reuse_thread *thread, unsigned stack, uint32_t stamp)
{
    const struct cb_activation *found = thread->active.items;
    for (size_t left = thread->active.count; left > 1; left -= left / 2)
        found += found[left / 2].stamps[stack] <= stamp ? left / 2 : 0;
    return thread->active.count && found->stamps[stack] <= stamp ? found->scope->id : 0;
}
