/* SPDX-License-Identifier: MIT */
/* The beginning and end of traced processes and threads. */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "collect/process/segments.h"
#include "tracer/x86_64/state.h"

/** The main stack grows without a system call, so it is reported at its limit, or at this. */
#define LARGEST_STACK (4ULL << 30)

static bool is_in_profiler(void *context, uint64_t pc)
{
    const struct cb_program_image *image = context;
    const struct cb_follower *follower = image->tracer->follower;
    const struct cb_process *process =
        follower ? cb_collector_process(cb_follower_collector(follower), image->pid) : NULL;
    bool in_profiler = false;
    if (process)
        cb_frame_at(process, pc, &in_profiler);
    return in_profiler;
}

struct cb_program_image *cb_find_image(const struct cb_native_tracer *tracer, pid_t pid)
{
    cb_vector_for_each (image, &tracer->images) {
        if ((*image)->pid == pid)
            return *image;
    }
    return NULL;
}

struct cb_error *cb_add_image(struct cb_native_tracer *tracer, pid_t pid,
                              struct cb_program_image **ret)
{
    CB_AUTO_FREE struct cb_program_image *image = calloc(1, sizeof(*image));
    CB_TRY_ALLOC(image && cb_vector_push(&tracer->images, image));
    image->tracer = tracer;
    image->pid = image->interleaver.pid = pid;
    image->is_released = tracer->lets_go;
    image->translator.marks_blocks = image->interleaver.marks_blocks =
        tracer->marking == CB_MARKS_ALL;
    image->translator.is_in_profiler = is_in_profiler;
    image->translator.context = image;
    image->interleaver.clock =
        &cb_hub_of(tracer)->clocks[tracer->images_made++ % CB_HUB_CLOCKS].now;
    *ret = CB_TAKE(image);
    return NULL;
}

struct cb_error *cb_add_tracee(struct cb_program_image *image, pid_t tid, struct cb_tracee **ret)
{
    CB_AUTO_FREE struct cb_tracee *tracee = calloc(1, sizeof(*tracee));
    CB_TRY_ALLOC(tracee && cb_map_put(&image->tracer->tracees, tid, 0, tracee));
    tracee->tid = tid;
    tracee->image = image;
    image->thread_count++;
    *ret = CB_TAKE(tracee);
    return NULL;
}

static struct cb_error *destroy_image(struct cb_program_image *image)
{
    struct cb_native_tracer *tracer = image->tracer;
    struct cb_error *error = tracer->follower && image->is_followed
                                 ? cb_follower_end_process(tracer->follower, image->pid)
                                 : NULL;
    cb_vector_remove_value(&tracer->images, image);
    cb_vector_for_each (slot, &image->slots) {
        /* A process that goes on keeps the mapping, and may be attached to again and again. */
        if (!image->is_abandoned)
            madvise((*slot)->memory.local, (*slot)->memory.size, MADV_REMOVE);
        cb_shared_memory_deinit(&(*slot)->memory);
        free(*slot);
    }
    cb_vector_deinit(&image->slots);
    cb_interleaver_deinit(&image->interleaver);
    cb_translator_deinit(&image->translator);
    cb_shared_memory_deinit(&image->code_memory);
    free(image);
    return error;
}

struct cb_error *cb_remove_tracee(struct cb_tracee *tracee)
{
    struct cb_program_image *image = tracee->image;
    if (tracee->slot)
        cb_area_of(tracee)->is_parked = 1;
    CB_TRY(cb_send_task(tracee, CB_EVENT_EXIT, image->pid, tracee->tid));
    if (tracee->slot) {
        cb_vector_remove_value(&image->interleaver.feeds, &tracee->slot->feed);
        tracee->slot->is_taken = false;
    }
    free(cb_map_remove(&image->tracer->tracees, tracee->tid, 0));
    return --image->thread_count ? NULL : destroy_image(image);
}

