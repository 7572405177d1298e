/* SPDX-License-Identifier: MIT */
/**
 * @file Decides whether a frame names a block or only hands it on.
 *
 * Each function of the frame is judged in turn, from the innermost inlined one outwards: by its
 * statement if the source is at hand, and otherwise by what its code does with the result.
 */
#include <fnmatch.h>

#include "symbolize/code/calls.h"
#include "symbolize/dwarf/types.h"
#include "symbolize/elf/demangle.h"
#include "symbolize/naming/classes.h"
#include "symbolize/naming/inline_level.h"
#include "symbolize/naming/known_code.h"

enum {
    SMALL_FUNCTION_LINES = 25,
    SMALL_FUNCTION_BYTES = 320,
};

static const char *keep(struct cb_arena *arena, const struct cb_short_text *text)
{
    return text->length ? cb_arena_strdup(arena, text->chars) : NULL;
}

static bool is_number(struct cb_die type)
{
    CB_AUTO_DIE bare = cb_type_strip(type);
    return cb_die_tag(bare) == DW_TAG_base_type;
}

/* Notes the block's type if it is one record: as `new` states it, or as the local points to it. */
static void note_record(struct cb_inline_level *level, const struct cb_local *local)
{
    if (level->handover.record || level->given.in_container || level->given.pool_growth)
        return;
    struct cb_short_text name = {0};
    CB_AUTO_DIE type = cb_local_type(local);
    CB_AUTO_DIE record = cb_type_pointee(type);
    if (cb_die_tag(record) == DW_TAG_const_type)
        cb_die_replace(&record, cb_die_type(record));
    const char *file = level->place->file ?: "", *stated = level->target.request.type.chars;
    if (*stated && cb_starts_with(level->call.callee ?: "", "operator new")) {
        char plain[CB_LONGEST_FUNCTION];
        cb_strip_templates(stated, plain, sizeof(plain));
        cb_short_text_append(&name, cb_unqualified(plain));
    } else if (cb_type_pointer_kind(type) == CB_POINTS_TO_RECORD && !level->target.is_receiver &&
               !level->is_rust && !level->is_fortran) {
        cb_type_append_name(record, cb_ends_with(file, ".c") || cb_ends_with(file, ".h"), &name);
    }
    /* Lack of memory only lowers the detail of the name. */
    level->handover.record = keep(&level->namer->arena, &name);
}

/* A string that is returned under a typedef, such as `sds`, is of that type to the author. */
static void note_returned_string(struct cb_inline_level *level)
{
    CB_AUTO_DIE function = cb_dwarf_scope_die(level->scope);
    CB_AUTO_DIE result = cb_die_type(function);
    if (!level->handover.record && level->handover.route == CB_ROUTE_RESULT &&
        cb_die_tag(result) == DW_TAG_typedef && cb_points_to_bytes(result) &&
        cb_type_pointer_kind(result) != CB_POINTS_TO_VOID)
        level->handover.record = cb_die_name(result);
}

static bool stores_outside_stack(const struct cb_pointer_flow *flow)
{
    for (size_t i = 0; i < flow->step_count; i++) {
        if (flow->steps[i].stores && !flow->steps[i].on_stack)
            return true;
    }
    return false;
}

/*
 * Without DWARF, a result that is merely left in its register looks like one that is returned. But
 * a wrapper makes at most one other call before it allocates.
 */
static bool is_early_call(struct cb_frame frame, uint64_t from, unsigned calls_before)
{
    uint64_t calls[CB_MOST_NEXT_CALLS];
    for (size_t n = cb_next_calls(frame.module, from, calls); n--;) {
        if (calls[n] == frame.address ||
            (calls_before && is_early_call(frame, calls[n], calls_before - 1)))
            return true;
    }
    return false;
}

