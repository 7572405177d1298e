/* SPDX-License-Identifier: MIT */
/* What limits each hot loop, in words and in JSON. */
#include "base/text.h"
#include "report/advice/advice.h"
#include "report/advice/time_words.h"
#include "report/output/json.h"
#include "report/time/costs.h"

#define CLASSES_LISTED 6
#define LABEL_WIDTH 8
/** Rounds that take this much longer than the schedule are held up by more than the bounds. */
#define ABOVE_SCHEDULE 1.25

enum limit {
    MEMORY,
    BRANCHES,
    RECURRENCE,
    UNIT,
    DEPENDENCES
};

static const char *const limit_names[] = {"memory", "branches", "recurrence", "unit",
                                          "dependences"};

static const char *supplier_name(const struct cb_time_model *model, unsigned supplier)
{
    return supplier < cb_memory_supplier(model) ? model->geometry.units[supplier + 1].name
                                                : CB_MEMORY_NAME;
}

static double waiting_share(const struct cb_hot_loop *loop)
{
    return loop->region.waiting / cb_region_cycles(&loop->region);
}

/** Also gives the loop's busiest unit. */
static enum limit find_limit(const struct cb_time_analysis *time, const struct cb_hot_loop *loop,
                             const char **unit_ret)
{
    const struct cb_timed_region *region = &loop->region;
    double bound = cb_resource_bound(time->model.machine, &region->work, unit_ret);
    if (region->waiting >= CB_MAX(region->code, region->branches))
        return MEMORY;
    if (region->branches >= region->code)
        return BRANCHES;
    if (region->code <= ABOVE_SCHEDULE * bound)
        return UNIT;
    return loop->bounds.recurrence > loop->bounds.resource ? RECURRENCE : DEPENDENCES;
}

static const char *word_limit(const struct cb_time_analysis *time, const struct cb_hot_loop *loop)
{
    const char *unit;
    enum limit limit = find_limit(time, loop, &unit);
    double waiting = waiting_share(loop);
    if (limit == MEMORY)
        return cb_format("Memory: it waits for %.0f%% of its time.", 100 * waiting);
    const char *const causes[] = {[BRANCHES] = "Mispredicted branches",
                                  [RECURRENCE] = "A recurrence",
                                  [UNIT] = cb_format("The %s", unit),
                                  [DEPENDENCES] = "Long chains of instructions within a round"};
    return cb_format(
        "%s. %s", causes[limit],
        waiting < CB_NOTABLE_WAITING
            ? "It is not limited by memory."
            : cb_format("It also waits for memory, for %.0f%% of its time.", 100 * waiting));
}

static const char *word_round(const struct cb_hot_loop *loop)
{
    const struct cb_timed_region *region = &loop->region;
    const struct cb_round_bounds *bounds = &loop->bounds;
    const char *text =
        cb_format("%s of %.1f cycles, or %.1f without misses and mispredictions.",
                  cb_format_amount((uint64_t)CB_MIN(region->executions + 0.5, 0x1p63)),
                  cb_region_cycles(region) / region->executions, region->code / region->executions);
    if (!loop->round.instructions.count)
        return text;
    const char *chain = cb_word_recurrence(loop);
    bool has_more = false;
    cb_vector_for_each (instruction, &loop->round.instructions)
        has_more |= instruction->block->region != loop->modelled;
    return cb_format("%s Bounds%s%s: %.1f for the %s, and %.1f for the recurrence%s. A modulo "
                     "schedule takes %.1f.%s",
                     text,
                     loop->round.share < 0.95
                         ? cb_format(" of the path of %.0f%% of them", 100 * loop->round.share)
                         : "",
                     has_more ? ", with its calls and inner loops" : "", bounds->resource,
                     bounds->unit, bounds->recurrence, *chain ? cb_format(" (%s)", chain) : "",
                     bounds->schedule,
                     !has_more && loop->round.share >= 0.95 &&
                             ABOVE_SCHEDULE * region->code < bounds->recurrence * region->executions
                         ? " It is faster, since its short runs overlap."
                         : "");
}

