/* SPDX-License-Identifier: MIT */
/*
 * The input is a byte of flags, and then steps that make up the items of a trace: any well-formed
 * events, in any order, among accesses. They go through a real simulation into a profile.
 */
#include <fcntl.h>
#include <sys/uio.h>

#include "base/map.h"
#include "collect/process/spans.h"
#include "sim/options.h"
#include "tests/fuzz/fuzz.h"
#include "tracefile/source.h"

#define MODULE_START 0x400000
#define IDS 4
#define MAX_EVENT_SIZE 256

enum {
    DETAIL = 1,
    NAMELESS = 2,
    /** A real binary stands in for a transcript of one. That is slow, so it takes two bits. */
    WITH_BINARY = 4 | 128,
    WINDOW = 8,
    MOVES = 16,
    PREFETCH = 32,
    SECTIONS = 64
};

struct replay {
    struct cb_cursor input;
    struct cb_follower *follower;
    struct cb_collector *collector;
    bool has_started[IDS];
    uint32_t pid;
    bool has_sections, has_marks;
    struct cb_batch batch;
};

static struct cb_batch_room room;

/* The linker sends the project's calls here, so that a replay cannot look at this host unseen. */
static bool sealed;

/* NOLINTBEGIN(*-reserved-identifier, cert-dcl*, readability-identifier-naming) */
#define SEAL(type, name, parameters, arguments)                                                    \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters                                                                  \
    {                                                                                              \
        REQUIRE(!sealed);                                                                          \
        return __real_##name arguments;                                                            \
    }
SEAL(int, open, (const char *path, int flags, int mode), (path, flags, mode))
SEAL(int, access, (const char *path, int mode), (path, mode))
SEAL(int, stat, (const char *path, void *ret), (path, ret))
SEAL(void *, fopen, (const char *path, const char *mode), (path, mode))
SEAL(void *, opendir, (const char *path), (path))
SEAL(char *, realpath, (const char *path, char *ret), (path, ret))
SEAL(ssize_t, process_vm_readv, (pid_t pid, void *to, size_t n, void *from, size_t m, long flags),
     (pid, to, n, from, m, flags))
/* NOLINTEND(*-reserved-identifier, cert-dcl*, readability-identifier-naming) */

static int open_subject(struct cb_binary_opener *opener, const char *path)
{
    (void)opener, (void)path;
    return open(SUBJECT, O_RDONLY | O_CLOEXEC);
}

/** Most are near a few places, so that they meet. */
static uint64_t take_number(struct cb_cursor *input)
{
    static const uint64_t places[] = {
        0,          MODULE_START,    MODULE_START + 0x1000, 0x10000000, 0x7ffc00000000,
        1ULL << 63, UINT64_MAX - 255};
    uint8_t form = cb_cursor_u8(input);
    if (form % 8 == CB_ARRAY_SIZE(places))
        return cb_cursor_u64(input);
    uint64_t offset = form & 8 ? cb_cursor_u16(input) : cb_cursor_u8(input);
    return places[form % 8] + (offset << (form >> 4));
}

static uint32_t take_id(struct cb_cursor *input)
{
    return cb_cursor_u8(input) % IDS;
}

static char *put_text(struct cb_cursor *input, char *to)
{
    static const char *const texts[] = {"",
                                        "a",
                                        "b",
                                        "pair",
                                        "[heap]",
                                        "[stack]",
                                        "/subject",
                                        "/ld-2.so",
                                        "/libjemalloc.so",
                                        "/dev/zero",
                                        "/libcacheblame.so",
                                        "/proc/self/exe",
                                        CB_ALIAS};
    return stpcpy(to, texts[cb_cursor_u8(input) % CB_ARRAY_SIZE(texts)]) + 1;
}

/** Fills in what follows the header, and returns its end. */
static char *put_body(struct cb_cursor *input, struct cb_event *event)
{
    static const uint8_t numbers[CB_EVENT_UNDECODED + 1] = {
        [CB_EVENT_ALLOC] = 2,       [CB_EVENT_FREE] = 1,          [CB_EVENT_REALLOC_BEGIN] = 1,
        [CB_EVENT_REALLOC_END] = 2, [CB_EVENT_RESIZE_FAILED] = 1, [CB_EVENT_MAP] = 2,
        [CB_EVENT_UNMAP] = 2,       [CB_EVENT_REMAP_BEGIN] = 2,   [CB_EVENT_REMAP_END] = 2,
        [CB_EVENT_REGION] = 3,      [CB_EVENT_ANNOUNCE] = 4,      [CB_EVENT_NEW_THREAD] = 3,
        [CB_EVENT_STACK_MOVE] = 5,  [CB_EVENT_MAPPING] = 4,       [CB_EVENT_POINT] = 3,
        [CB_EVENT_UNDECODED] = 2};
    unsigned type = event->type;
    bool is_task = type == CB_EVENT_THREAD || type == CB_EVENT_FORK || type == CB_EVENT_EXIT;
    uint32_t *id = (uint32_t *)(event + 1);
    for (int i = is_task ? 4 : type == CB_EVENT_NAME || type == CB_EVENT_MAPPING ? 2 : 0; i--;)
        *id++ = take_id(input);
    uint64_t *word = (uint64_t *)id;
    for (int i = type == CB_EVENT_PATH ? cb_cursor_u8(input) % 5 : numbers[type]; i--;)
        *word++ = take_number(input);
    char *text = (char *)word;
    if (type == CB_EVENT_NAME) {
        put_text(input, text);
        return (char *)event + sizeof(struct cb_name_event);
    }
    if (type == CB_EVENT_ANNOUNCE)
        text = put_text(input, text);
    return type == CB_EVENT_ANNOUNCE || type == CB_EVENT_MAPPING ? put_text(input, text) : text;
}

