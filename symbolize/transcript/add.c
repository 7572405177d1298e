/* SPDX-License-Identifier: MIT */
/** @file Reads a piece. Nothing is kept before it has proved sound. */
#include <limits.h>

#include "symbolize/transcript/coder.h"

/** Bounds the text that is hashed for every record. Paths and names of types are shorter. */
#define LONGEST_TOPIC_TEXT PATH_MAX

static void check_path_answer(struct cb_answer_coder *coder, enum cb_question_kind kind,
                              uint64_t key, const union cb_answer *answer)
{
    const struct cb_answer_table *paths = &coder->transcript->tables[CB_TABLE_PATHS];
    uint64_t index = key / 2 - 1;
    const struct cb_path_node *path =
        index < paths->entries.count ? paths->entries.items[index] : NULL;
    cb_coder_require(coder,
                     path && (kind != CB_ASK_SITE || answer->site.frame_index < path->frame_count));
}

static void read_answers(struct cb_answer_coder *coder, enum cb_question_kind kind)
{
    struct cb_transcript *transcript = coder->transcript;
    const struct cb_answer_format *format = cb_answer_format(kind);
    struct cb_module *module = cb_code_module(coder, NULL);
    const char *text = cb_code_entry(coder, CB_TABLE_STRINGS, NULL, &(uint64_t){0});
    /* Such a question gets no answer, like those of unknown kinds. */
    if (text && strnlen(text, LONGEST_TOPIC_TEXT) == LONGEST_TOPIC_TEXT) {
        cb_cursor_take(&coder->in, coder->in.left);
        return;
    }
    struct cb_answer_topic *topic = cb_transcript_topic(transcript, kind, module, text);
    for (struct cb_extent keys = {0}; coder->in.left && cb_coder_is_sound(coder);) {
        keys.start = keys.end + cb_code_number(coder, 0, UINT64_MAX - keys.end);
        keys.end = keys.start + 1;
        keys.end += format->spans ? cb_code_number(coder, 0, UINT64_MAX - keys.end) : 0;
        union cb_answer answer;
        memset(&answer, 0, sizeof(answer));
        format->code(coder, &answer);
        if (format->on_path)
            check_path_answer(coder, kind, keys.start, &answer);
        cb_coder_require(coder, keys.start < keys.end && transcript->answers.count < INT32_MAX);
        struct cb_block block = {keys.start, keys.end - keys.start, transcript->answers.count, 0};
        if (cb_coder_is_sound(coder))
            cb_transcript_got(transcript,
                              cb_vector_push(&transcript->answers, answer) &&
                                  cb_block_tree_carve(&topic->keys, keys, NULL, NULL) &&
                                  cb_block_tree_insert(&topic->keys, &block, NULL, NULL));
    }
}

static void read_loop_end(struct cb_answer_coder *coder)
{
    const struct cb_answer_table *loops = &coder->transcript->tables[CB_TABLE_LOOPS];
    uint64_t number = cb_code_number(coder, 0, loops->entries.count);
    unsigned line = cb_code_number(coder, 0, UINT_MAX);
    cb_coder_require(coder, number);
    if (number && cb_coder_is_sound(coder))
        ((struct cb_loop *)loops->entries.items[number - 1])->last_line = line;
}

static void read_variables(struct cb_answer_coder *coder,
                           void (*code)(struct cb_answer_coder *coder, struct cb_module *module))
{
    struct cb_module *module = cb_code_module(coder, NULL);
    cb_coder_require(coder, module);
    if (module)
        code(coder, module);
    cb_coder_require(coder, !coder->in.left);
}

static void read_record(struct cb_answer_coder *coder, uint64_t kind)
{
    while (coder->in.left && cb_coder_is_sound(coder)) {
        if (kind < CB_TABLES)
            cb_table_read_entry(coder, kind);
        else if (kind == CB_RECORD_VARIABLES)
            read_variables(coder, cb_code_variables);
        else if (kind == CB_RECORD_THREAD_LOCALS)
            read_variables(coder, cb_code_thread_locals);
        else if (kind == CB_RECORD_LOOP_END)
            read_loop_end(coder);
        else if (cb_answer_format(kind))
            read_answers(coder, kind);
        else
            return;
    }
}

struct cb_error *cb_transcript_add(struct cb_transcript *transcript, struct cb_cursor piece)
{
    while (piece.left) {
        uint64_t kind = cb_cursor_uleb(&piece);
        struct cb_answer_coder coder = {transcript,
                                        .in = cb_cursor_block(&piece, cb_cursor_uleb(&piece))};
        read_record(&coder, kind);
        CB_TRY_ALLOC(!transcript->out_of_memory);
        if (transcript->values_read > CB_MAX_TRANSCRIPT_VALUES)
            return cb_error_create("the names in it have over %u numbers and words",
                                   CB_MAX_TRANSCRIPT_VALUES);
        if (piece.overrun || !cb_coder_is_sound(&coder))
            return cb_error_create("the names in it are damaged (a record of kind %ju)",
                                   (uintmax_t)kind);
    }
    return NULL;
}