static const char *word_mix(const struct cb_hot_loop *loop)
{
    double mix[CB_INSTRUCTION_CLASSES], all = 0;
    for (int class = 0; class < CB_INSTRUCTION_CLASSES; class ++)
        all += mix[class] = loop->mix[class];
    const char *text = "";
    for (int listed = 0; listed < CLASSES_LISTED; listed++) {
        int most = 0;
        for (int class = 0; class < CB_INSTRUCTION_CLASSES; class ++)
            most = mix[class] > mix[most] ? class : most;
        if (mix[most] < 0.05)
            break;
        text = cb_format("%s%s%.3g %s", text, listed ? ", " : "",
                         (double)(int64_t)(10 * mix[most] + 0.5) / 10, cb_class_names[most]);
        mix[most] = 0;
    }
    return cb_format("%.1f instructions a round, most of all %s.", all, text);
}

/** Of the supplier that is shortest of what the loop needs. */
static const char *word_bandwidth(const struct cb_time_analysis *time,
                                  const struct cb_hot_loop *loop)
{
    unsigned shortest = 0;
    double most = 0;
    for (unsigned i = 0; i <= cb_memory_supplier(&time->model); i++) {
        double need = cb_needed_bandwidth(time, loop, i) / cb_supplied_bandwidth(time, i);
        shortest = need > most ? i : shortest;
        most = CB_MAX(most, need);
    }
    double needed = cb_needed_bandwidth(time, loop, shortest);
    if (needed < 0.05)
        return "Next to no bandwidth beyond the first level.";
    return cb_format("%.1f GB/s from %s to run at the speed of its code. A stream gets %.1f GB/s.",
                     needed, supplier_name(&time->model, shortest),
                     cb_supplied_bandwidth(time, shortest));
}

struct cb_hot_loop_words cb_word_hot_loop(const struct cb_time_analysis *time,
                                          const struct cb_hot_loop *loop)
{
    double cycles = cb_region_cycles(&loop->region);
    return (struct cb_hot_loop_words){
        cb_format("%s: %s, %s, without inner loops and calls", cb_name_hot_loop(loop),
                  cb_format_seconds(cb_seconds_of(time, cycles)),
                  cb_format_share(cycles / time->cycles)),
        word_limit(time, loop), word_round(loop), word_mix(loop), word_bandwidth(time, loop)};
}

void cb_describe_hot_loops(const struct cb_report *report,
                           struct cb_report_description *description)
{
    for (size_t i = 0; report->time && i < CB_MIN(report->time->loops.count, report->detailed);
         i++) {
        const struct cb_hot_loop *loop = &report->time->loops.items[i];
        struct cb_hot_loop_words words = cb_word_hot_loop(report->time, loop);
        cb_add_statement(description, (struct cb_statement){
                                          CB_STATEMENT_PASSAGE, CB_TOPIC_HOT_LOOPS, words.heading,
                                          .remarks = {{"limit", .text = words.limit},
                                                      {"rounds", .text = words.round},
                                                      {"mix", .text = words.mix},
                                                      {"needs", .text = words.bandwidth}},
                                          .label_width = LABEL_WIDTH});
        cb_describe_hot_loop_advice(report, loop, description);
    }
}