static struct cb_ownership judge_by_code(struct cb_inline_level *level)
{
    struct cb_block_evidence evidence = {.name = cb_result_holder(level).name,
                                         .may_be_single = true};
    uint64_t start = 0, end;
    evidence.is_small =
        level->is_inlined ||
        (cb_module_function_bounds(level->frame.module, level->frame.address - 1, &start, &end) &&
         end - start <= SMALL_FUNCTION_BYTES);
    if (level->scope)
        evidence.returned = cb_returned_kind(level) && (level->is_inlined || level->flow->returned);
    else
        evidence.returned = evidence.is_small && level->flow->returned &&
                            !stores_outside_stack(level->flow) &&
                            is_early_call(level->frame, start, 1);
    /* The code after an inlined wrapper is its caller's, and so is any global that it stores to. */
    if (level->is_inlined && evidence.returned && !cb_plain_local(level, evidence.name.chars) &&
        !strpbrk(evidence.name.chars, "-"))
        evidence.name = (struct cb_short_text){0};
    level->target.name = evidence.name;
    level->target.returned = evidence.returned;
    /* The code does not tell one record from an array, so only a name that says nothing gets it. */
    if (evidence.name.length == 1 || cb_is_generic_name(evidence.name.chars))
        note_record(level, cb_plain_local(level, evidence.name.chars));
    return cb_find_owner(level, &evidence);
}

/* Moves the evidence on to where a later statement puts the block, if that is its real place. */
static void follow_local(struct cb_inline_level *level, const struct cb_local *local,
                         struct cb_block_evidence *evidence)
{
    struct cb_target *target = &level->target;
    enum cb_pointer_kind kind = cb_local_pointer_kind(local);
    bool is_node = evidence->may_be_single && kind == CB_POINTS_TO_RECORD;
    const char *name = target->name.chars, *copy = target->copied_to.chars;
    bool says_nothing = cb_is_generic_name(name) || cb_starts_with(name, "new_");
    bool is_temporary = !target->returned && (says_nothing || kind == CB_POINTS_TO_VOID);
    /* An array with a name of its own keeps it, even if a list of things to free points to it. */
    bool is_put_pointer = kind && !*copy && target->is_element && (says_nothing || is_node);
    const struct cb_local *through = *copy == '*' ? cb_root_local(level, copy) : NULL;
    /* Without std::move, a container of C++ gets a copy of anything but a pointer. */
    bool is_put = target->put_in.length && !target->returned && !local->parameter_number &&
                  !level->given.pool_growth &&
                  (target->wrapped_in.length ? is_temporary && kind
                                             : target->moved || level->is_rust || is_put_pointer);
    /* `tmp = realloc(...); v->data = tmp;` is about v->data. */
    if (!is_node && *copy && (is_temporary || (through && through->parameter_number))) {
        evidence->name = target->copied_to;
        evidence->passed = false;
    } else if (is_put) {
        evidence->name = target->put_in;
        evidence->passed = evidence->may_be_single = false;
        target->is_receiver = true;
        level->handover.part = cb_part_within(target->put_at, level->handover.part);
        if (target->wrapped_in.length) {
            level->handover.in_container = true;
            level->handover.record = keep(&level->namer->arena, &target->wrapped_in);
        }
    }
}

/* A pool's functions mostly pass it on in the same place, so after a tail call its type decides. */
static bool is_the_pool(const struct cb_inline_level *level, const char *name)
{
    CB_AUTO_DIE type = cb_local_type(cb_plain_local(level, name));
    CB_AUTO_DIE pointee = cb_type_pointee(type);
    const char *record = cb_record_name(pointee.handle ? pointee : type);
    return record ? strcmp(record, level->given.pool_class ?: "") == 0
                  : cb_is_named_like_pool(name);
}

static void parse_statement(const struct cb_inline_level *level, struct cb_source_file *source,
                            struct cb_source_statement *ret)
{
    ret->function_allocations = 0;
    ret->in_heading = false;
    if (level->call.has_tail_call && level->given.pool_growth) {
        struct cb_call direct = level->call;
        direct.has_tail_call = false;
        cb_source_parse(source, &direct, ret);
        if (ret->count == 1 && is_the_pool(level, ret->targets[0].name.chars))
            return;
    }
    cb_source_parse(source, &level->call, ret);
}