struct cb_error *cb_remove_image(struct cb_program_image *image)
{
    CB_AUTO_VECTOR(struct cb_tracee *) threads = {0};
    image->is_abandoned = true;
    cb_map_for_each (entry, &image->tracer->tracees) {
        struct cb_tracee *tracee = entry->value;
        CB_TRY_ALLOC(tracee->image != image || cb_vector_push(&threads, tracee));
    }
    cb_vector_for_each (tracee, &threads)
        CB_TRY(cb_remove_tracee(*tracee));
    return threads.count ? NULL : destroy_image(image);
}

void cb_note_release(struct cb_native_news *news, const char *name, const char *reason)
{
    snprintf(news->released, sizeof(news->released), "%.*s", (int)sizeof(news->released) - 1, name);
    news->release_reason = reason;
    news->released_ns = cb_clock_nanoseconds();
}

void cb_release_image(struct cb_program_image *image, const char *reason)
{
    struct cb_native_tracer *tracer = image->tracer;
    struct cb_native_news *news = tracer->news;
    if (reason && !image->is_released) {
        bool is_subject = image->pid == tracer->subject;
        char name[sizeof(news->released)];
        cb_read_small_file(name, sizeof(name), "/proc/%d/comm", cb_proc_id(image->pid));
        if (!news->release_reason || is_subject)
            cb_note_release(news, name, reason);
        news->lost_subject |= is_subject;
    }
    image->is_released = true;
    tracer->due_ns = 0;
    cb_vector_for_each (slot, &image->slots)
        cb_store_relaxed(&(*slot)->feed.area->must_leave, 1);
}

struct survey {
    struct cb_tracee *tracee;
    uint64_t previous_end;
};

static struct cb_error *survey_mapping(void *context, const struct cb_listed_mapping *listed)
{
    struct survey *survey = context;
    struct cb_program_image *image = survey->tracee->image;
    struct cb_listed_mapping mapping = *listed;
    cb_consider_call_room(survey->tracee->tid, listed, &image->call_room);
    if (strcmp(mapping.path, "[heap]") == 0)
        image->program_break = mapping.end;
    struct rlimit limit;
    if (strcmp(mapping.path, "[stack]") == 0 &&
        prlimit(image->pid, RLIMIT_STACK, NULL, &limit) == 0) {
        uint64_t size =
            CB_MIN(CB_MIN(limit.rlim_cur, LARGEST_STACK), mapping.end - survey->previous_end);
        mapping.start = CB_MIN(mapping.start, mapping.end - size);
    }
    survey->previous_end = mapping.end;
    return cb_send_mapping(survey->tracee, &mapping);
}

struct cb_error *cb_begin_image(struct cb_tracee *tracee, const struct cb_tracee *parent)
{
    struct cb_program_image *image = tracee->image;
    struct cb_native_tracer *tracer = image->tracer;
    if (image->is_released || !tracer->follower)
        return NULL;
    image->interleaver.follower = tracer->follower;
    CB_TRY(cb_follower_start_process(tracer->follower, image->pid));
    image->is_followed = true;
    tracer->news->images++;
    if (parent) {
        image->call_room = parent->image->call_room;
        image->program_break = parent->image->program_break;
        image->translator.last_point = parent->image->translator.last_point;
        /* Until the parent has run translated, another thread may have attached these too late. */
        if (parent->slot && cb_area_of(parent)->copy.self) {
            image->lifeline = parent->image->lifeline;
            image->hub = parent->image->hub;
        }
        return cb_send_task(tracee, CB_EVENT_THREAD, image->pid, tracee->tid);
    }
    CB_TRY(cb_send_name(tracee, true));
    CB_TRY(cb_send_task(tracee, CB_EVENT_THREAD, image->pid, tracee->tid));
    struct cb_event attached = {CB_EVENT_SETUP, sizeof(attached), CB_SETUP_ATTACHED, 0};
    if (!tracer->launch && tracer->news->images == 1)
        CB_TRY(cb_send_events(tracee, &attached, sizeof(attached)));
    CB_TRY(cb_visit_mappings(tracee->tid, survey_mapping, &(struct survey){tracee, 0}));
    if (!image->call_room)
        cb_release_image(image, "may not be read");
    return NULL;
}
