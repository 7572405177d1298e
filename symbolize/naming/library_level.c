/* SPDX-License-Identifier: MIT */
/** @file Follows a block through a standard library, to tell a container from what is in it. */
#include "base/words.h"
#include "symbolize/elf/demangle.h"
#include "symbolize/naming/classes.h"
#include "symbolize/naming/inline_level.h"
#include "symbolize/naming/known_code.h"

/* Whether the callee constructed an object of this type. */
static bool callee_made(const struct cb_inline_level *level, struct cb_die type)
{
    const char *name = cb_record_name(type) ?: "";
    if (level->given.class_name)
        return strcmp(name, level->given.class_name) == 0;
    return cb_find_word(name, strcspn(name, "<"), level->call.callee ?: "", strncmp);
}

static void pass_constructor(struct cb_inline_level *level)
{
    struct cb_handover *handover = &level->handover;
    CB_AUTO_DIE made = cb_class_of(level->frame.module->dwarf, level->scope);
    handover->class_name = cb_die_name(made);
    handover->in_value = true;
    if (strcmp(cb_unqualified(level->function), "pair") != 0)
        return;
    CB_AUTO_DIE first = cb_template_argument(made, 0);
    CB_AUTO_DIE second = cb_template_argument(made, 1);
    handover->in_first |= callee_made(level, first) && !callee_made(level, second);
}

/* For make_unique, Box::new and the like, whose first type parameter is what they make. */
static struct cb_error *pass_maker(struct cb_inline_level *level)
{
    CB_AUTO_DIE function = cb_dwarf_scope_die(level->scope);
    CB_AUTO_DIE made = cb_template_argument(function, 0);
    const char *name = cb_record_name(made);
    level->handover.in_container = false;
    level->handover.record = NULL;
    CB_TRY_ALLOC(!name || (level->handover.record =
                               cb_arena_strndup(&level->namer->arena, name, strcspn(name, "<"))));
    return NULL;
}

struct cb_error *cb_pass_library(struct cb_inline_level *level)
{
    struct cb_handover *handover = &level->handover;
    const char *function = level->function, *method = cb_unqualified(function);
    if (cb_is_container_code(function)) {
        handover->in_container = true;
        handover->record = NULL;
    }
    handover->is_inner_node |= strstr(function, "btree::node::InternalNode") != NULL;
    if (cb_is_constructor(function)) {
        pass_constructor(level);
    } else if (cb_is_rust_allocation(function)) {
        handover->in_value = false;
    } else if (cb_is_word_in(method, "clone to_string to_owned format from")) {
        handover->in_value = true;
    } else if (handover->in_value && cb_takes_in_elements(method)) {
        struct cb_container_part part = {.depth = !handover->in_first,
                                         .is_key = handover->in_first};
        handover->part = cb_part_within(part, handover->part);
        handover->in_value = handover->in_first = false;
    } else if (cb_is_word_in(method, "make_shared")) {
        /* It constructs its object as a container does an element. */
        if (!handover->part.depth)
            return pass_maker(level);
        handover->part.depth--;
    } else if (!handover->in_container &&
               (cb_is_word_in(method, "make_unique") || cb_makes_rust_pointer(function))) {
        return pass_maker(level);
    }
    return NULL;
}