static bool judge_by_source(struct cb_inline_level *level, struct cb_ownership *ret)
{
    struct cb_module *module = level->frame.module;
    struct cb_source_file *source =
        cb_source_find(&level->namer->sources, module, level->place->file);
    if (!source || !level->place->line)
        return false;
    CB_AUTO_DIE function = cb_dwarf_scope_die(level->scope);
    struct cb_dwarf_position start = cb_dwarf_declared_at(module->dwarf, function);
    if (start.file && strcmp(start.file, level->place->file) == 0)
        level->call.function_line = start.line;
    if (!cb_source_declares_function(level, source))
        return false;

    struct cb_source_statement statement;
    parse_statement(level, source, &statement);
    const struct cb_target *target = cb_choose_target(level, &statement);
    if (target && cb_source_contradicts_dwarf(level, source, target)) {
        cb_source_mark_stale(source);
        return false;
    }
    if (target)
        level->target = (struct cb_target){.single = target->single, .request = target->request};
    if (!target || (!target->name.length && !target->returned && !target->on_self))
        return false;

    struct cb_block_evidence evidence = {
        .name = target->name,
        .returned = target->returned,
        .passed = target->passed,
        .is_small = statement.function_lines && statement.function_lines <= SMALL_FUNCTION_LINES,
        .may_be_single = target->single || (level->is_rust && level->given.record),
        .is_only_allocation = statement.function_allocations == 1,
        .returns_other = statement.function_lines && !target->returns_part,
    };
    const struct cb_local *local = cb_plain_local(level, target->name.chars);
    /* In `total = sum(copy_of_vector)`, the block is an argument's. */
    CB_AUTO_DIE type = local ? cb_local_type(local)
                             : cb_member_type(module->dwarf, level->class_type, target->name.chars);
    if (is_number(type) && !level->is_fortran)
        return false;
    level->target = *target;
    level->handover.part = cb_part_within(target->part, level->handover.part);
    if (target->single || target->request.headed)
        note_record(level, local);
    if (local)
        follow_local(level, local, &evidence);
    *ret = cb_find_owner(level, &evidence);
    return true;
}

static bool is_listed_wrapper(const struct cb_inline_level *level)
{
    cb_vector_for_each (pattern, &level->namer->wrappers) {
        if (fnmatch(*pattern, level->function, 0) == 0 ||
            fnmatch(*pattern, level->place->function, 0) == 0 ||
            fnmatch(*pattern, cb_unqualified(level->function), 0) == 0)
            return true;
    }
    return false;
}

static void find_class(struct cb_inline_level *level)
{
    struct cb_dwarf *dwarf = level->frame.module->dwarf;
    level->class_type = cb_class_of(dwarf, level->scope);
    level->is_constructor = cb_is_constructor(level->function);
    if (level->is_rust && !level->class_type.handle &&
        cb_is_word_in(cb_unqualified(level->function), "new with_capacity default")) {
        CB_AUTO_DIE function = cb_dwarf_scope_die(level->scope);
        CB_AUTO_DIE result = cb_die_type(function);
        level->class_type = cb_type_strip(result);
        level->is_constructor = true;
    }
    if (level->is_constructor)
        level->handover.class_name = cb_die_name(level->class_type);
}

/* Whether the function is the program's replacement for Rust's allocator, and keeps the mapping. */
static bool keeps_own_heap(const struct cb_inline_level *level)
{
    return level->handover.is_mapped && strstr(level->place->function, "GlobalAlloc>::") &&
           !level->flow->returned;
}

static struct cb_ownership judge_program(struct cb_inline_level *level, bool is_folded)
{
    struct cb_ownership ownership = {.hands_on = true};
    /* A function that announces a block through cacheblame.h is a pool allocator. */
    if (cb_starts_with(level->call.callee ?: "", "cacheblame_announce_") ||
        cb_is_system_allocator(level->function) || is_listed_wrapper(level)) {
        level->handover = (struct cb_handover){.function = level->handover.function};
        return ownership;
    }
    find_class(level);
    if (level->given.is_borrowed)
        return cb_find_lender(level);
    if (!judge_by_source(level, &ownership))
        ownership = judge_by_code(level);
    note_returned_string(level);
    level->handover.in_value = !level->handover.pool_growth || level->is_constructor;
    /* The names and types may be those of the other function. A global is the same in both. */
    if (is_folded && (!ownership.name.length || level->class_type.handle ||
                      cb_root_local(level, ownership.name.chars))) {
        level->handover.record = NULL;
        return (struct cb_ownership){.hands_on = true};
    }
    return ownership;
}

