/* SPDX-License-Identifier: MIT */
#include "sampler/perf_events.h"

#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/process.h"
#include "collect/preload/protocol.h"
#include "sampler/refusal.h"

/** PERF_FORMAT_LOST, which older headers lack. */
#define FORMAT_LOST (1U << 4)
#define SMALLEST_RING (64 << 10)
#define MOST_RING_MEMORY (64 << 20)

static struct cb_error *list_processors(struct cb_perf_events *events)
{
    char list[4096];
    if (cb_read_small_file(list, sizeof(list), "/sys/devices/system/cpu/online") <= 0)
        snprintf(list, sizeof(list), "0-%ld", sysconf(_SC_NPROCESSORS_ONLN) - 1);
    char *next = list;
    do {
        long first = strtol(next, &next, 10);
        long last = *next == '-' ? strtol(next + 1, &next, 10) : first;
        for (long cpu = first; cpu <= last; cpu++)
            CB_TRY_ALLOC(
                cb_vector_push(&events->rings, (struct cb_processor_ring){.cpu = cpu, .fd = -1}));
    } while (*next++ == ',');
    return NULL;
}

/** Returns a descriptor or a negative errno. */
static int open_event(struct cb_perf_events *events, struct perf_event_attr attributes, pid_t tid,
                      int cpu)
{
    attributes.size = sizeof(attributes);
    attributes.disabled = attributes.inherit = attributes.sample_id_all = 1;
    attributes.use_clockid = 1;
    attributes.clockid = CB_CLOCK;
    attributes.watermark = 1;
    attributes.wakeup_watermark = SMALLEST_RING / 2;
    for (;;) {
        attributes.read_format = events->counts_losses ? FORMAT_LOST : 0;
        int fd = (int)syscall(SYS_perf_event_open, &attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
        if (fd >= 0 || errno != EINVAL || !events->counts_losses)
            return fd >= 0 ? fd : -errno;
        events->counts_losses = false;
    }
}

static struct perf_event_attr sideband_attributes(const struct cb_sampling_plan *plan)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = plan->stages[0].attributes.sample_type & ~PERF_SAMPLE_REGS_USER,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .task = 1,
        .comm = 1,
        .comm_exec = 1,
        .mmap = 1,
        .mmap2 = 1,
        .mmap_data = 1,
    };
}

/** All rings shrink together, so that the first few do not use up the allowance. */
static struct cb_error *map_rings(struct cb_perf_events *events)
{
    size_t size = events->plan->ring_size, smallest = CB_MAX(SMALLEST_RING, getpagesize());
    while (size > 512 << 10 && size * events->rings.count > MOST_RING_MEMORY)
        size /= 2;
    int status = 0;
    for (; size >= smallest; size /= 2) {
        status = 0;
        cb_vector_for_each (processor, &events->rings)
            status = status ?: cb_perf_ring_map(&processor->ring, processor->fd, size);
        if (status == 0)
            return NULL;
        cb_vector_for_each (processor, &events->rings)
            cb_perf_ring_unmap(&processor->ring);
    }
    if (status == -EPERM)
        return cb_error_create("there is not enough lockable memory for the sample buffers; raise "
                               "`ulimit -l` or kernel.perf_event_mlock_kb");
    return cb_error_from_errno(-status, "cannot map the sample buffers");
}

/** Opens a stage, or with null the side band, on one thread and every processor. */
static struct cb_error *open_on_thread(struct cb_perf_events *events,
                                       struct cb_sampling_stage *stage, pid_t tid, bool from_exec)
{
    struct perf_event_attr attributes =
        stage ? stage->attributes : sideband_attributes(events->plan);
    attributes.enable_on_exec = from_exec && (!stage || stage == events->plan->stages);
    bool first = !events->events.count;
    cb_vector_for_each (processor, &events->rings) {
        CB_TRY_ALLOC(cb_vector_reserve(&events->events, events->events.count + 1));
        int fd = open_event(events, attributes, tid, processor->cpu);
        if (fd == -ESRCH && !first)
            return NULL;
        if (fd < 0)
            return cb_explain_refusal(-fd, cb_read_perf_permissions());
        CB_TRY_ALLOC(cb_vector_push(&events->events, (struct cb_perf_event){fd, stage}));
        uint64_t id = 0;
        if (first)
            processor->fd = fd;
        else if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, processor->fd) != 0 ||
                 ioctl(fd, PERF_EVENT_IOC_ID, &id) != 0)
            return cb_error_from_errno(errno, "cannot set up a perf event");
        CB_TRY_ALLOC(!stage || cb_map_put(&events->stages_by_id, id, 0, stage));
    }
    return first ? map_rings(events) : NULL;
}

typedef CB_VECTOR(pid_t) thread_list;

static bool list_threads(pid_t pid, thread_list *threads)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/task", pid);
    bool fits = cb_vector_push(threads, pid);
    DIR *folder = opendir(path);
    for (struct dirent *entry; fits && folder && (entry = readdir(folder));) {
        pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
        fits = !tid || tid == pid || cb_vector_push(threads, tid);
    }
    if (folder)
        closedir(folder);
    return fits;
}

struct cb_error *cb_perf_events_init(struct cb_perf_events *events, struct cb_sampling_plan *plan,
                                     pid_t pid, bool from_exec)
{
    *events = (struct cb_perf_events){.plan = plan, .counts_losses = true};
    CB_TRY(list_processors(events));
    CB_AUTO_FREE thread_list threads = {0};
    CB_TRY_ALLOC(list_threads(pid, &threads));
    cb_vector_for_each (tid, &threads) {
        CB_TRY(open_on_thread(events, NULL, *tid, from_exec));
        for (size_t i = 0; i < plan->stage_count; i++)
            CB_TRY(open_on_thread(events, &plan->stages[i], *tid, from_exec));
    }
    if (!from_exec)
        cb_perf_events_switch(events, plan->stages);
    return NULL;
}

void cb_perf_events_deinit(struct cb_perf_events *events)
{
    cb_vector_for_each (processor, &events->rings)
        cb_perf_ring_unmap(&processor->ring);
    cb_vector_for_each (event, &events->events)
        close(event->fd);
    cb_vector_deinit(&events->events);
    cb_vector_deinit(&events->rings);
    cb_map_deinit(&events->stages_by_id);
}

void cb_perf_events_switch(struct cb_perf_events *events, const struct cb_sampling_stage *stage)
{
    cb_vector_for_each (event, &events->events) {
        bool wanted = !event->stage || event->stage == stage;
        ioctl(event->fd, wanted ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
    }
}

bool cb_perf_events_have_threads(const struct cb_perf_events *events)
{
    cb_vector_for_each (event, &events->events) {
        struct pollfd polled = {event->fd, 0, 0};
        if (!event->stage && poll(&polled, 1, 0) == 0)
            return true;
    }
    return false;
}

uint64_t cb_perf_events_lost(const struct cb_perf_events *events)
{
    uint64_t lost = 0;
    cb_vector_for_each (event, &events->events) {
        uint64_t reading[2];
        if (events->counts_losses && read(event->fd, reading, sizeof(reading)) == sizeof(reading))
            lost += reading[1];
    }
    return lost;
}
