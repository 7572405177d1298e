/* SPDX-License-Identifier: MIT */
/**
 * @file Callgrind's format.
 *
 * Lines have the counts as their own. Data structures have them only as the inclusive cost of
 * calls, so nothing is counted twice.
 */
#include <inttypes.h>

#include "base/text.h"
#include "report/export/cells.h"
#include "report/format.h"

#define UNKNOWN "???"

struct callgrind {
    FILE *out;
    cb_export_metrics metrics;
    uint64_t *totals;
    struct cb_map modules, files, functions;
};

static void callgrind_deinit(struct callgrind *callgrind)
{
    cb_vector_deinit(&callgrind->metrics);
    free(callgrind->totals);
    cb_map_deinit(&callgrind->modules);
    cb_map_deinit(&callgrind->files);
    cb_map_deinit(&callgrind->functions);
}

/** Every name gets a number, so one that starts with "(1)" is not taken for one. */
static void put_name(FILE *out, const char *key, struct cb_map *numbers, uint64_t owner,
                     const char *name)
{
    name = name && name[strspn(name, " ")] ? name : UNKNOWN;
    bool is_new;
    uint64_t number = cb_number_key(numbers, cb_hash_string(name), owner, &is_new);
    fprintf(out, "%s=(%" PRIu64 ")%s%s\n", key, number, is_new ? " " : "", is_new ? name : "");
}

static void put_function(struct callgrind *callgrind, const struct cb_source_place *place,
                         bool is_called)
{
    put_name(callgrind->out, is_called ? "cob" : "ob", &callgrind->modules, 0, place->module);
    put_name(callgrind->out, is_called ? "cfi" : "fl", &callgrind->files, 0, place->file);
    /* KCachegrind ties a function's number to the module and file that it first came with. */
    const char *module = place->module ?: "", *file = place->file ?: "";
    uint64_t owner = cb_hash_add(cb_hash_string(module), cb_hash_string(file));
    put_name(callgrind->out, is_called ? "cfn" : "fn", &callgrind->functions, owner,
             place->function);
}

static void put_values(const struct callgrind *callgrind, const uint64_t *values)
{
    for (size_t i = 0; i < callgrind->metrics.count; i++)
        fprintf(callgrind->out, " %" PRIu64, values[i]);
    fputc('\n', callgrind->out);
}

static void put_call(struct callgrind *callgrind, const struct cb_source_place *caller,
                     const struct cb_source_place *called, const uint64_t *values)
{
    put_function(callgrind, caller, false);
    /* callgrind_annotate shows calls only on lines that have a cost. */
    fprintf(callgrind->out, "%u 0\n", caller->line);
    put_function(callgrind, called, true);
    fprintf(callgrind->out, "calls=1 %u\n%u", called->line, caller->line);
    put_values(callgrind, values);
}

static void put_cell(const struct cb_export_cell *cell, void *context)
{
    /*
     * KCachegrind opens on the costliest function called "main". An export has no callers of code,
     * so the program's main may have few counts. A root of that name calls every data structure.
     */
    static const struct cb_source_place root = {.module = "(all data structures)",
                                                .function = "main"};
    struct callgrind *callgrind = context;
    for (size_t i = 0; i < cell->depth; i++)
        put_call(callgrind, i ? &cell->frames[i - 1] : &root, &cell->frames[i], cell->values);
    const struct cb_source_place *code = &cell->frames[cell->depth - 1];
    put_function(callgrind, code, false);
    fprintf(callgrind->out, "%u", code->line);
    put_values(callgrind, cell->values);
    for (size_t i = 0; i < callgrind->metrics.count; i++)
        callgrind->totals[i] += cell->values[i];
}

static struct cb_error *write_callgrind(const struct cb_report *report, FILE *out)
{
    CB_CLEANUP(callgrind_deinit)
    struct callgrind callgrind = {.out = out, .metrics = cb_list_export_metrics(report)};
    CB_TRY_ALLOC(callgrind.totals = calloc(callgrind.metrics.count, sizeof(*callgrind.totals)));
    fprintf(out, "# callgrind format\nversion: 1\ncreator: cacheblame " CB_VERSION "\ncmd: %s\n",
            cb_printable(report->profile->run.command));
    CB_AUTO_FREE cb_sentences sentences = cb_describe_export(report);
    cb_vector_for_each (sentence, &sentences)
        fprintf(out, "desc: Note: %s\n", *sentence);
    fputs("positions: line\nevents:", out);
    cb_vector_for_each (metric, &callgrind.metrics)
        fprintf(out, " %s", metric->name);
    fputs("\n\n", out);
    CB_TRY(cb_for_each_cell(report->profile, &callgrind.metrics, false, put_cell, &callgrind));
    fputs("\ntotals:", out);
    put_values(&callgrind, callgrind.totals);
    return NULL;
}

const struct cb_report_format cb_callgrind_format = {"@(callgrind.*|*.callgrind)", write_callgrind,
                                                     .starts = {"# callgrind format*"}};
