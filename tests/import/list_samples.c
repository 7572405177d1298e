/* SPDX-License-Identifier: MIT */
/* list_samples PERF_DATA [WINDOW]: prints each sample as it is played back. */
#include <inttypes.h>

#include "sampler/import/replay.h"

static struct cb_error *print(struct cb_replay *replay __attribute__((unused)),
                              const struct cb_recorded_event *origin __attribute__((unused)),
                              struct cb_event *event)
{
    static const char *const traits[] = {
        "load",     "store",   "missed-L1", "missed-L2", "missed-L3",   "missed-TLB", "from-L1",
        "from-LFB", "from-L2", "from-L3",   "from-peer", "from-memory", "remote",     "contended"};
    if (event->type != CB_EVENT_SAMPLE)
        return NULL;
    const struct cb_sample_event *sample = (const struct cb_sample_event *)event;
    printf("%d %d %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %u %u", (int)sample->pid,
           (int)sample->tid, sample->nanoseconds, sample->weight, sample->address, sample->code,
           sample->score.latency, event->value);
    for (size_t i = 0; i < CB_ARRAY_SIZE(traits); i++) {
        if (sample->traits >> i & 1)
            printf(" %s", traits[i]);
    }
    putchar('\n');
    return NULL;
}

int main(int argc, char **argv)
{
    FILE *stream = argc > 1 ? fopen(argv[1], "re") : NULL;
    if (!stream)
        return 2;
    struct cb_replay replay = {.window.capacity =
                                   argc > 2 ? strtoull(argv[2], NULL, 10) : CB_REPLAY_WINDOW,
                               .receive = print};
    struct cb_error *error = cb_replay_run(&replay, stream);
    const char *problem = error ? error->message : cb_perf_file_damage(replay.file);
    if (problem)
        fprintf(stderr, "%s\n", problem);
    int status = problem || replay.malformed;
    cb_error_destroy(error);
    cb_replay_deinit(&replay);
    fclose(stream);
    return status;
}