/* All requests to a pool are one site: the pool's declaration, or else where it grows. */
static struct cb_place place_of_owner(const struct cb_inline_level *level, const char *name)
{
    struct cb_place place = *level->place;
    if (!level->handover.pool_growth)
        return place;
    const struct cb_local *root = cb_root_local(level, name);
    if (!root || !root->line || root->parameter_number)
        return *level->handover.pool_growth;
    place.line = root->line;
    return place;
}

static struct cb_receiver *make_receiver(const struct cb_inline_level *level,
                                         const struct cb_ownership *ownership, bool is_folded)
{
    struct cb_arena *arena = &level->namer->arena;
    const struct cb_target *target = &level->target;
    struct cb_receiver *receiver = cb_arena_new(arena, struct cb_receiver);
    if (!receiver)
        return NULL;
    *receiver = (struct cb_receiver){
        .scope = level->scope,
        .address = level->frame.address - 1,
        .name = keep(arena, &target->name),
        .copied_to = keep(arena, &target->copied_to),
        .stated_type = keep(arena, &target->request.type),
        .padded = target->request.padded,
        .headed = target->request.headed,
        .passed = target->passed,
        .single = target->single,
        .returned = target->returned,
        .in_library = level->in_library,
        .is_site = !ownership->hands_on,
        .gives_out = level->handover.out_argument,
        .is_container = level->given.in_container || cb_is_inner_part(target->part),
        .in_element = cb_is_inner_part(level->handover.part),
        .is_carved = level->handover.pool_growth,
        .is_folded = is_folded,
        .function = level->place->function,
    };
    /* The statement's types are then those of the container, and not of its storage. */
    if (level->given.in_container) {
        receiver->copied_to = receiver->stated_type = NULL;
        receiver->returned = false;
    }
    return receiver;
}

/* The callee's handover, less what only its own caller needs. */
static struct cb_handover carry_over(const struct cb_inline_level *level)
{
    struct cb_handover handover = level->given;
    handover.function = level->place->function;
    handover.class_name = NULL;
    handover.route = CB_ROUTE_UNKNOWN;
    handover.out_argument = 0;
    handover.is_borrowed = false;
    handover.is_mapped |= cb_starts_with(level->call.callee ?: "", "mmap");
    return handover;
}

static struct cb_error *judge_level(struct cb_inline_level *level, bool is_folded,
                                    struct cb_frame_verdict *verdict, struct cb_ownership *ret)
{
    level->handover = carry_over(level);
    if (level->frame.module->is_runtime || cb_is_system_place(level->place)) {
        level->in_library = true;
        verdict->label = cb_runtime_block_label(level->function) ?: verdict->label;
        /* Unless the library constructs the pool, the variables further out are its clients. */
        *ret =
            (struct cb_ownership){.hands_on = !level->given.pool_growth || level->given.in_value};
        return cb_pass_library(level);
    }
    *ret = judge_program(level, is_folded);
    if (keeps_own_heap(level)) {
        verdict->label = CB_OWN_HEAP;
        level->handover.pool_growth = level->place;
        *ret = (struct cb_ownership){0};
    }
    if (ret->name.length || (!ret->hands_on && !verdict->name))
        verdict->place = place_of_owner(level, ret->name.chars);
    CB_TRY_ALLOC(!ret->name.length ||
                 (verdict->name = cb_arena_strdup(&level->namer->arena,
                                                  cb_spell_owner(level, ret->name.chars).chars)));
    return NULL;
}

