/* SPDX-License-Identifier: MIT */
/* Looks at the machine and the installation, and tries each source. */
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <linux/capability.h>
#include <sys/syscall.h>

#include "base/process.h"
#include "base/text.h"
#include "collect/own_files.h"
#include "collect/preload/protocol.h"
#include "doctor/doctor.h"
#include "sampler/perf_events.h"
#include "sampler/planning.h"
#include "tracer/bursts.h"
#include "tracer/native.h"
#include "tracer/program.h"

/** CAP_PERFMON, which older headers lack. */
#define CAPABILITY_PERFMON 38

static const struct {
    const char *measures, *maker;
} descriptions[] = {
    [CB_SOURCE_PEBS] = {"cache misses, sampled by the processor", "Intel"},
    [CB_SOURCE_IBS] = {"cache misses, sampled by the processor", "AMD"},
    [CB_SOURCE_SPE] = {"cache misses, sampled by the processor", "Arm"},
    [CB_SOURCE_BURSTS] = {"time, and misses from brief timed traces", NULL},
    [CB_SOURCE_TIMER] = {"time at memory instructions, not misses", NULL},
    [CB_SOURCE_FAULTS] = {"page faults", NULL},
    [CB_SOURCE_SIM] = {"exact misses of a simulated cache", NULL},
};

static bool has_capability(unsigned capability)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capget, &header, sets) == 0 &&
           sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

static long read_setting(const char *name)
{
    char text[32];
    return cb_read_small_file(text, sizeof(text), "/proc/sys/kernel/%s", name) > 0
               ? strtol(text, NULL, 10)
               : CB_UNKNOWN_SETTING;
}

static void read_machine(struct cb_diagnosis *diagnosis)
{
    cb_platform_init(&diagnosis->platform, "");
    diagnosis->processors = sysconf(_SC_NPROCESSORS_ONLN);
    diagnosis->cache_count = cb_read_host_caches(CB_HOST_CACHE_FOLDER, diagnosis->caches);
    diagnosis->may_monitor = has_capability(CAPABILITY_PERFMON);
    diagnosis->may_lock = has_capability(CAP_IPC_LOCK);
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    diagnosis->lockable_bytes = limit.rlim_cur;
    diagnosis->ring_kilobytes = read_setting("perf_event_mlock_kb");
    diagnosis->sample_rate = read_setting("perf_event_max_sample_rate");
}

/** Loads it as the interposer does. */
static const char *find_unwinder(void)
{
    void *handle = dlmopen(LM_ID_NEWLM, CB_UNWIND_LIBRARY, RTLD_NOW);
    if (!handle)
        return NULL;
    struct link_map *map;
    const char *path =
        dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0 ? cb_format("%s", map->l_name) : NULL;
    dlclose(handle);
    return path;
}

/** Planning tries only the hardware, so this opens and maps the events of any source. */
static struct cb_error *try_sampling(const struct cb_platform *platform,
                                     enum cb_sample_source source, struct cb_sampling_plan *plan)
{
    struct cb_sampling_request request = {.source = source, .check_bursts = cb_check_bursts};
    CB_TRY(cb_choose_sampling(platform, &request, plan));
    if (plan->source == CB_SOURCE_BURSTS)
        return NULL;
    struct cb_perf_events events;
    struct cb_error *error = cb_perf_events_init(&events, platform, plan, 0, false);
    cb_perf_events_deinit(&events);
    return error;
}

/** Consumes @p error, which may be null, and has the form "why; fix". */
static void settle(struct cb_source_check *check, struct cb_error *error)
{
    check->state = error ? CB_UNAVAILABLE : CB_WORKS;
    if (!error)
        return;
    const char *end = strchrnul(error->message, ';');
    check->why = cb_format("%.*s", (int)(end - error->message), error->message);
    check->fix = *end ? cb_format("%s", end + 1 + strspn(end + 1, " ")) : NULL;
    cb_error_destroy(error);
}

static struct cb_error *try_native_tracer(void)
{
#ifdef __x86_64__
    struct cb_native_tracer *tracer;
    struct cb_native_news news = {0};
    struct cb_launch launch = {0};
    CB_TRY(cb_native_tracer_create(CB_MARKS_NOTHING, &news, &tracer));
    /* The child is never released, so it runs nothing. */
    struct cb_error *error = cb_native_tracer_launch(tracer, &launch, (char *[]){"true", NULL});
    cb_launch_deinit(&launch);
    cb_native_tracer_destroy(tracer);
    return error;
#else
    return cb_error_create(CB_NO_NATIVE_TRACER);
#endif
}

