/* SPDX-License-Identifier: MIT */
#include "sampler/sampler.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "base/thread.h"
#include "sampler/perf_events.h"
#include "sampler/perf_record.h"

/** A record is written within its interrupt, but a guest's processor can be paused in one. */
#define RECORD_DELAY_NS 2000000

struct cb_sampler {
    struct cb_feed feed;
    struct cb_sampling_plan plan;
    struct cb_perf_events events;
    /** When to move to the second stage, or 0. */
    uint64_t switch_time;
    /** As the rings have reported it. */
    uint64_t lost;

    /** The pump sleeps on a futex, so this thread does the polling and passes the news on. */
    pthread_t watcher;
    bool watching, done;
    int stop_fd;
    CB_VECTOR(struct pollfd) watched;
    struct cb_bell *drain;

    cb_perf_record_buffer wrapped;
};

/** Appends the record's event to @p chunk, if it has one. */
static void translate(struct cb_sampler *sampler, const struct perf_event_header *record,
                      const struct cb_clock *clock, struct cb_chunk *chunk)
{
    struct cb_sampling_stage *stage = sampler->plan.stages;
    if (record->type == PERF_RECORD_SAMPLE) {
        stage = cb_map_get(&sampler->events.stages_by_id, cb_perf_sample_id(record), 0);
        if (!stage || !cb_period_advance(&stage->period, stage->attributes.sample_period))
            return;
    }
    struct perf_event_attr attributes = stage->attributes;
    attributes.sample_id_all = 1;
    struct cb_event *event = (struct cb_event *)((char *)chunk->data + chunk->size);
    if (!cb_perf_decode(&attributes, record, event))
        return;
    event->time = cb_clock_stamp(clock, event->time);
    if (event->type == CB_EVENT_SAMPLE)
        ((struct cb_sample_event *)event)->weight = stage->period.mean;
    if (event->type == CB_EVENT_LOST)
        cb_store_relaxed(&sampler->lost, sampler->lost + event->value);
    chunk->size += event->size;
}

static struct cb_error *drain_ring(struct cb_sampler *sampler, uint32_t stream,
                                   const struct cb_clock *clock, struct cb_chunk_list *chunks)
{
    struct cb_perf_ring *ring = &sampler->events.rings.items[stream].ring;
    size_t waiting = cb_perf_ring_begin(ring);
    if (!waiting)
        return NULL;
    size_t room = waiting + waiting / 2 + CB_EVENT_GROWTH;
    struct cb_chunk *chunk = malloc(sizeof(*chunk) + room);
    CB_TRY_ALLOC(chunk);
    *chunk = (struct cb_chunk){.stream = stream};
    /* The room suffices for every layout that we ask for; the check only guards that. */
    while (chunk->size + (ring->head - ring->tail) + CB_EVENT_GROWTH <= room) {
        const struct perf_event_header *record = cb_perf_ring_next(ring, sampler->wrapped);
        if (!record)
            break;
        translate(sampler, record, clock, chunk);
    }
    cb_perf_ring_end(ring);
    cb_chunk_list_append(chunks, chunk);
    return NULL;
}

static struct cb_error *drain(struct cb_feed *feed, const struct cb_clock *clock,
                              struct cb_chunk_list *chunks)
{
    struct cb_sampler *sampler = (struct cb_sampler *)feed;
    for (size_t i = 0; i < sampler->events.rings.count; i++)
        CB_TRY(drain_ring(sampler, i, clock, chunks));
    if (sampler->switch_time && clock->latest.nanoseconds >= sampler->switch_time) {
        cb_perf_events_switch(&sampler->events, &sampler->plan.stages[1]);
        sampler->switch_time = 0;
    }
    return NULL;
}

static void *watch(void *argument)
{
    struct cb_sampler *sampler = argument;
    struct pollfd *fds = sampler->watched.items;
    for (size_t count = sampler->watched.count; count > 1;) {
        if (poll(fds, count, -1) < 0)
            continue;
        if (fds[0].revents)
            return NULL;
        /* An event hangs up when its thread and all that inherited it have ended. */
        for (size_t i = count - 1; i > 0; i--) {
            if (fds[i].revents & (POLLHUP | POLLERR))
                fds[i] = fds[--count];
        }
        cb_store_release(&sampler->done, count == 1);
        cb_bell_wake(sampler->drain);
    }
    return NULL;
}

static struct cb_error *start_watcher(struct cb_sampler *sampler)
{
    if ((sampler->stop_fd = eventfd(0, EFD_CLOEXEC)) < 0)
        return cb_error_from_errno(errno, "cannot create an eventfd");
    CB_TRY_ALLOC(cb_vector_push(&sampler->watched, (struct pollfd){sampler->stop_fd, POLLIN, 0}));
    cb_vector_for_each (event, &sampler->events.events)
        CB_TRY_ALLOC(event->stage ||
                     cb_vector_push(&sampler->watched, (struct pollfd){event->fd, POLLIN, 0}));
    CB_TRY(cb_thread_start(watch, sampler, &sampler->watcher));
    sampler->watching = true;
    return NULL;
}

struct cb_error *cb_sampler_create(const struct cb_sampling_plan *plan, pid_t pid, bool from_exec,
                                   struct cb_bell *drain_bell, struct cb_sampler **ret)
{
    struct cb_sampler *sampler = calloc(1, sizeof(*sampler));
    CB_TRY_ALLOC(sampler);
    sampler->feed = (struct cb_feed){.drain = drain, .delay_ns = RECORD_DELAY_NS};
    sampler->plan = *plan;
    sampler->stop_fd = -1;
    sampler->drain = drain_bell;
    struct cb_error *error = cb_perf_events_init(&sampler->events, &sampler->plan, pid, from_exec)
                                 ?: start_watcher(sampler);
    if (error) {
        cb_sampler_destroy(sampler);
        return error;
    }
    if (plan->stage_count > 1)
        sampler->switch_time = cb_clock_nanoseconds() + plan->first_stage_ns;
    *ret = sampler;
    return NULL;
}

void cb_sampler_destroy(struct cb_sampler *sampler)
{
    if (!sampler)
        return;
    if (sampler->watching) {
        eventfd_write(sampler->stop_fd, 1);
        pthread_join(sampler->watcher, NULL);
    }
    cb_close_pointee(&sampler->stop_fd);
    cb_vector_deinit(&sampler->watched);
    cb_perf_events_deinit(&sampler->events);
    free(sampler);
}

struct cb_feed *cb_sampler_feed(struct cb_sampler *sampler)
{
    return &sampler->feed;
}

bool cb_sampler_is_done(const struct cb_sampler *sampler)
{
    return cb_load_acquire(&sampler->done);
}

bool cb_sampler_has_threads(const struct cb_sampler *sampler)
{
    return cb_perf_events_have_threads(&sampler->events);
}

void cb_sampler_write(const struct cb_sampler *sampler, struct cb_writer *writer)
{
    const struct cb_sampling_plan *plan = &sampler->plan;
    const struct cb_period *period = &plan->stages[plan->stage_count - 1].period;
    cb_write_meta_text(writer, "source", cb_source_names[plan->source]);
    uint64_t lost = CB_MAX(cb_perf_events_lost(&sampler->events), cb_load_relaxed(&sampler->lost));
    struct cb_metric metric = plan->metric;
    metric.exact &= !lost;
    cb_write_metric(writer, 0, &metric);
    cb_write_meta_number(writer, "period", (int64_t)period->mean);
    cb_write_meta_text(writer, "period_mode", cb_period_mode_names[period->mode]);
    cb_write_meta_number(writer, "lost", (int64_t)lost);
}
