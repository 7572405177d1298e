/* SPDX-License-Identifier: MIT */
/* cacheblame trace record */
#include "tools/scope_options.h"
#include "tools/trace/commands.h"
#include "tools/trace/recording.h"
#include "trace/prsd/prsd.h"

enum {
    OPTION_CODEC = CB_FIRST_OPTION_AFTER_SCOPE
};

enum codec {
    PRSD,
    CODECS
};

static const char *const codec_names[CODECS] = {[PRSD] = "prsd"};

struct record_command {
    struct cb_trace_recording recording;
    int codec;
};

static struct cb_error *create_prsd_encoder(struct cb_trace_recording *recording,
                                            struct cb_encoder **ret)
{
    recording->codec = &cb_prsd_codec;
    *ret = cb_prsd_encoder_create();
    return NULL;
}

static struct cb_error *apply_option(void *context, int option, const char *value)
{
    struct record_command *command = context;
    struct cb_simulated_run *run = &command->recording.run;
    if (option == OPTION_CODEC)
        return cb_parse_choice("--codec", value, codec_names, CODECS, &command->codec);
    return cb_is_scope_option(option)
               ? cb_apply_scope_option(&run->options, option, value)
               : cb_measurement_apply_option(&run->measurement, option, value);
}

static struct cb_error *parse(struct cb_measurement *measurement, int argc, char **argv)
{
    static const struct option options[] = {
        {"codec", required_argument, NULL, OPTION_CODEC},
        CB_SCOPE_LONG_OPTIONS,
        CB_MEASUREMENT_LONG_OPTIONS,
        {0},
    };
    struct record_command *command = (struct record_command *)measurement;
    const struct cb_option_parser parser = {argv[0], CB_MEASUREMENT_SHORT_OPTIONS, options,
                                            apply_option};
    CB_TRY(cb_parse_options(&parser, argc, argv, command));
    command->recording.create_encoder = create_prsd_encoder;
    /* No access goes through it, but a simulation has to have one. */
    return cb_parse_geometry("L1=32K:4:64", NULL, &command->recording.run.options.geometry);
}

int cb_trace_record_main(int argc, char **argv)
{
    static const struct cb_measuring_command steps = {
        cb_trace_usage, parse, cb_trace_recording_set_up, cb_trace_recording_follow,
        cb_trace_recording_deinit};
    struct record_command command = {.recording.fd = -1};
    argv[0] = "trace record";
    return cb_run_measuring_command(&steps, &command.recording.run.measurement, argc, argv);
}
