/* SPDX-License-Identifier: MIT */
#include "symbolize/naming/block_clues.h"

#include "base/words.h"
#include "symbolize/code/calls.h"
#include "symbolize/dwarf/types.h"
#include "symbolize/naming/classes.h"
#include "symbolize/naming/namer_private.h"
#include "symbolize/transcript/question.h"

/** The type that one function's pointer gives the block. */
struct clue {
    const struct cb_layout *layout;
    unsigned flags;
    /** The function's callers can add nothing. */
    bool final;
};

typedef CB_VECTOR(struct cb_block_clue) clue_list;

static struct cb_die result_pointee(const struct cb_receiver *receiver, bool *is_pointer_ret)
{
    CB_AUTO_DIE function = cb_dwarf_scope_die(receiver->scope);
    CB_AUTO_DIE result = cb_die_type(function);
    *is_pointer_ret = cb_type_pointer_kind(result);
    return *is_pointer_ret ? cb_type_pointee(result) : (struct cb_die){0};
}

static struct clue ask_library(struct cb_dwarf *dwarf, const struct cb_receiver *receiver)
{
    CB_AUTO_DIE function = cb_dwarf_scope_die(receiver->scope);
    const char *name = cb_die_name(function) ?: "";
    bool is_pointer;
    CB_AUTO_DIE type = result_pointee(receiver, &is_pointer);
    if (cb_starts_with(name, "make_unique")) {
        CB_AUTO_DIE result = cb_die_type(function);
        cb_die_replace(&type, cb_type_first_argument(result));
    } else if (is_pointer && !type.handle) {
        return (struct clue){0};
    } else if (!cb_find_word(name, strcspn(name, "<"), "allocate __libcpp_allocate", strncmp)) {
        return (struct clue){.final = true};
    }
    return (struct clue){cb_layout_of_type(dwarf, type), CB_CLUE_SEVERAL, .final = true};
}

/* What a pointer, a Fortran allocatable or a smart pointer of this name refers to. */
static const struct cb_layout *held_by(struct cb_dwarf *dwarf, const struct cb_receiver *receiver,
                                       const char *name)
{
    CB_AUTO_DIE type = name ? cb_type_of_path(dwarf, receiver->scope, receiver->address, name)
                            : (struct cb_die){0};
    cb_die_replace(&type, cb_type_strip(type));
    const char *holder = cb_die_name(type) ?: "";
    if (cb_starts_with(holder, "unique_ptr<") || cb_starts_with(holder, "shared_ptr<"))
        cb_die_replace(&type, cb_type_first_argument(type));
    else if (cb_die_tag(type) != DW_TAG_array_type ||
             !cb_dwarf_scope_is_fortran(dwarf, receiver->scope))
        cb_die_replace(&type,
                       cb_type_pointer_kind(type) ? cb_type_pointee(type) : (struct cb_die){0});
    /* An argument may be the block's pointer, or only point to it. */
    if (receiver->passed && cb_type_pointer_kind(type))
        return NULL;
    return cb_layout_of_type(dwarf, type);
}

static struct clue ask_program(struct cb_dwarf *dwarf, const struct cb_receiver *receiver)
{
    struct clue clue = {receiver->is_container ? NULL : held_by(dwarf, receiver, receiver->name),
                        .flags = (receiver->single ? CB_CLUE_SINGLE : 0) |
                                 (receiver->headed ? CB_CLUE_HEADED : 0)};
    if (cb_is_raw_bytes(clue.layout))
        clue.layout = held_by(dwarf, receiver, receiver->copied_to) ?: clue.layout;
    bool is_pointer;
    CB_AUTO_DIE pointee = result_pointee(receiver, &is_pointer);
    const struct cb_layout *returned =
        receiver->returned ? cb_layout_of_type(dwarf, pointee) : NULL;
    /* An allocator's own header is not what the block holds, and hides where that starts. */
    bool hides_start =
        receiver->padded || (is_pointer && !pointee.handle && !cb_is_raw_bytes(clue.layout));
    if (hides_start && !receiver->is_site && cb_is_raw_bytes(returned) &&
        (receiver->returned || cb_is_raw_bytes(clue.layout)))
        return (struct clue){.final = true};
    /* A pool of bytes holds whatever is asked of it. */
    if (receiver->is_carved &&
        (cb_is_raw_bytes(clue.layout) || clue.layout->open_ended || receiver->headed))
        return (struct clue){.final = true};
    if (cb_is_raw_bytes(clue.layout))
        clue.layout = returned ?: clue.layout;
    bool passes_on =
        receiver->gives_out || (is_pointer && (receiver->returned || !receiver->is_site));
    clue.final = !cb_is_raw_bytes(clue.layout) || !passes_on;
    return clue;
}

