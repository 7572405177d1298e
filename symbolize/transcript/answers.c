/* SPDX-License-Identifier: MIT */
/** @file The encoding of each kind of answer. An empty one must come out as zeros. */
#include <limits.h>

#include "symbolize/transcript/coder.h"

static void code_module(struct cb_answer_coder *coder, union cb_answer *answer)
{
    answer->module = cb_code_module(coder, answer->module);
}

static void code_place(struct cb_answer_coder *coder, union cb_answer *answer)
{
    answer->place = cb_code_place(coder, answer->place);
    cb_coder_require(coder, answer->place.function);
}

static void code_membership(struct cb_answer_coder *coder, union cb_answer *answer)
{
    struct cb_loop_membership *member = &answer->membership;
    member->loop = cb_code_entry(coder, CB_TABLE_LOOPS, member->loop, &coder->last_entry);
    member->chases = cb_code_number(coder, member->chases, 1);
}

static void code_line(struct cb_answer_coder *coder, union cb_answer *answer)
{
    answer->text = cb_code_entry(coder, CB_TABLE_STRINGS, answer->text, &coder->last_name);
}

static void code_variable_name(struct cb_answer_coder *coder, union cb_answer *answer)
{
    struct cb_variable_name *name = &answer->variable;
    name->name = cb_code_entry(coder, CB_TABLE_STRINGS, name->name, &coder->last_name);
    name->place = cb_code_place(coder, name->place);
    cb_coder_require(coder, name->name);
}

static void code_layout(struct cb_answer_coder *coder, union cb_answer *answer)
{
    answer->layout = cb_code_entry(coder, CB_TABLE_LAYOUTS, answer->layout, &coder->last_type);
}

static void code_frame_variables(struct cb_answer_coder *coder, union cb_answer *answer)
{
    answer->frame_variables =
        cb_code_entry(coder, CB_TABLE_FRAMES, answer->frame_variables, &coder->last_entry);
    cb_coder_require(coder, answer->frame_variables);
}

static void code_number(struct cb_answer_coder *coder, union cb_answer *answer)
{
    answer->number = cb_code_number(coder, answer->number, UINT64_MAX);
}

static void code_rule(struct cb_answer_coder *coder, union cb_answer *answer)
{
    struct cb_unwind_rule *rule = &answer->rule;
    rule->known = cb_code_number(coder, rule->known, 1);
    rule->base = cb_code_number(coder, rule->base, UINT_MAX);
    rule->offset = cb_code_signed(coder, rule->offset);
    rule->frame_pointer_at = (int64_t)cb_code_signed(coder, rule->frame_pointer_at);
}

static void code_site(struct cb_answer_coder *coder, union cb_answer *answer)
{
    struct cb_site_name *site = &answer->site;
    site->name = cb_code_entry(coder, CB_TABLE_STRINGS, site->name, &coder->last_name);
    site->names_variable = cb_code_number(coder, site->names_variable, 1);
    site->place = cb_code_place(coder, site->place);
    site->frame_index = cb_code_number(coder, site->frame_index, UINT32_MAX);
    cb_coder_require(coder, site->name);
}

static void code_allocator(struct cb_answer_coder *coder, union cb_answer *answer)
{
    answer->allocator = cb_code_number(coder, answer->allocator, CB_ALLOCATORS - 1);
}

static void code_clues(struct cb_answer_coder *coder, union cb_answer *answer)
{
    size_t count = cb_code_count(coder, answer->clues.count);
    struct cb_block_clue *clues = cb_coder_copy(coder, answer->clues.items, count, sizeof(*clues));
    for (struct cb_block_clue *clue = clues; clue && clue < clues + count; clue++) {
        clue->held = cb_code_entry(coder, CB_TABLE_LAYOUTS, clue->held, &coder->last_type);
        clue->stated = cb_code_entry(coder, CB_TABLE_LAYOUTS, clue->stated, &coder->last_entry);
        clue->flags = cb_code_number(coder, clue->flags, CB_CLUE_ALL_FLAGS);
    }
    answer->clues = (struct cb_block_clues){clues, count};
}

static void code_access(struct cb_answer_coder *coder, union cb_answer *answer)
{
    struct cb_access_type *access = &answer->access;
    access->layout = cb_code_entry(coder, CB_TABLE_LAYOUTS, access->layout, &coder->last_type);
    access->label = cb_code_entry(coder, CB_TABLE_STRINGS, access->label, &coder->last_name);
    access->field = cb_code_number(coder, access->field, INT32_MAX);
}

#define SIZE_OF(member) sizeof(__typeof__(((union cb_answer *)NULL)->member))

static const struct cb_answer_format formats[CB_QUESTION_KINDS_END] = {
    [CB_ASK_MAPPED_MODULE] = {code_module, .size = SIZE_OF(module), .spans = true},
    [CB_ASK_CODE] = {code_place, .size = SIZE_OF(place), .spans = true, .never_empty = true},
    [CB_ASK_LOOP] = {code_membership, .size = SIZE_OF(membership), .spans = true},
    [CB_ASK_SOURCE_LINE] = {code_line, .size = SIZE_OF(text)},
    [CB_ASK_VARIABLE_NAME] = {code_variable_name, .size = SIZE_OF(variable), .never_empty = true},
    [CB_ASK_VARIABLE_LAYOUT] = {code_layout, .size = SIZE_OF(layout)},
    [CB_ASK_NAMED_LAYOUT] = {code_layout, .size = SIZE_OF(layout)},
    [CB_ASK_FRAME_VARIABLES] = {code_frame_variables, .size = SIZE_OF(frame_variables),
                                .never_empty = true},
    [CB_ASK_ARRAY_MADE] = {code_number, .size = SIZE_OF(number)},
    [CB_ASK_UNWIND_RULE] = {code_rule, .size = SIZE_OF(rule)},
    [CB_ASK_SITE] = {code_site, .size = SIZE_OF(site), .on_path = true, .never_empty = true},
    [CB_ASK_ALLOCATOR] = {code_allocator, .size = SIZE_OF(allocator), .on_path = true},
    [CB_ASK_BLOCK_CLUES] = {code_clues, .size = SIZE_OF(clues), .on_path = true},
    [CB_ASK_ACCESS_TYPE] = {code_access, .size = SIZE_OF(access)},
    [CB_ASK_DEBUG_INFO_GAP] = {code_line, .size = SIZE_OF(text)},
    [CB_ASK_ROUTINE] = {code_line, .size = SIZE_OF(text), .spans = true},
    [CB_ASK_IMPORT] = {code_line, .size = SIZE_OF(text)},
};

const struct cb_answer_format *cb_answer_format(uint64_t kind)
{
    return kind < CB_QUESTION_KINDS_END && formats[kind].code ? &formats[kind] : NULL;
}
