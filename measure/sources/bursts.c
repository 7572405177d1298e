/* SPDX-License-Identifier: MIT */
#include "measure/sources/bursts.h"

#include <stdio.h>

#include "base/process.h"
#include "collect/rings/family.h"
#include "sampler/perf_record.h"
#include "sim/bursts/counter.h"
#include "sim/bursts/digest.h"
#include "tracer/latencies.h"

/** Ours come before the timer's. */
enum {
    NEWS_QUEUE,
    BURST_QUEUE,
    STOP_QUEUE,
    QUEUES
};

/** Events do not wait any longer for a thread that is slow to stop. */
#define LONGEST_DELAY_NS 100000000
/** With so many words yet to be drained, the collector is far behind, and bursts are dropped. */
#define MOST_WAITING_WORDS (8 << 20)

struct cb_bursts {
    struct cb_pump_input input;
    const struct cb_measurement *measurement;
    struct cb_pump_input *timer;
    struct cb_latencies latencies;
    struct cb_burst_tracer *tracer;
    struct cb_family *family;
    struct cb_burst_counter *counter;
    char setting[64];

    /* For the tracer's thread. */
    struct cb_digester digester;
    cb_event_words digested;

    pthread_mutex_t lock;
    /* Guarded by the lock. Times are cycles in the first and nanoseconds in the second. */
    cb_event_words bursts, stops;
    /** How many bursts were dropped, and the CPU time that they stood for. */
    uint64_t dropped, dropped_ns;
};

struct cb_error *cb_bursts_create(const struct cb_measurement *measurement, struct cb_bursts **ret)
{
    struct cb_bursts *bursts = *ret = malloc(sizeof(*bursts));
    CB_TRY_ALLOC(bursts);
    *bursts = (struct cb_bursts){.measurement = measurement, .lock = PTHREAD_MUTEX_INITIALIZER};
    CB_TRY(cb_measure_latencies(&bursts->latencies));
    bursts->digester.latencies = &bursts->latencies;
    bursts->digester.level.shape = bursts->latencies.caches[0];
    return NULL;
}

void cb_bursts_destroy(struct cb_bursts *bursts)
{
    if (!bursts)
        return;
    cb_burst_tracer_destroy(bursts->tracer);
    cb_family_destroy(bursts->family);
    cb_burst_counter_destroy(bursts->counter);
    cb_digester_deinit(&bursts->digester);
    cb_vector_deinit(&bursts->digested);
    cb_vector_deinit(&bursts->bursts);
    cb_vector_deinit(&bursts->stops);
    free(bursts);
}

static struct cb_error *take_burst(void *context, const struct cb_burst *burst)
{
    struct cb_bursts *bursts = context;
    bursts->digested.count = 0;
    CB_TRY(cb_digest_burst(&bursts->digester, burst, &bursts->digested));
    pthread_mutex_lock(&bursts->lock);
    bool drops = bursts->bursts.count > MOST_WAITING_WORDS;
    bool fits = drops || cb_vector_append_all(&bursts->bursts, &bursts->digested);
    bursts->dropped += drops;
    bursts->dropped_ns += drops ? burst->cpu_ns : 0;
    pthread_mutex_unlock(&bursts->lock);
    CB_TRY_ALLOC(fits);
    return NULL;
}

static struct cb_error *take_stop(void *context, const struct cb_burst_stop *stop)
{
    struct cb_bursts *bursts = context;
    union {
        struct cb_sample_event sample;
        char bytes[sizeof(struct cb_sample_event) + sizeof(stop->registers) + CB_MAX_SAMPLED_STACK];
    } record;
    uint64_t *words = record.sample.registers;
    bool has_stack = cb_read_process_memory((pid_t)stop->tid, stop->at.stack_pointer,
                                            words + CB_STOP_REGISTERS, CB_MAX_SAMPLED_STACK);
    record.sample =
        (struct cb_sample_event){{.type = CB_EVENT_SAMPLE},
                                 stop->pid,
                                 stop->tid,
                                 stop->at.code,
                                 .weight = CB_MAX(stop->cpu_ns, 1),
                                 stop->nanoseconds,
                                 .score = {.weighted = 1},
                                 stop->at.stack_pointer,
                                 stop->at.frame_pointer,
                                 has_stack ? CB_MAX_SAMPLED_STACK / sizeof(uint64_t) : 0};
    memcpy(words, stop->registers, sizeof(stop->registers));
    pthread_mutex_lock(&bursts->lock);
    bool fits = cb_add_event(&bursts->stops, &record,
                             sizeof(record) - (has_stack ? 0 : CB_MAX_SAMPLED_STACK));
    pthread_mutex_unlock(&bursts->lock);
    CB_TRY_ALLOC(fits);
    return NULL;
}

/** Gives each event the stamp that the interposer would have read then. */
static void stamp_events(const cb_event_words *words, const struct cb_clock *clock)
{
    for (size_t at = 0; at < words->count;) {
        struct cb_event *event = (struct cb_event *)&words->items[at];
        if (event->type == CB_EVENT_SAMPLE)
            event->time = cb_clock_stamp(clock, ((struct cb_sample_event *)event)->nanoseconds);
        else if (!clock->count_cycles)
            event->time = ((struct cb_burst_event *)event)->nanoseconds;
        else
            event->time = CB_MIN(event->time, cb_clock_stamp(clock, cb_clock_nanoseconds()));
        at += event->size / sizeof(uint64_t);
    }
}

