/* SPDX-License-Identifier: MIT */
#include "tools/recording.h"

#include "base/host_caches.h"
#include "base/process.h"
#include "sampler/choice.h"
#include "sampler/timer.h"

#define USUAL_L1_SIZE (32 << 10)

static struct cb_error *apply_option(void *context, int option, const char *value)
{
    struct cb_recording *recording = context;
    if (cb_is_sampling_option(option))
        return cb_apply_sampling_option(&recording->request, option, value);
    return cb_measurement_apply_option(&recording->measurement, option, value);
}

struct cb_error *cb_recording_parse(struct cb_recording *recording, int argc, char **argv)
{
    static const struct option options[] = {
        CB_SAMPLING_LONG_OPTIONS,
        {"period-mode", required_argument, NULL, CB_OPTION_PERIOD_MODE},
        {"seed", required_argument, NULL, CB_OPTION_PERIOD_SEED},
        CB_MEASUREMENT_LONG_OPTIONS,
        {0},
    };
    const struct cb_option_parser parser = {"record", CB_MEASUREMENT_SHORT_OPTIONS "e:", options,
                                            apply_option};
    return cb_parse_options(&parser, argc, argv, recording);
}

static struct cb_error *write_source(struct cb_measurement *measurement, struct cb_writer *writer)
{
    struct cb_recording *recording = (struct cb_recording *)measurement;
    cb_sampler_write(recording->sampler, writer);
    if (recording->ends_with_command && strcmp(measurement->state, CB_STATE_COMPLETE) == 0 &&
        cb_sampler_has_threads(recording->sampler))
        cb_write_note(writer, "The command left processes running, and what they did after its end "
                              "is missing. A bare LD_PRELOAD follows them to theirs.");
    if (recording->request.period_mode == CB_PERIOD_RANDOM)
        cb_write_meta_number(writer, "seed", (int64_t)recording->request.seed);
    return NULL;
}

struct cb_error *cb_recording_prepare(struct cb_recording *recording)
{
    cb_platform_init(&recording->platform, "");
    CB_TRY(cb_choose_sampling(&recording->platform, &recording->request, &recording->plan));
    struct cb_collector_options options = {.drops_strangers = recording->plan.system_wide};
    if (recording->plan.infers_addresses) {
        CB_TRY(cb_timer_finder_create(&recording->finder));
        struct cb_host_cache caches[CB_MAX_CACHE_LEVELS];
        options.finder = recording->finder;
        options.hit_capacity =
            cb_read_host_caches(CB_HOST_CACHE_FOLDER, caches) ? caches[0].size : USUAL_L1_SIZE;
    }
    recording->measurement.write_source = write_source;
    CB_TRY(cb_measurement_prepare(&recording->measurement, options));
    return cb_session_init(&recording->session);
}

void cb_recording_deinit(struct cb_recording *recording)
{
    cb_pump_destroy(recording->pump);
    /* Before the slow closing of the events: `report` may be waiting for the profile's lock. */
    cb_measurement_deinit(&recording->measurement);
    cb_sampler_destroy(recording->sampler);
    cb_session_deinit(&recording->session);
    cb_timer_finder_destroy(recording->finder);
}

struct cb_error *cb_recording_attach(struct cb_recording *recording, pid_t pid, bool from_exec)
{
    recording->ends_with_command = from_exec;
    cb_raise_descriptor_limit();
    CB_TRY(cb_sampler_create(&recording->platform, &recording->plan, pid, from_exec,
                             &recording->session.memory->drain, &recording->sampler));
    return cb_pump_create(&recording->session, cb_sampler_feed(recording->sampler),
                          &recording->pump);
}

struct cb_error *cb_recording_step(struct cb_recording *recording)
{
    CB_TRY(cb_pump_step(recording->pump, recording->measurement.collector));
    cb_measurement_tick(&recording->measurement);
    return NULL;
}

struct cb_error *cb_recording_finish(struct cb_recording *recording, struct cb_error *error)
{
    struct cb_measurement *measurement = &recording->measurement;
    cb_sampler_flush(recording->sampler);
    if (!error)
        error = cb_pump_finish(recording->pump, measurement->collector);
    cb_pump_destroy(CB_TAKE(recording->pump));
    return cb_measurement_finish(measurement, error);
}