static struct cb_block_clue with_statement(struct cb_dwarf *dwarf,
                                           const struct cb_receiver *receiver, struct clue held)
{
    struct cb_block_clue clue = {held.layout, NULL, held.flags};
    if (!receiver->stated_type)
        return clue;
    CB_AUTO_DIE function = cb_dwarf_scope_die(receiver->scope);
    CB_AUTO_DIE type =
        cb_dwarf_unit_find_type(dwarf, cb_dwarf_unit_of(dwarf, function), receiver->stated_type);
    const struct cb_layout *stated = cb_layout_of_type(dwarf, type);
    if (cb_is_raw_bytes(stated))
        return clue;
    clue.stated = stated;
    clue.flags |= receiver->single ? CB_CLUE_STATES_SINGLE : 0;
    if (clue.held && strcmp(receiver->stated_type, clue.held->name) == 0)
        clue.flags |= CB_CLUE_STATES_HELD;
    return clue;
}

static bool is_in_operator_new(struct cb_frame frame)
{
    const struct cb_symbol *symbol =
        frame.module ? cb_module_function_at(frame.module, frame.address - 1) : NULL;
    return symbol && cb_starts_with(symbol->name, "_Zn");
}

static size_t count_operators(const struct cb_frame *frames, size_t count)
{
    size_t operators = 0;
    while (operators + 1 < count && is_in_operator_new(frames[operators]))
        operators++;
    return operators;
}

static enum cb_allocator allocator_called_at(struct cb_frame caller)
{
    const char *symbol = caller.module ? cb_called_symbol(caller.module, caller.address) : NULL;
    if (!symbol)
        return CB_ALLOCATOR_OTHER;
    if (cb_starts_with(symbol, "mmap") || cb_starts_with(symbol, "aligned_alloc"))
        return CB_ALLOCATOR_ROUNDING;
    return cb_starts_with(symbol, "_Znw")   ? CB_ALLOCATOR_NEW
           : cb_starts_with(symbol, "_Zna") ? CB_ALLOCATOR_NEW_ARRAY
                                            : CB_ALLOCATOR_OTHER;
}

/**
 * Says that the frames up to @p index decide the answer. The last frame of a path never does: it
 * counts as the caller even if it is in operator new, which it would not in a longer path.
 */
static void set_deciding_frame(struct cb_question *question, size_t index)
{
    if (index + 1 < question->frame_count)
        question->deciding = index + 1;
}

enum cb_allocator cb_allocator_of(const struct cb_frame *frames, size_t count)
{
    struct cb_question question = cb_question_on_path(CB_ASK_ALLOCATOR, frames, count);
    size_t caller = count_operators(frames, count);
    set_deciding_frame(&question, caller);
    return CB_ANSWER(question, allocator_called_at(frames[caller]));
}

/* A bucket of Rust's hash tables. It gets no fields, since all control bytes follow the last one.
 */
static const struct cb_layout *as_bucket(struct cb_namer *namer, const struct cb_layout *element)
{
    struct cb_layout *bucket = element ? cb_arena_new(&namer->arena, struct cb_layout) : NULL;
    if (!bucket)
        return NULL;
    bucket->name = cb_arena_printf(&namer->arena, "bucket of %s", element->name);
    bucket->size = element->size + 1;
    return bucket->name ? bucket : NULL;
}

/* In Rust's library, the innermost box, vector or table has the type as its first parameter. */
static struct clue ask_rust_library(struct cb_namer *namer, struct cb_dwarf *dwarf,
                                    const struct cb_receiver *receiver)
{
    bool is_box = strstr(receiver->function, "boxed::Box<");
    bool is_table = strstr(receiver->function, "raw::RawTable<");
    if (!is_box && !is_table && !strstr(receiver->function, "raw_vec::RawVec<"))
        return (struct clue){.final = receiver->in_element};
    CB_AUTO_DIE function = cb_dwarf_scope_die(receiver->scope);
    CB_AUTO_DIE type = cb_template_argument(function, 0);
    const struct cb_layout *layout = cb_layout_of_type(dwarf, type);
    if (is_table)
        return (struct clue){as_bucket(namer, layout), CB_CLUE_BUCKETS, .final = true};
    return (struct clue){layout, is_box ? CB_CLUE_SINGLE : CB_CLUE_SEVERAL, .final = true};
}

