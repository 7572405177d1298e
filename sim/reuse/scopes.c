/* SPDX-License-Identifier: MIT */
/* The routines and loops that each thread is in. */
#include "collect/rows.h"
#include "sim/reuse/state.h"
#include "symbolize/loops.h"

/** Deeper calls count as jumps. */
#define MOST_ACTIVATIONS (1 << 20)
/** After so many jumps from routine to routine, each further one takes the place of the last. */
#define MOST_JUMPS 16

static struct cb_code_scope *add_scope(struct cb_reuse *reuse, uint64_t first, uint64_t second,
                                       struct cb_code_scope initial)
{
    struct cb_code_scope *scope = cb_arena_new(&reuse->arena, struct cb_code_scope);
    if (!scope || !cb_vector_push(&reuse->scopes, scope))
        return NULL;
    *scope = initial;
    scope->id = reuse->scopes.count;
    if (scope->parent)
        scope->parent->has_loops = true;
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

static uint32_t footprint_of(const struct cb_reuse_process *process,
                             const struct cb_activation *loop)
{
    return cb_blocks_since(&process->stacks[0], loop->stamps[0], process->lines, process->ahead[0]);
}

static struct cb_error *add_footprint(const struct cb_reuse_process *process,
                                      const struct cb_code_scope *loop, uint32_t blocks)
{
    return cb_histograms_add(&process->reuse->footprints, (struct cb_bin_key){.owner = loop->id},
                             blocks, 1);
}

/** Ends the executions of the paused loops that were active from @p index on. */
static struct cb_error *end_paused(const struct cb_reuse_process *process,
                                   struct cb_reuse_thread *thread, size_t index)
{
    while (thread->paused.count && thread->paused.items[thread->paused.count - 1].index >= index) {
        const struct cb_paused_loop *paused = &thread->paused.items[--thread->paused.count];
        CB_TRY(add_footprint(process, paused->activation.scope, paused->blocks));
    }
    return NULL;
}

struct cb_error *cb_leave_scopes(const struct cb_reuse_process *process,
                                 struct cb_reuse_thread *thread, size_t kept)
{
    CB_TRY(end_paused(process, thread, kept + 1));
    while (thread->active.count > kept) {
        const struct cb_activation *left = &thread->active.items[--thread->active.count];
        if (left->scope->depth)
            CB_TRY(add_footprint(process, left->scope, footprint_of(process, left)));
    }
    thread->scope = kept ? thread->active.items[kept - 1].scope : NULL;
    return NULL;
}

/** Leaves the active loop at @p index for the code at @p exit, from where it may be resumed. */
static struct cb_error *pause_loop(const struct cb_reuse_process *process,
                                   struct cb_reuse_thread *thread, size_t index, uint64_t exit)
{
    CB_TRY(cb_leave_scopes(process, thread, index + 1));
    CB_TRY(end_paused(process, thread, index));
    const struct cb_activation *left = &thread->active.items[index];
    struct cb_paused_loop paused = {*left, index, exit, footprint_of(process, left)};
    CB_TRY_ALLOC(cb_vector_push(&thread->paused, paused));
    thread->active.count = index;
    thread->scope = thread->active.items[index - 1].scope;
    return NULL;
}

/**
 * Code of the scope around a loop may lie between the loop's copies, such as a vector loop and its
 * remainder. The loop goes on unless that scope has begun another round, which takes a jump back.
 */
static bool goes_on(const struct cb_paused_loop *paused, uint64_t code)
{
    const struct cb_code_scope *loop = paused->activation.scope;
    /* Its copies may be those of two calls in a row. */
    if (loop->inlined)
        return false;
    /* The copies of a whole nest are more likely the rounds of a loop that was unrolled in full. */
    if (loop->depth == 1)
        return !loop->has_loops || paused->activation.unwound;
    return paused->activation.entry < paused->exit && paused->exit < code;
}

/** Makes the innermost scope's paused loop active again, if @p point is more of it. */
static void resume_loop(struct cb_reuse_thread *thread, const struct cb_point *point)
{
    if (!thread->paused.count)
        return;
    const struct cb_paused_loop *paused = &thread->paused.items[thread->paused.count - 1];
    const struct cb_code_scope *scope = point->scope;
    while (scope->depth > paused->activation.scope->depth)
        scope = scope->parent;
    if (paused->index != thread->active.count || scope != paused->activation.scope ||
        !goes_on(paused, point->code))
        return;
    thread->active.items[thread->active.count] = paused->activation;
    thread->active.items[thread->active.count++].entry = point->code;
    thread->scope = scope;
    thread->paused.count--;
}

/** Enters the scopes from @p depth down to that of @p point. */
static struct cb_error *enter(const struct cb_reuse_process *process,
                              struct cb_reuse_thread *thread, const struct cb_point *point,
                              uint32_t depth, uint64_t stack_pointer)
{
    struct cb_code_scope *scope = point->scope;
    size_t first = thread->active.count, end = first + scope->depth + 1 - depth;
    CB_TRY_ALLOC(cb_vector_reserve(&thread->active, end));
    struct cb_activation entered = {.stack_pointer = stack_pointer, .entry = point->code};
    for (unsigned i = 0; i < process->reuse->options.size_count; i++)
        entered.stamps[i] = process->stacks[i].now - process->ahead[i];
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

/**
 * Passes to another routine without a call. After a tail call, a stub of the linker's or a signal,
 * the first stays active as if it had called. A jump to one that is active so counts as a return.
 */
static struct cb_error *jump(const struct cb_reuse_process *process, struct cb_reuse_thread *thread,
                             const struct cb_point *point)
{
    const struct cb_activation *active = thread->active.items;
    size_t count = thread->active.count;
    uint64_t stack_pointer = active[count - 1].stack_pointer;
    for (size_t i = count;
         i-- && count - i <= MOST_JUMPS && active[i].stack_pointer == stack_pointer;) {
        if (active[i].scope->routine == point->scope->routine)
            return cb_leave_scopes(process, thread, i + 1);
    }
    if (count >= MOST_ACTIVATIONS ||
        (count > MOST_JUMPS && active[count - MOST_JUMPS].stack_pointer == stack_pointer))
        CB_TRY(cb_leave_scopes(process, thread, count - 1 - thread->scope->depth));
    return enter(process, thread, point, 0, stack_pointer);
}

struct cb_error *cb_move_to_scope(const struct cb_reuse_process *process,
                                  struct cb_reuse_thread *thread, const struct cb_point *point)
{
    const struct cb_code_scope *scope = point->scope, *shared = scope;
    if (!thread->scope)
        return enter(process, thread, point, 0, UINT64_MAX);
    if (thread->scope->routine != scope->routine)
        CB_TRY(jump(process, thread, point));
    size_t base = thread->active.count - 1 - thread->scope->depth;
    const struct cb_activation *routine = &thread->active.items[base];
    while (shared->depth &&
           (shared->depth > thread->scope->depth || routine[shared->depth].scope != shared))
        shared = shared->parent;
    if (shared != thread->scope)
        CB_TRY(pause_loop(process, thread, base + shared->depth + 1, point->code));
    if (scope != thread->scope)
        resume_loop(thread, point);
    if (scope == thread->scope)
        return NULL;
    CB_TRY(end_paused(process, thread, thread->active.count));
    return enter(process, thread, point, thread->scope->depth + 1, routine->stack_pointer);
}

struct cb_error *cb_move_to_routine(const struct cb_reuse_process *process,
                                    struct cb_reuse_thread *thread, const struct cb_point *point,
                                    uint64_t stack_pointer)
{
    if (thread->calls && thread->active.count < MOST_ACTIVATIONS)
        return enter(process, thread, point, 0, stack_pointer);
    /* The stack pointer shows returns, longjmp and exceptions alike. */
    struct cb_activation *active = thread->active.items;
    size_t count = thread->active.count, kept = count;
    while (kept && active[kept - 1].stack_pointer < stack_pointer)
        kept--;
    if (kept && kept < count && active[kept].stack_pointer != active[count - 1].stack_pointer &&
        active[kept - 1].scope->depth)
        active[kept - active[kept - 1].scope->depth].unwound = true;
    CB_TRY(cb_leave_scopes(process, thread, kept));
    return point->scope == thread->scope ? NULL : cb_move_to_scope(process, thread, point);
}

uint32_t cb_carrier_of(const struct cb_reuse_thread *thread, unsigned stack, uint32_t stamp)
{
    const struct cb_activation *found = thread->active.items;
    for (size_t left = thread->active.count; left > 1; left -= left / 2)
        found += found[left / 2].stamps[stack] <= stamp ? left / 2 : 0;
    return thread->active.count && found->stamps[stack] <= stamp ? found->scope->id : 0;
}
