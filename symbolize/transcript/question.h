/* SPDX-License-Identifier: MIT */
/**
 * @file Where the public functions of symbolize/ meet a transcript.
 *
 * Each one that reads a file calls cb_recall, and if that has no answer, finds one and calls
 * cb_note. Questions that are asked between the two calls are not written down.
 */
#ifndef CB_SYMBOLIZE_TRANSCRIPT_QUESTION_H
#define CB_SYMBOLIZE_TRANSCRIPT_QUESTION_H

#include "symbolize/code/loops.h"
#include "symbolize/elf/unwind_table.h"
#include "symbolize/naming/access_type.h"
#include "symbolize/naming/block_clues.h"
#include "symbolize/naming/frame_variables.h"

/** These numbers are in trace files. The comments name the member of cb_answer. */
enum cb_question_kind {
    CB_ASK_MAPPED_MODULE = 16,   /* module */
    CB_ASK_CODE = 17,            /* place */
    CB_ASK_LOOP = 18,            /* membership */
    CB_ASK_SOURCE_LINE = 19,     /* text */
    CB_ASK_VARIABLE_NAME = 20,   /* variable */
    CB_ASK_VARIABLE_LAYOUT = 21, /* layout */
    CB_ASK_NAMED_LAYOUT = 22,    /* layout */
    CB_ASK_FRAME_VARIABLES = 23, /* frame_variables */
    CB_ASK_ARRAY_MADE = 24,      /* number */
    CB_ASK_UNWIND_RULE = 25,     /* rule */
    CB_ASK_SITE = 26,            /* site */
    CB_ASK_ALLOCATOR = 27,       /* allocator */
    CB_ASK_BLOCK_CLUES = 28,     /* clues */
    CB_ASK_ACCESS_TYPE = 29,     /* access */
    CB_ASK_DEBUG_INFO_GAP = 31,  /* text */
    CB_ASK_ROUTINE = 32,         /* text */
    CB_ASK_IMPORT = 33,          /* text */
    CB_QUESTION_KINDS_END,
};

union cb_answer {
    struct cb_module *module;
    struct cb_place place;
    struct cb_loop_membership membership;
    const char *text;
    struct cb_variable_name variable;
    const struct cb_layout *layout;
    const struct cb_frame_variables *frame_variables;
    uint64_t number;
    struct cb_unwind_rule rule;
    struct cb_site_name site;
    enum cb_allocator allocator;
    struct cb_block_clues clues;
    struct cb_access_type access;
};

struct cb_question {
    enum cb_question_kind kind;
    /** Null if no transcript is kept. */
    struct cb_transcript *transcript;
    /** The question is about an address or another number in a module, and perhaps a text... */
    struct cb_frame at;
    const char *text;
    /** ...or about a call path. */
    const struct cb_frame *frames;
    size_t frame_count;
    /**
     * A finder may lower this from SIZE_MAX: every path that begins with so many of these frames
     * has the same answer.
     */
    size_t deciding;
};

struct cb_question cb_question_at(enum cb_question_kind kind, struct cb_frame at, const char *text);
struct cb_question cb_question_on_path(enum cb_question_kind kind, const struct cb_frame *frames,
                                       size_t count);

/**
 * Gives the answer of a transcript that is read. If it lacks one, that is all zeros, except for
 * names and frame variables, which even a module without symbols has to find.
 */
bool cb_recall(const struct cb_question *question, void *answer_ret);
/** Must follow each cb_recall that gave false. @p answer is null if finding it failed. */
void cb_note(const struct cb_question *question, const void *answer);

/** Calls cb_recall and cb_note around @p find, which fills in @p answer. Gives its error. */
#define CB_ASK(question, answer, find)                                                             \
    ({                                                                                             \
        struct cb_error *unanswered_ = NULL;                                                       \
        if (!cb_recall((question), (answer))) {                                                    \
            unanswered_ = (find);                                                                  \
            cb_note((question), unanswered_ ? NULL : (answer));                                    \
        }                                                                                          \
        unanswered_;                                                                               \
    })

/** The same, around a @p find that gives the answer and cannot fail. Gives the answer. */
#define CB_ANSWER(question, find)                                                                  \
    ({                                                                                             \
        const struct cb_question asked_ = (question);                                              \
        __typeof__(find) answer_;                                                                  \
        if (!cb_recall(&asked_, &answer_)) {                                                       \
            answer_ = (find);                                                                      \
            cb_note(&asked_, &answer_);                                                            \
        }                                                                                          \
        answer_;                                                                                   \
    })

#endif