static void add_event(struct replay *replay, unsigned type)
{
    /* No trace has these. */
    if (type >= CB_EVENT_SAMPLE && type <= CB_EVENT_SWITCH)
        return;
    struct cb_event *event =
        memset((char *)room.events + replay->batch.event_bytes, 0, MAX_EVENT_SIZE);
    uint8_t value = cb_cursor_u8(&replay->input);
    *event = (struct cb_event){type, 0, value < 255 ? value : cb_cursor_u32(&replay->input),
                               replay->batch.access_count};
    event->size = cb_align_up(put_body(&replay->input, event) - (char *)event, sizeof(uint64_t));
    replay->batch.event_bytes += event->size;
}

static void add_accesses(struct replay *replay)
{
    struct cb_batch *batch = &replay->batch;
    uint8_t count = cb_cursor_u8(&replay->input) % 32 + 1, info = cb_cursor_u8(&replay->input);
    uint64_t address = take_number(&replay->input), stride = take_number(&replay->input);
    if (replay->has_sections)
        room.sections[batch->section_count++] =
            (struct cb_section){batch->access_count, count, (int64_t)stride};
    for (; count--; address += stride)
        room.accesses[batch->access_count++] = (struct cb_access){address, info};
}

static struct cb_error *flush(struct replay *replay)
{
    struct cb_batch batch = replay->batch;
    replay->batch = (struct cb_batch){0};
    batch.accesses = room.accesses;
    batch.events = room.events;
    batch.has_marks = replay->has_marks;
    batch.sections = replay->has_sections ? room.sections : NULL;
    if (!replay->has_started[replay->pid])
        CB_TRY(cb_follower_start_process(replay->follower, replay->pid));
    replay->has_started[replay->pid] = true;
    return cb_follower_apply(replay->follower, replay->pid, &batch);
}

static struct cb_error *save(const struct replay *replay)
{
    CB_CLEANUP(cb_writer_cleanup) struct cb_writer *writer = NULL;
    CB_TRY(cb_writer_create(&writer));
    return cb_collector_write(replay->collector, writer);
}

/** What a search asks of the object map. */
static struct cb_error *list_objects(const struct replay *replay)
{
    CB_AUTO_FREE cb_span_list spans = {0};
    for (uint32_t pid = 0; pid < IDS; pid++) {
        struct cb_process *process = cb_collector_process(replay->collector, pid);
        CB_TRY(process ? cb_list_spans(replay->collector, process, &spans, &(uint64_t){0}) : NULL);
    }
    return NULL;
}

static struct cb_error *take_step(struct replay *replay)
{
    uint8_t step = cb_cursor_u8(&replay->input) % 36;
    if (replay->batch.event_bytes + MAX_EVENT_SIZE > sizeof(room.events) ||
        replay->batch.access_count + 32 > CB_MAX_BATCH_ACCESSES)
        CB_TRY(flush(replay));
    if (step <= CB_EVENT_UNDECODED)
        add_event(replay, step);
    else if (step < 33)
        add_accesses(replay);
    if (step < 33)
        return NULL;
    CB_TRY(flush(replay));
    if (step == 33)
        return list_objects(replay);
    if (step == 34) {
        replay->has_started[replay->pid] = false;
        CB_TRY(cb_follower_end_process(replay->follower, replay->pid));
    }
    replay->pid = take_id(&replay->input);
    return NULL;
}

static struct cb_sim_options choose_options(uint8_t flags)
{
    struct cb_sim_options options = {
        .detail = flags & DETAIL,
        .moves = {{{"a", 64, 0}, {"*", 8, 16}}, flags & MOVES ? 2 : 0},
    };
    REQUIRE(!cb_parse_geometry("256:2:32,1K:4:64,TLB=4:2:4K", "", &options.geometry));
    options.geometry.prefetcher = flags & PREFETCH;
    /* Moves rule reuse distances out. Two more flags choose among their modes. */
    if (!(flags & MOVES) && flags & PREFETCH)
        options.reuse = (struct cb_reuse_options){{5, 12},
                                                  2,
                                                  .sampled = flags & DETAIL,
                                                  .follows_scopes = !(flags & (DETAIL | SECTIONS))};
    return options;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct replay replay = {cb_cursor_over(data, size), .pid = 1};
    uint8_t flags = cb_cursor_u8(&replay.input);
    replay.has_sections = flags & SECTIONS;
    struct cb_sim_options options = choose_options(flags);
    replay.has_marks = options.reuse.follows_scopes;
    struct cb_transcript *transcript =
        (flags & WITH_BINARY) == WITH_BINARY ? NULL : cb_transcript_create(CB_TRANSCRIPT_READ);
    struct cb_binary_opener opener = {open_subject};
    struct cb_collector_options settings = {.traced = true,
                                            .makes_ranges = flags & NAMELESS,
                                            .imported = transcript ? NULL : &opener,
                                            .transcript = transcript};
    REQUIRE(!cb_collector_create(&settings, &replay.collector));
    struct cb_follower_options following = {
        {.skip = flags & WINDOW ? 5 : 0, .limit = flags & WINDOW ? 100 : 0}, .follows_calls = true};
    REQUIRE(!cb_follower_create(&following, replay.collector, &replay.follower));
    REQUIRE(!cb_add_sim_sinks(&options, replay.follower));

    sealed = transcript;
    struct cb_error *error = NULL;
    while (!error && replay.input.left)
        error = take_step(&replay);
    is_refused(error ?: flush(&replay) ?: cb_collector_finish(replay.collector));
    REQUIRE(!is_refused(save(&replay)));
    sealed = false;

    cb_follower_destroy(replay.follower);
    cb_collector_destroy(replay.collector);
    cb_transcript_destroy(transcript);
    return 0;
}
