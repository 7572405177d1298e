/* SPDX-License-Identifier: MIT */
/** @file A transcript's parts. docs/internals/trace-names.md has the format. */
#ifndef CB_SYMBOLIZE_TRANSCRIPT_STATE_H
#define CB_SYMBOLIZE_TRANSCRIPT_STATE_H

#include "base/arena.h"
#include "base/map.h"
#include "symbolize/block_tree.h"
#include "symbolize/transcript.h"
#include "symbolize/transcript/question.h"

/** Bounds the memory that all pieces together can take, however well they compress. */
#define CB_MAX_TRANSCRIPT_VALUES (1u << 25)

/** The kinds of record that are no answers. These numbers are in trace files. */
enum cb_record_kind {
    /* Tables, whose entries refer only to earlier ones. */
    CB_TABLE_STRINGS,
    CB_TABLE_MODULES,
    CB_TABLE_LAYOUTS,
    CB_TABLE_LOOPS,
    CB_TABLE_FRAMES,
    CB_TABLE_PATHS,
    CB_TABLES,
    /* Additions to entries. */
    CB_RECORD_VARIABLES = 8,
    CB_RECORD_THREAD_LOCALS = 9,
    CB_RECORD_LOOP_END = 10,
};

/**
 * Writes or reads one record. The same code describes both: a function is given the value to write,
 * or a zeroed one, and returns it or what was read.
 */
struct cb_answer_coder {
    struct cb_transcript *transcript;
    /** Null when reading. */
    struct cb_bytes *out;
    struct cb_cursor in;
    bool invalid;
    /** For each table, the highest number that the record has referred to. */
    uint64_t highest[CB_TABLES];
    /** What was last coded in each role. */
    uint64_t last_function, last_file, last_line;
    uint64_t last_name, last_type, last_module, last_entry, last_address;
};

/** Things that answers share, numbered from 1. */
struct cb_answer_table {
    CB_VECTOR(const void *) entries;
    /** For writing: the entries' numbers by address and by content, and those in no piece yet. */
    struct cb_map numbers;
    struct cb_bytes fresh;
    struct cb_answer_coder coder;
};

/** A call path: the path `inner`, and the frame of its caller. */
struct cb_path_node {
    const struct cb_path_node *inner;
    struct cb_frame frame;
    size_t frame_count;
    uint64_t number;
};

struct cb_noted_answer {
    uint64_t key;
    /** The hash of its encoding, or 0 if that is all zeros. */
    uint64_t hash;
    bool taken;
    union cb_answer answer;
};

/** The answers of one kind about one module and one text. Module and text may be null. */
struct cb_answer_topic {
    enum cb_question_kind kind;
    struct cb_module *module;
    const char *text;
    /** For writing. */
    CB_VECTOR(struct cb_noted_answer) noted;
    bool has_news;
    /** For reading: ranges of keys, whose ids index the transcript's answers. */
    struct cb_block_tree keys;
};

struct cb_transcript {
    enum cb_transcript_mode mode;
    bool out_of_memory;
    /** How many questions are being worked on. */
    unsigned depth;
    struct cb_arena arena;
    struct cb_answer_table tables[CB_TABLES];
    CB_VECTOR(struct cb_answer_topic *) topics;
    struct cb_map topics_by_key, path_nodes;
    /** For writing: the keys of each topic, and the additions that have been taken. */
    struct cb_map noted_keys, additions;
    /** For writing: copies that last until the piece has been taken. */
    struct cb_arena scratch;
    /** For reading. */
    CB_VECTOR(union cb_answer) answers;
    /** Counts numbers, and texts by the word, towards CB_MAX_TRANSCRIPT_VALUES. */
    uint64_t values_read;
};

/** Passes on whether an allocation worked, and remembers if it did not. */
static inline bool cb_transcript_got(struct cb_transcript *transcript, bool allocated)
{
    transcript->out_of_memory |= !allocated;
    return allocated;
}

/** Finds or makes the topic. Null if memory ran out. */
struct cb_answer_topic *cb_transcript_topic(struct cb_transcript *transcript,
                                            enum cb_question_kind kind, struct cb_module *module,
                                            const char *text);
/** Finds or makes the node. @p inner is null for a path of one frame. */
struct cb_path_node *cb_transcript_path(struct cb_transcript *transcript,
                                        const struct cb_path_node *inner, struct cb_frame frame);

/** The key of a path's answer, which holds for that very path or for all that begin with it. */
static inline uint64_t cb_path_key(uint64_t number, bool is_whole)
{
    return 2 * number + is_whole;
}

#endif
