/* SPDX-License-Identifier: MIT */
/** @file Keeps answers by their questions. */
#include "symbolize/module_private.h"
#include "symbolize/transcript/coder.h"

struct cb_transcript *cb_transcript_create(enum cb_transcript_mode mode)
{
    struct cb_transcript *transcript = calloc(1, sizeof(*transcript));
    if (!transcript)
        return NULL;
    transcript->mode = mode;
    for (struct cb_answer_table *table = transcript->tables; table < transcript->tables + CB_TABLES;
         table++)
        table->coder = (struct cb_answer_coder){transcript, .out = &table->fresh};
    return transcript;
}

void cb_transcript_destroy(struct cb_transcript *transcript)
{
    if (!transcript)
        return;
    if (cb_transcript_is_read(transcript)) {
        cb_vector_for_each (module, &transcript->tables[CB_TABLE_MODULES].entries)
            cb_module_destroy((struct cb_module *)*module);
    }
    for (size_t i = 0; i < CB_TABLES; i++) {
        cb_vector_deinit(&transcript->tables[i].entries);
        cb_map_deinit(&transcript->tables[i].numbers);
        cb_bytes_deinit(&transcript->tables[i].fresh);
    }
    cb_vector_for_each (topic, &transcript->topics) {
        cb_vector_deinit(&(*topic)->noted);
        cb_block_tree_deinit(&(*topic)->keys);
    }
    cb_vector_deinit(&transcript->topics);
    cb_vector_deinit(&transcript->answers);
    cb_map_deinit(&transcript->topics_by_key);
    cb_map_deinit(&transcript->path_nodes);
    cb_map_deinit(&transcript->noted_keys);
    cb_map_deinit(&transcript->additions);
    cb_arena_deinit(&transcript->scratch);
    cb_arena_deinit(&transcript->arena);
    free(transcript);
}

bool cb_transcript_is_read(const struct cb_transcript *transcript)
{
    return transcript && transcript->mode == CB_TRANSCRIPT_READ;
}

static uint64_t hash_topic(enum cb_question_kind kind, const char *text)
{
    return cb_hash_add(cb_hash_string(text), kind);
}

struct cb_answer_topic *cb_transcript_topic(struct cb_transcript *transcript,
                                            enum cb_question_kind kind, struct cb_module *module,
                                            const char *text)
{
    uint64_t hash = hash_topic(kind, text);
    struct cb_answer_topic *topic = cb_map_get(&transcript->topics_by_key, (uintptr_t)module, hash);
    if (topic)
        return topic;
    const char *kept = text && !cb_transcript_is_read(transcript)
                           ? cb_arena_strdup(&transcript->arena, text)
                           : text;
    topic = cb_arena_new(&transcript->arena, struct cb_answer_topic);
    if (!cb_transcript_got(
            transcript, topic && (kept || !text) && cb_vector_push(&transcript->topics, topic) &&
                            cb_map_put(&transcript->topics_by_key, (uintptr_t)module, hash, topic)))
        return NULL;
    *topic = (struct cb_answer_topic){kind, module, .text = kept};
    return topic;
}

static uint64_t hash_step(const struct cb_path_node *inner, struct cb_frame frame)
{
    return cb_hash_add(cb_hash_add(0, (uintptr_t)inner), (uintptr_t)frame.module);
}

struct cb_path_node *cb_transcript_path(struct cb_transcript *transcript,
                                        const struct cb_path_node *inner, struct cb_frame frame)
{
    uint64_t hash = hash_step(inner, frame);
    struct cb_path_node *node = cb_map_get(&transcript->path_nodes, hash, frame.address);
    if (node)
        return node;
    node = cb_arena_new(&transcript->arena, struct cb_path_node);
    if (!cb_transcript_got(transcript,
                           node && cb_map_put(&transcript->path_nodes, hash, frame.address, node)))
        return NULL;
    *node = (struct cb_path_node){inner, frame, .frame_count = inner ? inner->frame_count + 1 : 1};
    return node;
}

