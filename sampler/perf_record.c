/* SPDX-License-Identifier: MIT */
#include "sampler/perf_record.h"

#include <sys/mman.h>

#include "base/cursor.h"

static struct cb_cursor body_of(const struct perf_event_header *record)
{
    return cb_cursor_over(record + 1, record->size - sizeof(*record));
}

uint64_t cb_perf_sample_id(const struct perf_event_header *record)
{
    struct cb_cursor body = body_of(record);
    return cb_cursor_u64(&body);
}

static uint64_t optional_word(struct cb_cursor *body, uint64_t fields, uint64_t field)
{
    return fields & field ? cb_cursor_u64(body) : 0;
}

static void decode_sample(const struct perf_event_attr *attributes, struct cb_cursor *body,
                          struct cb_sample_event *sample)
{
    uint64_t fields = attributes->sample_type;
    *sample =
        (struct cb_sample_event){.header = {.type = CB_EVENT_SAMPLE, .size = sizeof(*sample)}};
    optional_word(body, fields, PERF_SAMPLE_IDENTIFIER);
    sample->code = optional_word(body, fields, PERF_SAMPLE_IP);
    if (fields & PERF_SAMPLE_TID) {
        sample->pid = cb_cursor_u32(body);
        sample->tid = cb_cursor_u32(body);
    }
    sample->header.time = sample->nanoseconds = optional_word(body, fields, PERF_SAMPLE_TIME);
    sample->address = optional_word(body, fields, PERF_SAMPLE_ADDR);
    if (optional_word(body, fields, PERF_SAMPLE_REGS_USER) != PERF_SAMPLE_REGS_ABI_64)
        return;
    size_t size = __builtin_popcountll(attributes->sample_regs_user) * sizeof(uint64_t);
    const void *registers = cb_cursor_take(body, size);
    if (registers) {
        memcpy(sample->registers, registers, size);
        sample->header.size += size;
    }
}

static void decode_mapping(struct cb_cursor *body, struct cb_mapping_event *mapping)
{
    mapping->pid = cb_cursor_u32(body);
    mapping->tid = cb_cursor_u32(body);
    mapping->address = cb_cursor_u64(body);
    mapping->size = cb_cursor_u64(body);
    mapping->file_offset = cb_cursor_u64(body);
    cb_cursor_take(body, 24); /* Device and inode, or build id. */
    bool executable = cb_cursor_u32(body) & PROT_EXEC;
    cb_cursor_u32(body);
    const char *path = cb_cursor_string(body);
    if (strcmp(path, "//anon") == 0)
        path = "";
    size_t length = strlen(path) + 1;
    memcpy(mapping->path, path, length);
    mapping->header = (struct cb_event){.type = CB_EVENT_MAPPING,
                                        .size = sizeof(*mapping) + cb_align_up(length, 8),
                                        .value = executable};
}

static void decode_task(struct cb_cursor *body, enum cb_event_type type, struct cb_task_event *task)
{
    task->header = (struct cb_event){.type = type, .size = sizeof(*task)};
    task->pid = cb_cursor_u32(body);
    task->parent_pid = cb_cursor_u32(body);
    task->tid = cb_cursor_u32(body);
    task->parent_tid = cb_cursor_u32(body);
}

static void decode_name(struct cb_cursor *body, bool exec, struct cb_name_event *name)
{
    *name = (struct cb_name_event){.header = {CB_EVENT_NAME, sizeof(*name), exec, 0}};
    name->pid = cb_cursor_u32(body);
    name->tid = cb_cursor_u32(body);
    const char *text = cb_cursor_string(body);
    memcpy(name->name, text, strnlen(text, sizeof(name->name) - 1));
}

/** Records other than samples carry their time among a few fields at their end. */
static uint64_t trailing_time(const struct perf_event_attr *attributes,
                              const struct perf_event_header *record)
{
    const uint64_t from_time = PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                               PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
    struct cb_cursor body = body_of(record);
    cb_cursor_take(&body, body.left - __builtin_popcountll(attributes->sample_type & from_time) *
                                          sizeof(uint64_t));
    return attributes->sample_id_all
               ? optional_word(&body, attributes->sample_type, PERF_SAMPLE_TIME)
               : 0;
}

bool cb_perf_decode(const struct perf_event_attr *attributes, const struct cb_meaning *meaning,
                    const struct perf_event_header *record, struct cb_event *ret)
{
    (void)meaning;
    struct cb_cursor body = body_of(record);
    uint64_t lost;
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        decode_sample(attributes, &body, (struct cb_sample_event *)ret);
        return !body.overrun;
    case PERF_RECORD_MMAP2:
        decode_mapping(&body, (struct cb_mapping_event *)ret);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        decode_task(&body, record->type == PERF_RECORD_FORK ? CB_EVENT_FORK : CB_EVENT_EXIT,
                    (struct cb_task_event *)ret);
        break;
    case PERF_RECORD_COMM:
        decode_name(&body, record->misc & PERF_RECORD_MISC_COMM_EXEC, (struct cb_name_event *)ret);
        break;
    case PERF_RECORD_LOST:
    case PERF_RECORD_LOST_SAMPLES:
        if (record->type == PERF_RECORD_LOST)
            cb_cursor_u64(&body);
        lost = cb_cursor_u64(&body);
        *ret = (struct cb_event){CB_EVENT_LOST, sizeof(*ret), CB_MIN(lost, UINT32_MAX), 0};
        break;
    case PERF_RECORD_THROTTLE:
        *ret = (struct cb_event){.type = CB_EVENT_THROTTLED, .size = sizeof(*ret)};
        break;
    default:
        return false;
    }
    ret->time = trailing_time(attributes, record);
    return !body.overrun;
}