static struct cb_error *try_tracers(struct cb_diagnosis *diagnosis, struct cb_source_check *check)
{
    struct cb_error *no_valgrind = cb_find_tracer(&diagnosis->tracer);
    if (!diagnosis->interposer) {
        /* Both need it, and the caller says so. */
        cb_error_destroy(no_valgrind);
        return NULL;
    }
    struct cb_error *refusal = try_native_tracer();
    const char *why = refusal ? cb_format("%s", refusal->message) : NULL;
    cb_error_destroy(refusal);
    if (why && no_valgrind)
        return cb_error_wrap(no_valgrind, CB_NO_TRACER_AT_ALL, why);
    cb_error_destroy(no_valgrind);
    check->note = why ? cb_format("It runs under Valgrind, which is slower, since %s.", why) : NULL;
    return NULL;
}

/** @p chosen is null, or the plan that `auto` has tried already. */
static void check_source(struct cb_diagnosis *diagnosis, struct cb_source_check *check,
                         const struct cb_sampling_plan *chosen)
{
    const struct cb_platform *platform = &diagnosis->platform;
    const char *maker = descriptions[check->source].maker;
    if (maker && check->source != cb_hardware_source(&platform->processor)) {
        check->state = CB_FOREIGN;
        check->why = cb_format("for %s processors", maker);
        return;
    }
    bool simulates = check->source == CB_SOURCE_SIM;
    bool is_chosen = chosen && chosen->source == check->source;
    struct cb_sampling_plan plan = is_chosen ? *chosen : (struct cb_sampling_plan){0};
    struct cb_error *error = NULL;
    if (simulates)
        error = try_tracers(diagnosis, check);
    else if (!is_chosen)
        error = try_sampling(platform, check->source, &plan);
    if (!error && check->source == CB_SOURCE_BURSTS)
        error = cb_measure_latencies(&diagnosis->latencies)
                    ?: cb_measure_usable_sizes(&diagnosis->latencies, diagnosis->usable_sizes);
    settle(check, error ?: cb_find_interposer(&diagnosis->interposer));
    if (check->state != CB_WORKS)
        return;
    if (is_chosen)
        diagnosis->automatic = check;
    if (*plan.note)
        check->note = cb_format("%s", plan.note);
    if (simulates && !diagnosis->cache_count)
        check->note = cb_format("%s%sThe kernel does not describe the caches, so give --cache.",
                                check->note ?: "", check->note ? " " : "");
}

void cb_diagnose(struct cb_diagnosis *diagnosis)
{
    read_machine(diagnosis);
    char command[PATH_MAX];
    diagnosis->command = realpath("/proc/self/exe", command) ? cb_format("%s", command) : NULL;
    cb_error_destroy(cb_find_interposer(&diagnosis->interposer));
    diagnosis->unwinder = find_unwinder();

    cb_raise_descriptor_limit();
    struct cb_sampling_plan plan;
    struct cb_error *error = try_sampling(&diagnosis->platform, CB_SOURCE_AUTO, &plan);
    const struct cb_sampling_plan *chosen = error ? NULL : &plan;
    cb_error_destroy(error);
    struct cb_source_check *check = diagnosis->sources;
    for (enum cb_sample_source source = CB_SOURCE_PEBS; source <= CB_SOURCE_SIM;
         source++, check++) {
        *check = (struct cb_source_check){.source = source,
                                          .name = source == CB_SOURCE_SIM ? "sim"
                                                                          : cb_source_names[source],
                                          .measures = descriptions[source].measures};
        check_source(diagnosis, check, chosen);
    }
}

bool cb_is_healthy(const struct cb_diagnosis *diagnosis)
{
    bool healthy = false;
    for (size_t i = 0; i < CB_ARRAY_SIZE(diagnosis->sources); i++)
        healthy |= diagnosis->sources[i].state == CB_WORKS;
    cb_vector_for_each (test, &diagnosis->tests)
        healthy &= !test->verdict.complaint;
    return healthy;
}
