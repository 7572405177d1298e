/* SPDX-License-Identifier: MIT */
/** @file Makes a piece of the answers that are new. */
#include "symbolize/module_private.h"
#include "symbolize/transcript/coder.h"

static uint64_t hash_answer(struct cb_transcript *transcript, const struct cb_answer_topic *topic,
                            union cb_answer answer, struct cb_bytes *contents)
{
    cb_answer_format(topic->kind)
        ->code(&(struct cb_answer_coder){transcript, .out = contents}, &answer);
    size_t size = contents->count;
    contents->count = 0;
    while (size && !contents->items[size - 1])
        size--;
    return size ? cb_hash_bytes(contents->items, size) | 1 : 0;
}

static void write_topic(struct cb_transcript *transcript, struct cb_answer_topic *topic,
                        struct cb_bytes *contents)
{
    const struct cb_answer_format *format = cb_answer_format(topic->kind);
    cb_vector_sort(&topic->noted, cb_compare_keys);
    cb_vector_for_each (noted, &topic->noted) {
        if (!noted->taken)
            noted->hash = hash_answer(transcript, topic, noted->answer, contents);
    }
    struct cb_answer_coder coder = {transcript, .out = contents};
    uint64_t next_key = 0;
    /* Whether a range of an earlier piece may reach over these keys. */
    bool overlaid = false;
    struct cb_noted_answer *end = topic->noted.items + topic->noted.count;
    for (struct cb_noted_answer *first = topic->noted.items, *last; first < end; first = last + 1) {
        last = first;
        if (first->taken) {
            overlaid = format->spans && first->hash;
            continue;
        }
        while (format->spans && last + 1 < end && !last[1].taken && last[1].hash == first->hash)
            last++;
        if (!first->hash && !overlaid)
            continue;
        if (!contents->count) {
            cb_code_module(&coder, topic->module);
            cb_code_entry(&coder, CB_TABLE_STRINGS, topic->text, &(uint64_t){0});
        }
        cb_bytes_put_uleb(contents, first->key - next_key);
        if (format->spans)
            cb_bytes_put_uleb(contents, last->key - first->key);
        next_key = last->key + 1;
        union cb_answer answer = first->answer;
        format->code(&coder, &answer);
    }
    cb_vector_for_each (noted, &topic->noted)
        noted->taken = true;
    topic->has_news = false;
}

/** Whether this addition to an entry has not been written yet, or had another @p version then. */
static bool is_news(struct cb_transcript *transcript, enum cb_record_kind kind, const void *entry,
                    uint64_t version)
{
    if ((uintptr_t)cb_map_get(&transcript->additions, (uintptr_t)entry, kind) == version)
        return false;
    return cb_transcript_got(
        transcript, cb_map_put(&transcript->additions, (uintptr_t)entry, kind, (void *)version));
}

static void write_variables(struct cb_transcript *transcript, struct cb_module *module,
                            struct cb_bytes *contents, struct cb_bytes *out)
{
    if (module->loaded_variables && is_news(transcript, CB_RECORD_VARIABLES, module, 1)) {
        struct cb_answer_coder coder = {transcript, .out = contents};
        cb_code_variables(&coder, cb_code_module(&coder, module));
        cb_put_record(out, CB_RECORD_VARIABLES, contents);
    }
    if (module->tls_objects.count && is_news(transcript, CB_RECORD_THREAD_LOCALS, module, 1)) {
        struct cb_answer_coder coder = {transcript, .out = contents};
        cb_code_thread_locals(&coder, cb_code_module(&coder, module));
        cb_put_record(out, CB_RECORD_THREAD_LOCALS, contents);
    }
}

/** A loop grows when a longer copy of it is found. The first @p known were in earlier pieces. */
static void write_loop_ends(struct cb_transcript *transcript, size_t known,
                            struct cb_bytes *contents)
{
    const struct cb_answer_table *loops = &transcript->tables[CB_TABLE_LOOPS];
    for (size_t i = 0; i < loops->entries.count; i++) {
        const struct cb_loop *loop = loops->entries.items[i];
        if (is_news(transcript, CB_RECORD_LOOP_END, loop, loop->last_line + 1ULL) && i < known) {
            cb_bytes_put_uleb(contents, i + 1);
            cb_bytes_put_uleb(contents, loop->last_line);
        }
    }
}

struct cb_error *cb_transcript_take(struct cb_transcript *transcript, struct cb_bytes *piece)
{
    CB_CLEANUP(cb_bytes_deinit) struct cb_bytes contents = {0}, records = {0};
    size_t known_loops = transcript->tables[CB_TABLE_LOOPS].entries.count;
    /* Records of one kind compress best side by side. */
    for (unsigned kind = 0; kind < CB_QUESTION_KINDS_END; kind++) {
        cb_vector_for_each (topic, &transcript->topics) {
            if ((*topic)->kind != kind || !(*topic)->has_news)
                continue;
            write_topic(transcript, *topic, &contents);
            cb_put_record(&records, kind, &contents);
        }
    }
    cb_vector_for_each (module, &transcript->tables[CB_TABLE_MODULES].entries)
        write_variables(transcript, (struct cb_module *)*module, &contents, &records);
    write_loop_ends(transcript, known_loops, &contents);
    cb_put_record(&records, CB_RECORD_LOOP_END, &contents);

    for (unsigned kind = 0; kind < CB_TABLES; kind++) {
        struct cb_answer_table *table = &transcript->tables[kind];
        cb_put_record(piece, kind, &table->fresh);
        table->coder = (struct cb_answer_coder){transcript, .out = &table->fresh};
    }
    cb_bytes_append(piece, records.items, records.count);
    cb_arena_deinit(&transcript->scratch);
    CB_TRY_ALLOC(!transcript->out_of_memory && !records.failed && !piece->failed);
    return NULL;
}