struct cb_question cb_question_at(enum cb_question_kind kind, struct cb_frame at, const char *text)
{
    return (struct cb_question){kind, at.module ? at.module->transcript : NULL, at, .text = text};
}

struct cb_question cb_question_on_path(enum cb_question_kind kind, const struct cb_frame *frames,
                                       size_t count)
{
    struct cb_question question = {kind, .frames = frames, .frame_count = count,
                                   .deciding = SIZE_MAX};
    for (size_t i = 0; i < count && !question.transcript; i++)
        question.transcript = frames[i].module ? frames[i].module->transcript : NULL;
    return question;
}

static const struct cb_block *find_key(const struct cb_answer_topic *topic, uint64_t key)
{
    return cb_block_tree_find(&topic->keys, key, &(struct cb_extent){0, UINT64_MAX});
}

static const struct cb_block *find_question(const struct cb_question *question)
{
    const struct cb_transcript *transcript = question->transcript;
    const struct cb_answer_topic *topic =
        cb_map_get(&transcript->topics_by_key, (uintptr_t)question->at.module,
                   hash_topic(question->kind, question->text));
    if (!topic || !question->frames)
        return topic ? find_key(topic, question->at.address) : NULL;
    const struct cb_path_node *node = NULL;
    for (size_t i = 0; i < question->frame_count; i++) {
        struct cb_frame frame = question->frames[i];
        if (!(node = cb_map_get(&transcript->path_nodes, hash_step(node, frame), frame.address)))
            return NULL;
        const struct cb_block *found = find_key(topic, cb_path_key(node->number, false));
        if (found)
            return found;
    }
    return node ? find_key(topic, cb_path_key(node->number, true)) : NULL;
}

bool cb_recall(const struct cb_question *question, void *answer_ret)
{
    struct cb_transcript *transcript = question->transcript;
    if (!transcript)
        return false;
    if (cb_transcript_is_read(transcript)) {
        const struct cb_answer_format *format = cb_answer_format(question->kind);
        const struct cb_block *found = find_question(question);
        if (found)
            memcpy(answer_ret, &transcript->answers.items[found->id], format->size);
        else
            memset(answer_ret, 0, format->size);
        if (found || !format->never_empty)
            return true;
    }
    transcript->depth++;
    return false;
}

static uint64_t key_of(const struct cb_question *question)
{
    if (!question->frames)
        return question->at.address;
    const struct cb_path_node *node = NULL;
    for (size_t i = 0; i < CB_MIN(question->deciding, question->frame_count); i++)
        node = cb_transcript_path(question->transcript, node, question->frames[i]);
    return cb_path_key(cb_table_number(question->transcript, CB_TABLE_PATHS, node),
                       question->deciding > question->frame_count);
}

void cb_note(const struct cb_question *question, const void *answer)
{
    struct cb_transcript *transcript = question->transcript;
    if (!transcript || --transcript->depth || !answer || cb_transcript_is_read(transcript))
        return;
    struct cb_noted_answer noted = {.key = key_of(question)};
    struct cb_answer_topic *topic =
        cb_transcript_topic(transcript, question->kind, question->at.module, question->text);
    /* Ranges of keys exclude their end, so none can hold UINT64_MAX. */
    if (!topic || noted.key == UINT64_MAX ||
        cb_map_get(&transcript->noted_keys, (uintptr_t)topic, noted.key))
        return;
    memcpy(&noted.answer, answer, cb_answer_format(question->kind)->size);
    topic->has_news = true;
    cb_transcript_got(transcript,
                      cb_vector_push(&topic->noted, noted) &&
                          cb_map_put(&transcript->noted_keys, (uintptr_t)topic, noted.key, topic));
}

struct cb_module *cb_transcript_mapped_module(struct cb_transcript *transcript, const char *path,
                                              uint64_t occurrence, struct cb_module *opened)
{
    if (opened)
        opened->transcript = transcript;
    return CB_ANSWER(
        ((struct cb_question){CB_ASK_MAPPED_MODULE, transcript, {NULL, occurrence}, .text = path}),
        opened);
}