/* The element of the vector that the function names, or null. */
static const struct cb_layout *vector_element(struct cb_dwarf *dwarf,
                                              const struct cb_receiver *receiver)
{
    if (!receiver->name || receiver->in_element)
        return NULL;
    CB_AUTO_DIE type = cb_type_of_path(dwarf, receiver->scope, receiver->address, receiver->name);
    if (cb_type_pointer_kind(type))
        cb_die_replace(&type, cb_type_pointee(type));
    const char *name = cb_record_name(type) ?: "";
    if (!cb_find_word(name, strcspn(name, "<"), "vector Vec VecDeque", strncmp))
        return NULL;
    CB_AUTO_DIE element = cb_type_first_argument(type);
    return cb_layout_of_type(dwarf, element);
}

/*
 * Compilers and linkers keep one copy of a vector's code for all elements of one size, and leave no
 * sign of it. So the type of the program's variable overrules what a frame of the library said.
 */
static struct cb_error *check_element(struct cb_namer *namer, struct cb_question *question,
                                      size_t *index, const struct cb_frame_verdict *verdict,
                                      struct cb_block_clue *clue)
{
    for (size_t first = *index;;) {
        const struct cb_receiver *at = verdict->receivers;
        while (at && at->in_library)
            at = at->next;
        if (at && at->scope && *index > first) {
            const struct cb_layout *element =
                vector_element(cb_module_dwarf(question->frames[*index].module), at);
            if (element && (!clue->held || element->size == clue->held->size))
                clue->held = element;
        }
        if (at || verdict->is_site || ++*index == question->frame_count)
            return NULL;
        CB_TRY(cb_verdict_on(namer, question->frames[*index], verdict, &verdict));
    }
}

static struct cb_block_clue ask(struct cb_namer *namer, struct cb_dwarf *dwarf,
                                const struct cb_receiver *receiver, bool *is_final_ret)
{
    struct clue clue = !receiver->in_library         ? ask_program(dwarf, receiver)
                       : cb_is_rust(receiver->scope) ? ask_rust_library(namer, dwarf, receiver)
                                                     : ask_library(dwarf, receiver);
    *is_final_ret = clue.final;
    if (!receiver->is_folded)
        return with_statement(dwarf, receiver, clue);
    *is_final_ret &= receiver->in_library;
    return (struct cb_block_clue){.flags = clue.flags};
}

static struct cb_error *gather(struct cb_namer *namer, struct cb_question *question,
                               clue_list *clues)
{
    const struct cb_frame *frames = question->frames;
    const struct cb_frame_verdict *verdict = NULL;
    size_t i = count_operators(frames, question->frame_count);
    for (; i < question->frame_count && frames[i].module && !frames[i].module->is_runtime; i++) {
        CB_TRY(cb_verdict_on(namer, frames[i], verdict, &verdict));
        struct cb_dwarf *dwarf = cb_module_dwarf(frames[i].module);
        bool is_final = false;
        for (const struct cb_receiver *at = verdict->receivers; at && at->scope && !is_final;
             at = at->next)
            CB_TRY_ALLOC(cb_vector_push(clues, ask(namer, dwarf, at, &is_final)));
        if (is_final && (clues->items[clues->count - 1].flags & CB_CLUE_SEVERAL))
            CB_TRY(check_element(namer, question, &i, verdict, &clues->items[clues->count - 1]));
        if (is_final || verdict->is_site)
            break;
    }
    set_deciding_frame(question, i);
    return NULL;
}

static struct cb_error *find_clues(struct cb_namer *namer, struct cb_question *question,
                                   struct cb_block_clues *ret)
{
    *ret = (struct cb_block_clues){0};
    CB_AUTO_FREE clue_list clues = {0};
    CB_TRY(gather(namer, question, &clues));
    bool tells = false;
    cb_vector_for_each (clue, &clues)
        tells |= clue->held || clue->stated;
    if (!tells)
        return NULL;
    CB_TRY_ALLOC(ret->items =
                     cb_arena_copy(&namer->arena, clues.items, clues.count * sizeof(*clues.items)));
    ret->count = clues.count;
    return NULL;
}

struct cb_error *cb_block_clues(struct cb_namer *namer, const struct cb_frame *frames, size_t count,
                                struct cb_block_clues *ret)
{
    struct cb_question question = cb_question_on_path(CB_ASK_BLOCK_CLUES, frames, count);
    return CB_ASK(&question, ret, find_clues(namer, &question, ret));
}
