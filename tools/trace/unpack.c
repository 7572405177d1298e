/* SPDX-License-Identifier: MIT */
/* cacheblame trace unpack: gives the addresses of any trace as little-endian 64-bit numbers. */
#include <endian.h>

#include "tools/cli.h"
#include "tools/trace/commands.h"
#include "tools/trace/conversion.h"
#include "trace/open.h"

static struct cb_error *ask_for_help(void *help, int option, const char *value)
{
    (void)option, (void)value;
    *(bool *)help = true;
    return NULL;
}

static bool write_addresses(const struct cb_batch *batch, FILE *output)
{
    uint64_t words[CB_MAX_BATCH_ACCESSES];
    for (size_t i = 0; i < batch->access_count; i++)
        words[i] = htole64(batch->accesses[i].address);
    return fwrite(words, sizeof(*words), batch->access_count, output) == batch->access_count;
}

static struct cb_error *unpack_source(struct cb_conversion *files, struct cb_trace_source *source)
{
    const char *filter = cb_trace_fact(&source->facts, CB_FACT_FILTER);
    if (source->lossy)
        cb_say("%s is lossy: these addresses only resemble the original ones", files->input_name);
    if (filter)
        cb_say("%s is filtered: these are only the misses of %s", files->input_name, filter);
    source->gives_sections = false;
    CB_AUTO_FREE struct cb_batch_room *room = cb_or_die(malloc(sizeof(*room)));
    uint64_t count = 0;
    for (;;) {
        struct cb_trace_item item;
        struct cb_error *damage = source->next(source, room, &item);
        if (damage || item.kind == CB_TRACE_DONE)
            return cb_conversion_keep(files, count, damage);
        if (item.kind != CB_TRACE_BATCH)
            continue;
        if (!write_addresses(&item.batch, files->output))
            return cb_conversion_unwritable(files);
        count += item.batch.access_count;
    }
}

static struct cb_error *unpack(char *const *operands)
{
    CB_CLEANUP(cb_conversion_deinit) struct cb_conversion files = {0};
    CB_TRY(cb_conversion_open(&files, "unpack", operands));
    struct cb_trace_source *source;
    struct cb_error *error = cb_trace_open(files.input, &source);
    if (error)
        return cb_error_wrap(error, "%s", files.input_name);
    error = unpack_source(&files, source);
    source->destroy(source);
    return error;
}

int cb_trace_unpack_main(int argc, char **argv)
{
    static const struct option options[] = {{"help", no_argument, NULL, 'h'}, {0}};
    const struct cb_option_parser parser = {"trace", ":h", options, ask_for_help};
    bool help = false;
    struct cb_error *error = cb_parse_options(&parser, argc, argv, &help);
    if (!error && help)
        return cb_trace_help();
    error = error ?: unpack(argv + optind);
    return error ? cb_fail(CB_EXIT_BAD_INPUT, error) : 0;
}