static struct cb_error *drain(struct cb_pump_input *input, const struct cb_clock *clock,
                              struct cb_chunk_list *chunks)
{
    struct cb_bursts *bursts = (struct cb_bursts *)input;
    uint64_t now = clock->latest.nanoseconds;
    uint64_t delay = now - CB_MIN(cb_burst_tracer_oldest(bursts->tracer), now);
    input->delay_ns = CB_MIN(delay, LONGEST_DELAY_NS);
    struct cb_error *error = NULL;
    if (bursts->timer) {
        struct cb_chunk_list samples = {0};
        error = bursts->timer->drain(bursts->timer, clock, &samples);
        for (struct cb_event_chunk *chunk; (chunk = cb_chunk_list_pop(&samples));) {
            chunk->queue += QUEUES;
            cb_chunk_list_append(chunks, chunk);
        }
    }
    CB_AUTO_FREE cb_event_words news = {0};
    CB_TRY(error ?: cb_family_look(bursts->family, clock, bursts->timer ? NULL : &news));
    input->delay_ns =
        CB_MAX(input->delay_ns,
               bursts->timer ? bursts->timer->delay_ns : now - cb_family_last_look(bursts->family));
    pthread_mutex_lock(&bursts->lock);
    stamp_events(&bursts->bursts, clock);
    stamp_events(&bursts->stops, clock);
    error = cb_chunk_list_take(chunks, BURST_QUEUE, &bursts->bursts)
                ?: cb_chunk_list_take(chunks, STOP_QUEUE, &bursts->stops);
    pthread_mutex_unlock(&bursts->lock);
    return error ?: cb_chunk_list_take(chunks, NEWS_QUEUE, &news);
}

static struct cb_error *add_process(void *context, pid_t pid, bool is_new)
{
    struct cb_bursts *bursts = context;
    return cb_burst_tracer_add(bursts->tracer, pid, is_new);
}

struct cb_error *cb_bursts_start(struct cb_bursts *bursts, struct cb_session *session,
                                 bool from_exec, struct cb_pump_input *timer,
                                 struct cb_pump_input **ret)
{
    const struct cb_measurement *measurement = bursts->measurement;
    const struct cb_sampling_request *request = &measurement->request->sampling;
    struct cb_collector *collector = cb_first_run(measurement)->collector;
    bursts->timer = timer;
    bursts->input.drain = drain;
    *ret = &bursts->input;
    if (!timer)
        cb_collector_expect_no_exits(collector);
    if (!from_exec)
        session->memory->tracer = getpid();
    CB_TRY(cb_burst_counter_create(collector, &bursts->latencies, &bursts->counter));
    CB_TRY(cb_burst_tracer_create(
        &(struct cb_burst_options){
            bursts, take_burst, timer ? NULL : take_stop, request->burst_interval_ns,
            request->seed ?: cb_clock_nanoseconds(), bursts->latencies.ticks_per_ns,
            measurement->subject.launch.pid, &session->memory->drain},
        &bursts->tracer));
    snprintf(bursts->setting, sizeof(bursts->setting), CB_SESSION_VARIABLE "=%d", session->id);
    return cb_family_create(&(struct cb_family_options){measurement->subject.pid, from_exec,
                                                        bursts->setting, bursts, add_process},
                            &bursts->family);
}

struct cb_error *cb_bursts_stop(struct cb_bursts *bursts)
{
    cb_family_hurry(bursts->family);
    return cb_burst_tracer_stop(bursts->tracer);
}

bool cb_bursts_have_processes(const struct cb_bursts *bursts)
{
    return cb_family_has_members(bursts->family);
}

void cb_bursts_write(struct cb_bursts *bursts, struct cb_writer *writer)
{
    struct cb_run_description *run = cb_writer_run(writer);
    pthread_mutex_lock(&bursts->lock);
    struct cb_burst_news news =
        bursts->tracer ? cb_burst_tracer_news(bursts->tracer) : (struct cb_burst_news){0};
    run->bursts = news.bursts - bursts->dropped;
    run->covered_ns = news.covered_ns - bursts->dropped_ns;
    run->uncovered_ns = news.uncovered_ns + bursts->dropped_ns;
    pthread_mutex_unlock(&bursts->lock);
    if (news.spared_reason)
        cb_write_note(writer,
                      "%s had no more bursts once it was found that it %s, so its %s missing.",
                      news.spared, news.spared_reason,
                      bursts->timer ? "misses are" : "misses and its time are");
    if (bursts->timer)
        return;
    /* Stops stand for the process's whole CPU time, which has its page faults already. */
    run->kernel_ns = (struct cb_optional){0};
    cb_write_row_with_id(writer, 0, &(struct cb_metric){.unit = CB_UNIT_STALLS});
    run->source = cb_source_names[CB_SOURCE_BURSTS];
}
