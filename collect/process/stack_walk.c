/* SPDX-License-Identifier: MIT */
/*
 * Unwinds a sampled thread: for its callers, and for the stack variable that a sample hit.
 *
 * A sample brings a copy of the top of its stack. Return addresses beyond that are read from the
 * live process, some milliseconds late, and count only if they follow a call of the frame below.
 */
#include "base/process.h"
#include "collect/callers.h"
#include "collect/process/stack_variables.h"
#include "collect/state.h"
#include "symbolize/elf/unwind_table.h"

#define MAX_DEPTH 64
#define DIRECT_CALL 0xe8
#define INDIRECT_CALL 0xff
#define LONGEST_CALL 7
/** The live stack is read in aligned pieces of this size, which never cross a page. */
#define LIVE_PIECE 4096
/** The frames that start a thread lie within this much of the end of its stack. */
#define ENTRY_FRAMES_SIZE 1024

/** What is known of one instruction. */
struct step {
    struct cb_unwind_rule rule;
    /** The start of its function, and the target of a direct call that ends with it, or 0. */
    uint64_t function, callee;
    /** The length of any call that ends with it, or 0. */
    unsigned call_length;
};

struct live_piece {
    /** 0 until one has been read. */
    uint64_t start;
    uint64_t words[LIVE_PIECE / sizeof(uint64_t)];
};

struct walk {
    struct cb_collector *collector;
    struct cb_process *process;
    /** The copy of the stack's top, which may be empty. */
    const uint64_t *words;
    size_t word_count;
    uint64_t words_start;
    /** Null if the process is not to be read. */
    struct live_piece *live;

    /* The frame reached. */
    struct cb_stack_registers registers;
    struct cb_frame frame;
    const struct step *step;
    /** Its canonical frame address, or 0. */
    uint64_t top;
};

struct cb_error *cb_note_sampled_stack(struct cb_thread *thread,
                                       const struct cb_sample_event *event)
{
    size_t count = event->stack_words;
    if (count > (event->header.size - sizeof(*event)) / sizeof(uint64_t))
        return NULL;
    thread->sampled_at =
        (struct cb_stack_registers){event->code, event->stack_pointer, event->frame_pointer};
    const char *words = (const char *)event + event->header.size - count * sizeof(uint64_t);
    thread->stack_top.count = 0;
    CB_TRY_ALLOC(cb_vector_append(&thread->stack_top, words, count));
    return NULL;
}

static bool read_live(const struct walk *walk, uint64_t address, uint64_t *ret)
{
    struct live_piece *live = walk->live;
    uint64_t start = cb_align_down(address, LIVE_PIECE);
    if (!live || !start)
        return false;
    if (live->start != start && !cb_read_process_memory((pid_t)cb_process_live_id(walk->process),
                                                        start, live->words, LIVE_PIECE))
        return false;
    live->start = start;
    *ret = live->words[(address - start) / sizeof(uint64_t)];
    return true;
}

static bool read_copy(const struct walk *walk, uint64_t address, uint64_t *ret)
{
    uint64_t index = (address - walk->words_start) / sizeof(uint64_t);
    if (index < walk->word_count)
        *ret = walk->words[index];
    return index < walk->word_count;
}

/** Code cannot be decoded backwards, so this tries each length that a call can have. */
static void learn_call(struct cb_frame frame, struct step *step)
{
    uint8_t bytes[LONGEST_CALL], *end = bytes + sizeof(bytes);
    uint64_t next = frame.address + 1;
    if (cb_module_read(frame.module, next - sizeof(bytes), bytes, sizeof(bytes)) != sizeof(bytes))
        return;
    int32_t distance;
    memcpy(&distance, end - sizeof(distance), sizeof(distance));
    if (end[-5] == DIRECT_CALL) {
        step->callee = next + distance;
        step->call_length = 5;
    }
    for (int length = LONGEST_CALL; !step->call_length && length >= 2; length--) {
        if (end[-length] == INDIRECT_CALL && (end[1 - length] >> 3 & 7) == 2)
            step->call_length = length;
    }
}

