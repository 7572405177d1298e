/* SPDX-License-Identifier: MIT */
/* cacheblame predict */
#include "report/predict/request.h"
#include "tools/measuring.h"

static struct cb_predict_request request = {.frontend = &cb_this_command};
static bool quiet;

static const struct cb_option options[] = {
    {"--cache SPEC",
     "NAME=SIZE:WAYS:LINE,... from the nearest level on, all LRU; by default the profile's own "
     "caches. WAYS may be full. TLB=ENTRIES:WAYS:PAGE adds a TLB. " CB_PRESETS_HELP,
     .joined = &request.spec, CB_CHOICES(cb_cache_presets)},
    {"--machine MACHINE",
     "also estimate the time, on a preset or on what `cacheblame machine` wrote to a file. Its "
     "caches are then the default",
     .text = &request.machine, CB_CHOICES(cb_cache_presets)},
    {"--model MODEL",
     "how lines fall in sets: density (default), which allows for contiguous data, or binomial, at "
     "random",
     .choice = &request.model, CB_CHOICES(cb_set_model_names)},
    {"--size SIZE",
     "predict for a problem size that was never run, from the profiles of at least three sizes, "
     "better five. SIZE is a number, or up to four parameters, as in n=300,steps=1000",
     .text = &request.size},
    {"--term TERM,...",
     "let the formulas of --size also have such terms as\n'n log n' and n^1.5, beside the powers "
     "up to n^4. They may use the names of the parameters",
     .joined = &request.terms},
    {"--level NAME", "rank by this level's misses, and not by time or the last one's",
     .text = &request.level, CB_CHOICES(cb_usual_levels)},
    {"-i, --input FILE", "the same as PROFILE, as in perf", .parse = cb_add_operand},
    {"-o, --output FILE",
     "write the profile to FILE (default: " CB_DEFAULT_PROFILE
     "); an earlier one is kept as FILE.old, unless it is a prediction, and it or FILE.old is the "
     "input",
     .text = &request.output},
    {"-q, --quiet", "print no ranking", .flag = &quiet},
    {0},
};

static int run(const struct cb_parsed_words *words)
{
    request.operands = words->operands;
    request.operand_count = words->operand_count;
    request.out = quiet ? NULL : stdout;
    bool withheld_all = false;
    return cb_conclude(cb_write_prediction(&request, &withheld_all)) ?: withheld_all;
}

const struct cb_command cb_predict_command = {
    .name = "predict",
    .summary = "give the misses and time of machines and sizes that were never run",
    .usage = "Usage: cacheblame predict [OPTION]... [PROFILE]\n"
             "       cacheblame predict --size SIZE [OPTION]... SIZE:PROFILE...\n"
             "Predict the misses of each data structure in caches that were never simulated,\n"
             "from the reuse distances of `sim --reuse`. PROFILE is cacheblame.db unless\n"
             "given. The result is a profile like any other.\n",
    .closing = "With --size, each figure is checked against inputs that its fit did not use,\n"
               "and is withheld if it fails.\n"
               "\n"
               "The exit status is 0; 1 if every level is withheld; or 2 for bad usage or input.\n"
               "\n"
               "Examples:\n"
               "  cacheblame sim --reuse -- ./solver && cacheblame predict --cache skylake\n"
               "  cacheblame predict --cache zen5 run.db\n"
               "  cacheblame predict --machine node.json run.db\n"
               "  cacheblame predict --cache L1=48K:12:64,L2=2M:16:64,TLB=96:6:4K run.db\n"
               "  cacheblame predict --size 400 40:a.db 60:b.db 80:c.db 100:d.db\n"
               "  cacheblame predict --size n=300,m=900 n=30,m=40:a.db n=60,m=40:b.db ...\n",
    .options = options,
    .run = run,
};
