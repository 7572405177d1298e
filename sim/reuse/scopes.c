/* SPDX-License-Identifier: MIT */
/* The routines and loops that each thread is in. */
#include "sim/reuse/state.h"

/** Deeper calls count as jumps. */
#define MOST_ACTIVATIONS (1 << 20)
/** After so many jumps from routine to routine, each further one takes the place of the last. */
#define MOST_JUMPS 16

static uint32_t footprint_of(const struct cb_reuse_process *process,
                             const struct cb_activation *loop)
{
    return cb_blocks_since(&process->stacks[0], loop->stamps[0], process->lines, process->ahead);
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

/** Makes the innermost scope's paused loop active again, if @p step is more of it. */
static void resume_loop(struct cb_reuse_thread *thread, struct cb_step step)
{
    if (!thread->paused.count)
        return;
    const struct cb_paused_loop *paused = &thread->paused.items[thread->paused.count - 1];
    const struct cb_code_scope *scope = step.scope;
    while (scope->depth > paused->activation.scope->depth)
        scope = scope->parent;
    if (paused->index != thread->active.count || scope != paused->activation.scope ||
        !goes_on(paused, step.code))
        return;
    thread->active.items[thread->active.count] = paused->activation;
    thread->active.items[thread->active.count++].entry = step.code;
    thread->scope = scope;
    thread->paused.count--;
}

/** Enters the scopes from @p depth down to that of @p step. */
static struct cb_error *enter(const struct cb_reuse_process *process,
                              struct cb_reuse_thread *thread, struct cb_step step, uint32_t depth,
                              uint64_t stack_pointer)
{
    struct cb_code_scope *scope = step.scope;
    size_t first = thread->active.count, end = first + scope->depth + 1 - depth;
    CB_TRY_ALLOC(cb_vector_reserve(&thread->active, end));
    uint64_t outer = first ? thread->active.items[first - 1].nest : 0;
    uint64_t inner = depth > 1 || !scope->depth ? outer : ++thread->nests;
    thread->active.count = end;
    thread->scope = scope;
    for (; end > first; scope = scope->parent) {
        if (!scope->entries++ && scope->depth)
            scope->parent->has_loops = true;
        /* Field by field: a copy of a struct that was just filled would wait for those stores. */
        struct cb_activation *entered = &thread->active.items[--end];
        entered->scope = scope;
        entered->stack_pointer = stack_pointer;
        entered->nest = scope->depth ? inner : outer;
        entered->entry = step.code;
        entered->unwound = false;
        for (unsigned i = 0; i < process->reuse->options.size_count; i++)
            entered->stamps[i] = process->stacks[i].now - process->ahead;
    }
    return NULL;
}

/**
 * Passes to another routine without a call. After a tail call, a stub of the linker's or a signal,
 * the first stays active as if it had called. A jump to one that is active so counts as a return.
 */
static struct cb_error *jump(const struct cb_reuse_process *process, struct cb_reuse_thread *thread,
                             struct cb_step step)
{
    const struct cb_activation *active = thread->active.items;
    size_t count = thread->active.count;
    uint64_t stack_pointer = active[count - 1].stack_pointer;
    for (size_t i = count;
         i-- && count - i <= MOST_JUMPS && active[i].stack_pointer == stack_pointer;) {
        if (active[i].scope->routine == step.scope->routine)
            return cb_leave_scopes(process, thread, i + 1);
    }
    if (count >= MOST_ACTIVATIONS ||
        (count > MOST_JUMPS && active[count - MOST_JUMPS].stack_pointer == stack_pointer))
        CB_TRY(cb_leave_scopes(process, thread, count - 1 - thread->scope->depth));
    return enter(process, thread, step, 0, stack_pointer);
}

struct cb_error *cb_move_to_scope(const struct cb_reuse_process *process,
                                  struct cb_reuse_thread *thread, struct cb_step step)
{
    const struct cb_code_scope *scope = step.scope, *shared = scope;
    if (!thread->scope)
        return enter(process, thread, step, 0, UINT64_MAX);
    if (thread->scope->routine != scope->routine)
        CB_TRY(jump(process, thread, step));
    size_t base = thread->active.count - 1 - thread->scope->depth;
    const struct cb_activation *routine = &thread->active.items[base];
    while (shared->depth &&
           (shared->depth > thread->scope->depth || routine[shared->depth].scope != shared))
        shared = shared->parent;
    if (shared != thread->scope)
        CB_TRY(pause_loop(process, thread, base + shared->depth + 1, step.code));
    if (scope != thread->scope)
        resume_loop(thread, step);
    if (scope == thread->scope)
        return NULL;
    CB_TRY(end_paused(process, thread, thread->active.count));
    return enter(process, thread, step, thread->scope->depth + 1, routine->stack_pointer);
}

struct cb_error *cb_move_to_routine(const struct cb_reuse_process *process,
                                    struct cb_reuse_thread *thread, struct cb_step step,
                                    uint64_t stack_pointer, bool called)
{
    if (called && thread->active.count < MOST_ACTIVATIONS)
        return enter(process, thread, step, 0, stack_pointer);
    /* The stack pointer shows returns, longjmp and exceptions alike. */
    struct cb_activation *active = thread->active.items;
    size_t count = thread->active.count, kept = count;
    while (kept && active[kept - 1].stack_pointer < stack_pointer)
        kept--;
    if (kept && kept < count && active[kept].stack_pointer != active[count - 1].stack_pointer &&
        active[kept - 1].scope->depth)
        active[kept - active[kept - 1].scope->depth].unwound = true;
    CB_TRY(cb_leave_scopes(process, thread, kept));
    return step.scope == thread->scope ? NULL : cb_move_to_scope(process, thread, step);
}

uint32_t cb_carrier_of(const struct cb_reuse_thread *thread, unsigned stack, uint32_t stamp)
{
    const struct cb_activation *found = thread->active.items;
    for (size_t left = thread->active.count; left > 1; left -= left / 2)
        found += found[left / 2].stamps[stack] <= stamp ? left / 2 : 0;
    return thread->active.count && found->stamps[stack] <= stamp ? found->scope->id : 0;
}