static json_t *describe_round(const struct cb_hot_loop *loop)
{
    const struct cb_round *round = &loop->round;
    if (!round->instructions.count)
        return json_null();
    json_t *entry = json_object(), *instructions = json_array(), *dependences = json_array(),
           *cycle = json_array();
    cb_vector_for_each (instruction, &round->instructions) {
        const struct cb_generic_instruction *generic = &instruction->timed->generic;
        json_t *item = cb_json_append(instructions, json_object());
        cb_json_set(item, "class", cb_json_text(cb_class_names[generic->class]));
        cb_json_set(item, "loads", json_boolean(generic->loads));
        cb_json_set(item, "stores", json_boolean(generic->stores));
        cb_json_set(item, "vector_bits", cb_json_number(generic->vector_bits));
    }
    cb_vector_for_each (dependence, &round->dependences) {
        json_t *item = cb_json_append(dependences, json_object());
        cb_json_set(item, "on", cb_json_text(cb_dependence_names[dependence->kind]));
        cb_json_set(item, "from", cb_json_number(dependence->from));
        cb_json_set(item, "to", cb_json_number(dependence->to));
        cb_json_set(item, "latency", cb_json_real(dependence->latency));
        cb_json_set(item, "distance", cb_json_number(dependence->distance));
    }
    cb_vector_for_each (dependence, &loop->bounds.cycle)
        cb_json_append(cycle, cb_json_number(*dependence - round->dependences.items));
    cb_json_set(entry, "share", cb_json_real(round->share));
    cb_json_set(entry, "resource_bound", cb_json_real(loop->bounds.resource));
    cb_json_set(entry, "unit", cb_json_text(loop->bounds.unit));
    cb_json_set(entry, "recurrence_bound", cb_json_real(loop->bounds.recurrence));
    cb_json_set(entry, "schedule", cb_json_real(loop->bounds.schedule));
    cb_json_set(entry, "instructions", instructions);
    cb_json_set(entry, "dependences", dependences);
    cb_json_set(entry, "recurrence", cycle);
    return entry;
}

static json_t *describe_loop(const struct cb_time_analysis *time, const struct cb_hot_loop *loop)
{
    const struct cb_timed_region *region = &loop->region;
    const char *unit;
    json_t *entry = json_object(), *mix = json_object(), *bandwidths = json_object();
    cb_json_set(entry, "name", cb_json_text(cb_name_hot_loop(loop)));
    cb_json_set(entry, "function", cb_json_text(loop->place.function));
    cb_json_set(entry, "file", cb_json_text(loop->place.file));
    cb_json_set(entry, "line", cb_json_number_or_null(loop->place.line));
    cb_json_set(entry, "seconds", cb_json_real(cb_seconds_of(time, cb_region_cycles(region))));
    cb_json_set(entry, "waiting_seconds", cb_json_real(cb_seconds_of(time, region->waiting)));
    cb_json_set(entry, "limit", cb_json_text(limit_names[find_limit(time, loop, &unit)]));
    cb_json_set(entry, "unit", cb_json_text(unit));
    cb_json_set(entry, "limited_by_memory",
                json_boolean(waiting_share(loop) >= CB_NOTABLE_WAITING));
    cb_json_set(entry, "rounds", cb_json_real(region->executions));
    cb_json_set(entry, "cycles", cb_json_real(cb_region_cycles(region) / region->executions));
    cb_json_set(entry, "code_cycles", cb_json_real(region->code / region->executions));
    cb_json_set(entry, "streams", cb_json_number(loop->streams));
    for (int class = 0; class < CB_INSTRUCTION_CLASSES; class ++) {
        if (loop->mix[class] > 0)
            cb_json_set(mix, cb_class_names[class], cb_json_real(loop->mix[class]));
    }
    for (unsigned i = 0; i <= cb_memory_supplier(&time->model); i++)
        cb_json_set(bandwidths, cb_valid_utf8(supplier_name(&time->model, i)),
                    cb_json_real(cb_needed_bandwidth(time, loop, i)));
    cb_json_set(entry, "mix", mix);
    cb_json_set(entry, "needed_gb_per_s", bandwidths);
    cb_json_set(entry, "round", describe_round(loop));
    return entry;
}

json_t *cb_json_hot_loops(const struct cb_report *report)
{
    json_t *loops = json_array();
    for (size_t i = 0; report->time && i < report->time->loops.count; i++)
        cb_json_append(loops, describe_loop(report->time, &report->time->loops.items[i]));
    return loops;
}