/* A size that is a sum suggests a header, but the code may show that the block's start goes on. */
static void clear_padding(struct cb_receiver *first, const struct cb_receiver *end)
{
    for (struct cb_receiver *receiver = first; receiver != end; receiver = receiver->next)
        receiver->padded = false;
}

/* Whether the frame called another function than the one that gave the block to an argument. */
static bool went_through_tail_call(const char *called, const struct cb_handover *given)
{
    if (!called || !given->out_argument || !given->symbol)
        return false;
    /* `load.part.0` and `load.cold` are pieces of `load`. */
    size_t length = strcspn(called, ".@");
    return length != strcspn(given->symbol, ".@") || strncmp(called, given->symbol, length) != 0;
}

struct cb_error *cb_judge_frame(struct cb_namer *namer, struct cb_frame frame,
                                const struct cb_handover *given, struct cb_frame_verdict *ret)
{
    const struct cb_chain *chain;
    CB_TRY(cb_chain_at(namer, (struct cb_frame){frame.module, frame.address - 1}, &chain));
    *ret = (struct cb_frame_verdict){
        .is_site = !frame.module, .place = chain->places[chain->count - 1], .handover = *given};
    if (!frame.module)
        return NULL;

    struct cb_pointer_flow flow;
    flow.returned = flow.returned_inside = false;
    flow.step_count = 0;
    bool is_folded = false, has_tail_call = false;
    const char *own_symbol = NULL;
    if (!frame.module->is_runtime) {
        cb_follow_result(frame.module, frame.address, &flow);
        const char *symbol = cb_called_symbol(frame.module, frame.address);
        CB_TRY_ALLOC(!symbol || (ret->callee = cb_readable_symbol(&namer->arena, symbol)));
        const struct cb_symbol *own = cb_module_function_at(frame.module, frame.address - 1);
        is_folded = own && own->is_folded;
        has_tail_call = went_through_tail_call(symbol, given);
        own_symbol = own ? own->name : NULL;
    }
    char callee[CB_LONGEST_FUNCTION];
    cb_strip_templates(ret->callee ?: given->function ?: "", callee, sizeof(callee));
    bool is_fortran = cb_dwarf_scope_is_fortran(frame.module->dwarf, chain->scopes[0]);
    bool is_rust = cb_is_rust(chain->scopes[0]), is_padded = false;
    struct cb_receiver **link = &ret->receivers;
    for (size_t i = 0; i < chain->count && !ret->is_site; i++) {
        struct cb_inline_level level = {
            .namer = namer,
            .frame = frame,
            .flow = &flow,
            .scope = chain->scopes[i],
            .place = &chain->places[i],
            .call = {.line = chain->places[i].line,
                     .column = chain->columns[i],
                     .callee = *callee ? cb_unqualified(callee) : NULL,
                     .out_argument = ret->handover.out_argument,
                     .has_tail_call = has_tail_call && !i,
                     .route = ret->handover.route,
                     .in_closure = is_rust && strstr(chain->places[i].function, "{closure")},
            .is_inlined = i + 1 < chain->count,
            .has_name = chain->has_name,
            .is_fortran = is_fortran,
            .is_rust = is_rust,
            .given = ret->handover,
        };
        cb_strip_templates(level.place->function, level.function, sizeof(level.function));
        struct cb_ownership ownership;
        struct cb_error *error = judge_level(&level, is_folded, ret, &ownership);
        cb_die_deinit(&level.class_type);
        CB_TRY(error);
        CB_TRY_ALLOC(*link = make_receiver(&level, &ownership, is_folded));
        ret->is_site = !ownership.hands_on;
        ret->handover = level.handover;
        if (is_padded && ret->is_site && cb_result_holder(&level).name.length)
            clear_padding(ret->receivers, *link);
        is_padded |= (*link)->padded;
        link = &(*link)->next;
        memcpy(callee, level.function, sizeof(callee));
    }
    ret->handover.symbol = ret->handover.out_argument ? own_symbol : NULL;
    if (flow.returned && !flow.returned_inside)
        clear_padding(ret->receivers, NULL);
    return NULL;
}