static struct cb_error *learn_step(struct cb_collector *collector, struct cb_frame frame,
                                   const struct step **ret)
{
    if ((*ret = cb_map_get(&collector->unwind_steps, (uintptr_t)frame.module, frame.address)))
        return NULL;
    struct step *step = cb_map_obtain(&collector->unwind_steps, (uintptr_t)frame.module,
                                      frame.address, &collector->objects.arena, sizeof(*step));
    CB_TRY_ALLOC(*ret = step);
    uint64_t end;
    if (cb_unwind_function_bounds(frame.module, frame.address, &step->function, &end))
        cb_unwind_rule_at(frame.module, frame.address, &step->rule);
    learn_call(frame, step);
    return NULL;
}

/** Fills in the frame that the registers are of. Leaves the step null if its code is unknown. */
static struct cb_error *arrive(struct walk *walk)
{
    const struct cb_stack_registers *registers = &walk->registers;
    walk->step = NULL;
    walk->frame = cb_frame_at(walk->process, registers->code, NULL);
    if (!walk->frame.module)
        return NULL;
    CB_TRY(learn_step(walk->collector, walk->frame, &walk->step));
    const struct cb_unwind_rule *rule = &walk->step->rule;
    uint64_t base = rule->base == CB_DWARF_RSP   ? registers->stack_pointer
                    : rule->base == CB_DWARF_RBP ? registers->frame_pointer
                                                 : 0;
    walk->top = rule->known && base ? base + rule->offset : 0;
    return NULL;
}

/** Calls between modules go through tables, so their targets cannot be checked. */
static bool may_have_called(const struct walk *caller, const struct walk *callee)
{
    return caller->step && (caller->frame.module != callee->frame.module ||
                            caller->step->callee == callee->step->function);
}

/** Takes the registers to the caller's, and says whether those were in the copy. False if not. */
static bool unwind_registers(struct walk *walk, bool *copied_ret)
{
    struct cb_stack_registers *registers = &walk->registers;
    uint64_t slot = walk->top - sizeof(uint64_t);
    *copied_ret = read_copy(walk, slot, &registers->code);
    if (walk->top <= registers->stack_pointer ||
        !(*copied_ret || read_live(walk, slot, &registers->code)))
        return false;
    /* An epilogue may have popped the frame pointer already. */
    uint64_t saved = walk->top + walk->step->rule.frame_pointer_at;
    if (saved != walk->top && saved >= registers->stack_pointer &&
        !read_copy(walk, saved, &registers->frame_pointer) &&
        !read_live(walk, saved, &registers->frame_pointer))
        registers->frame_pointer = 0;
    registers->code--;
    registers->stack_pointer = walk->top;
    return true;
}

/** Moves to the caller's frame, or else sets the step to null. */
static struct cb_error *step_out(struct walk *walk)
{
    const struct walk callee = *walk;
    bool copied, unwound = unwind_registers(walk, &copied);
    if (unwound)
        CB_TRY(arrive(walk));
    if (!unwound || (!copied && !may_have_called(walk, &callee)))
        walk->step = NULL;
    return NULL;
}

/** A walk from the thread's latest sample. */
static struct walk start_walk(struct cb_collector *collector, const struct cb_thread *thread,
                              struct live_piece *live)
{
    if (live)
        live->start = 0;
    return (struct walk){.collector = collector,
                         .process = thread->process,
                         .words = thread->stack_top.items,
                         .word_count = thread->stack_top.count,
                         .words_start = thread->sampled_at.stack_pointer,
                         .live = cb_processes_are_live(collector) ? live : NULL,
                         .registers = thread->sampled_at};
}

struct cb_error *cb_unwind_sample(struct cb_collector *collector, struct cb_thread *thread,
                                  bool skids, struct cb_seen_stack *ret)
{
    ret->count = ret->timely = 0;
    ret->reaches_end = false;
    /* Only the timer's samples are few enough to read the process for each. */
    struct live_piece live;
    struct walk walk = start_walk(collector, thread, collector->options.finder ? &live : NULL);
    if (!walk.word_count)
        return NULL;
    CB_TRY(arrive(&walk));
    for (bool copied; walk.step && ret->count < CB_MOST_SEEN_CALLS;) {
        const struct walk callee = walk;
        if (!unwind_registers(&walk, &copied))
            break;
        CB_TRY(arrive(&walk));
        /* Further down, a word that is no return address only shows that the stack has changed. */
        ret->reaches_end =
            ret->count && !walk.step &&
            (copied || walk.registers.stack_pointer + ENTRY_FRAMES_SIZE >= thread->stack.end);
        if (!walk.step || !walk.step->call_length)
            break;
        /* A direct call of another routine is a tail call's, unless the stack has changed. */
        bool may_have_changed = !copied || (skids && !ret->count);
        if (may_have_changed && walk.step->callee && !may_have_called(&walk, &callee))
            break;
        struct cb_frame call = {walk.frame.module, walk.frame.address + 1 - walk.step->call_length};
        CB_TRY(cb_tally_location(&collector->tally, call, &ret->calls[ret->count++]));
        ret->timely += copied;
    }
    return NULL;
}

/** Stops at the frame that holds @p address or cannot be measured, or else with a null step. */
static struct cb_error *walk_to(struct walk *walk, uint64_t address)
{
    walk->step = NULL;
    if (!walk->registers.stack_pointer || address < walk->registers.stack_pointer - CB_RED_ZONE)
        return NULL;
    CB_TRY(arrive(walk));
    for (unsigned depth = 0; walk->step && walk->top && walk->top <= address; depth++) {
        CB_TRY(step_out(walk));
        if (depth == MAX_DEPTH)
            walk->step = NULL;
    }
    return NULL;
}

/** For a frame that is in doubt: whether the live stack shows that it is not there. */
static struct cb_error *has_returned(struct walk walk, bool *ret)
{
    uint64_t word;
    *ret = false;
    if (!walk.top || !read_live(&walk, walk.top - sizeof(word), &word))
        return NULL;
    walk.word_count = 0;
    CB_TRY(step_out(&walk));
    *ret = !walk.step;
    return NULL;
}

static struct cb_error *find_in_frame(const struct walk *walk, bool is_current, uint64_t address,
                                      struct cb_attribution *found)
{
    const struct cb_stack_registers *registers = &walk->registers;
    const uint64_t anchors[CB_ANCHORS] = {walk->top, registers->stack_pointer,
                                          registers->frame_pointer};
    /* Where GCC realigns the stack, only the frame pointer is of use. */
    uint64_t top = walk->top ?: registers->frame_pointer;
    if (top <= address || top < registers->stack_pointer + CB_LARGE_STACK_MOVE)
        return NULL;
    const struct cb_frame_variables *variables;
    CB_TRY(cb_stack_variables_at(walk->collector, walk->frame, &variables));
    for (size_t i = 0; i < variables->count; i++) {
        const struct cb_stack_variable *variable = &variables->items[i];
        uint64_t start = anchors[variable->anchor] + variable->offset;
        if (!variable->name || address - start >= variable->size ||
            (variable->has_rival && !cb_stack_variable_in_scope(variable, walk->frame.address)))
            continue;
        bool returned = false;
        if (!is_current)
            CB_TRY(has_returned(*walk, &returned));
        if (returned)
            return NULL;
        found->block = (struct cb_extent){start, start + variable->size};
        CB_TRY_ALLOC(found->object = cb_stack_variable_object(
                         &walk->collector->objects, walk->frame.module, variable, found->block));
        break;
    }
    return NULL;
}

static struct cb_thread *owner_of(struct cb_thread *thread, const struct cb_object *stack,
                                  uint64_t address)
{
    if (stack->id == CB_OBJECT_MAIN_STACK)
        return cb_find_thread(thread->process->tasks, thread->process->pid);
    if (address >= thread->stack.start && address < thread->stack.end)
        return thread;
    struct cb_thread *owner = thread->process->threads;
    while (owner && (address < owner->stack.start || address >= owner->stack.end))
        owner = owner->next;
    return owner;
}

struct cb_error *cb_find_sampled_variable(struct cb_collector *collector, struct cb_thread *thread,
                                          uint64_t address, bool skids,
                                          struct cb_attribution *found)
{
    struct cb_thread *owner = owner_of(thread, found->object, address);
    if (!owner)
        return NULL;
    struct live_piece live;
    struct walk walk = start_walk(collector, owner, &live);
    CB_TRY(walk_to(&walk, address));
    /* A thread that waits for its workers has no samples, but it was seen to start them. */
    if (!walk.step && owner != thread) {
        walk.word_count = 0;
        walk.registers = owner->started_thread_at;
        CB_TRY(walk_to(&walk, address));
    }
    return walk.step ? find_in_frame(&walk, owner == thread && !skids, address, found) : NULL;
}
