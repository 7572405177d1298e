/* SPDX-License-Identifier: MIT */
#include "report/advice/advice.h"

#include "analyze/advice/code.h"
#include "base/text.h"
#include "report/advice/remedy_words.h"
#include "report/advice/time_words.h"
#include "report/output/json.h"
#include "report/ranking/streams.h"

#define SUMMARY_PIECES 2

struct cb_error *cb_add_advice(struct cb_report *report)
{
    struct cb_profile *profile = report->profile;
    enum cb_view view = report->ranking->view;
    CB_TRY(cb_time_analysis_create(profile->all_objects ?: profile, &report->time));
    CB_TRY(cb_advise(profile, report->time, report->ranking, &report->advice));
    CB_TRY(cb_advise_loops(profile, report->time, report->ranking, &report->loop_advice));
    bool is_of_all = !profile->selection && (view == CB_BY_OBJECT || view == CB_BY_LOOP);
    return report->time && is_of_all ? cb_advise_code(report->time, &report->code_advice) : NULL;
}

static void add_names(json_t *item, const char *key, const cb_advice_names *names)
{
    json_t *array = json_array();
    cb_vector_for_each (name, names)
        cb_json_append(array, cb_json_text(*name));
    cb_json_set(item, key, array);
}

static json_t *real_or_null(double value)
{
    return value > 0 ? cb_json_real(value) : json_null();
}

static json_t *describe_cause(const struct cb_reuse_cause *cause)
{
    json_t *item = json_object();
    cb_json_set(item, "remedy", cb_json_text(cb_remedy_names[cause->remedy]));
    cb_json_set(item, "source", cb_json_text(cb_word_scope_place(&cause->source)));
    cb_json_set(item, "destination", cb_json_text(cb_word_scope_place(&cause->destination)));
    cb_json_set(item, "carrier", cb_json_text(cb_word_scope_place(&cause->carrier)));
    cb_json_set(item, "distance", cb_json_number_or_null(cause->distance));
    cb_json_set(item, "footprint", cb_json_number_or_null(cause->footprint));
    cb_json_set(item, "blocked", cb_json_text(cb_word_scope_place(&cause->blocked)));
    cb_json_set(item, "block", cb_json_number_or_null(cause->block));
    cb_json_set(item, "blocks", cb_json_number_or_null(cause->blocks));
    cb_json_set(item, "fragmentation", real_or_null(cause->fragmentation));
    return item;
}

static json_t *describe_gain(const struct cb_gain *gain, const char *text)
{
    static const char *const kinds[] = {[CB_GAIN_ESTIMATE] = "about",
                                        [CB_GAIN_AT_MOST] = "at most",
                                        [CB_GAIN_AT_LEAST] = "at least",
                                        [CB_GAIN_ROUGH] = "roughly"};
    if (!gain->kind)
        return json_null();
    json_t *item = json_object();
    cb_json_set(item, "kind", cb_json_text(kinds[gain->kind]));
    cb_json_set(item, "share", cb_json_real(gain->share));
    cb_json_set(item, "seconds", cb_json_real(gain->seconds));
    cb_json_set(item, "objects", cb_json_number(gain->objects));
    cb_json_set(item, "text", cb_json_text(text));
    return item;
}

static json_t *describe_piece(const struct cb_advice *piece, struct cb_advice_words words)
{
    json_t *item = json_object();
    cb_json_set(item, "kind", cb_json_text(cb_advice_kind_names[piece->kind]));
    cb_json_set(item, "level", cb_json_text(piece->level));
    cb_json_set(item, "evidence", cb_json_text(words.evidence));
    cb_json_set(item, "suggestion", cb_json_text(words.suggestion));
    cb_json_set(item, "saving", cb_json_number(piece->saving));
    cb_json_set(item, "saving_unit", cb_json_text(cb_unit_names[piece->unit]));
    cb_json_set(item, "saving_is_bound", json_boolean(piece->bound));
    cb_json_set(item, "saving_text", cb_json_text(words.saving));
    cb_json_set(item, "gain", describe_gain(&piece->gain, words.gain));
    cb_json_set(item, "joint_saving", cb_json_number_or_null(piece->joint_saving));
    cb_json_set(item, "check", cb_json_text(words.check));
    cb_json_set(item, "explained", cb_json_number(piece->explained));
    cb_json_set(item, "site", cb_json_text(cb_word_place(&piece->place)));
    cb_json_set(item, "loop", cb_json_text(cb_word_place(&piece->loop)));
    if (piece->callee)
        cb_json_set(item, "callee", cb_json_text(piece->callee));
    add_names(item, "objects", &piece->objects);
    add_names(item, "fields", &piece->fields);
    add_names(item, "cold_fields", &piece->cold_fields);
    add_names(item, "threads", &piece->threads);
    cb_json_set(item, "all_fields_used", json_boolean(piece->all_fields));
    cb_json_set(item, "padding", cb_json_number_or_null(piece->padding));
    cb_json_set(item, "stride", piece->stride ? json_integer(piece->stride) : json_null());
    cb_json_set(item, "line_use", real_or_null(piece->line_use));
    cb_json_set(item, "passes", real_or_null(piece->passes));
    if (piece->kind == CB_ADVICE_CHASING) {
        cb_json_set(item, "chain", cb_json_text(cb_chain_names[piece->chain]));
        cb_json_set(item, "rounds", real_or_null(piece->rounds));
    }
    if (piece->kind == CB_ADVICE_PREFETCH)
        cb_json_set(item, "distance", cb_json_number(piece->distance));
    if (piece->kind == CB_ADVICE_NEVER_READ)
        cb_json_set(item, "saw_all_hits", json_boolean(piece->saw_all_hits));
    json_t *points = json_array();
    cb_vector_for_each (point, &piece->points) {
        json_t *entry = cb_json_append(points, json_object());
        cb_json_set(entry, "location", cb_json_number(point->location));
        cb_json_set(entry, "object", cb_json_number(point->object));
        cb_json_set(entry, "removed", cb_json_real(point->removed));
    }
    cb_json_set(item, "points", points);
    if (piece->streams)
        cb_json_set(item, "streams", cb_json_streams(piece->streams));
    if (piece->reuse.remedy)
        cb_json_set(item, "reuse", describe_cause(&piece->reuse));
    return item;
}

void cb_add_json_advice(const struct cb_report *report, const struct cb_row *row, json_t *entry)
{
    const struct cb_object_advice *advice = cb_advice_of(report, row);
    json_t *pieces = json_array();
    cb_vector_for_each (piece, &advice->pieces)
        cb_json_append(pieces, describe_piece(piece, cb_word_advice(report->profile, row, piece)));
    cb_json_set(entry, "pattern", cb_json_text(advice->pattern));
    cb_json_set(entry, "advice", pieces);
}

void cb_add_json_loop_advice(const struct cb_report *report, const struct cb_row *row,
                             json_t *entry)
{
    json_t *pieces = json_array();
    cb_vector_for_each (piece, &report->loop_advice.pieces) {
        if (piece->sum.loop_row != row)
            continue;
        json_t *item = describe_piece(&piece->sum, cb_word_loop_advice(report->profile, piece));
        add_names(item, "summed_over", &piece->names);
        cb_json_append(pieces, item);
    }
    cb_json_set(entry, "advice", pieces);
}

json_t *cb_json_code_advice(const struct cb_report *report)
{
    json_t *pieces = json_array();
    cb_vector_for_each (piece, &report->code_advice)
        cb_json_append(pieces, describe_piece(piece, cb_word_advice(report->profile, NULL, piece)));
    return pieces;
}

bool cb_has_advice(const struct cb_report *report, const struct cb_row *row)
{
    bool has = cb_advice_of(report, row)->pieces.count;
    cb_vector_for_each (piece, &report->loop_advice.pieces)
        has |= piece->sum.loop_row == row;
    return has;
}

static bool same_fix(const struct cb_advice_words *a, const struct cb_advice_words *b)
{
    return strcmp(a->suggestion, b->suggestion) == 0 && strcmp(a->check ?: "", b->check ?: "") == 0;
}

/** A reference to the first row above @p row that has the same fix, or null. */
static const char *find_same_fix(const struct cb_report *report, const struct cb_row *row,
                                 const struct cb_advice_words *words)
{
    static const char *const ordinals[] = {"first", "second", "third", "fourth"};
    const struct cb_row *rows = report->ranking->rows.items;
    for (const struct cb_row *other = rows; other < row; other++) {
        const struct cb_object_advice *advice = cb_advice_of(report, other);
        for (size_t i = 0; i < CB_MIN(advice->pieces.count, CB_ARRAY_SIZE(ordinals)); i++) {
            struct cb_advice_words others =
                cb_word_advice(report->profile, other, &advice->pieces.items[i]);
            if (same_fix(words, &others))
                return advice->pieces.count == 1
                           ? cb_format("As for %td.", other - rows + 1)
                           : cb_format("As the %s advice for %td.", ordinals[i], other - rows + 1);
        }
    }
    return NULL;
}

static void print_piece(const struct cb_advice_words *words, const char *same_as,
                        const struct cb_terminal *terminal)
{
    /* The objects of one conflict share their evidence. */
    if (!same_as || !words->check)
        cb_print_labelled(terminal, "   why  ", words->evidence);
    cb_print_labelled(terminal, "   try  ",
                      cb_format("%s%s%s", same_as ?: words->suggestion, words->saving ? " " : "",
                                words->saving ?: ""));
    if (words->gain)
        cb_print_labelled(terminal, "   gain ", words->gain);
    /* On one line, so that it can be copied. */
    if (words->check && !same_as)
        fprintf(terminal->out, "        To check before editing:\n        %s\n",
                cb_printable(words->check));
}

void cb_print_advice(const struct cb_report *report, const struct cb_row *row,
                     const struct cb_terminal *terminal)
{
    cb_vector_for_each (piece, &cb_advice_of(report, row)->pieces) {
        struct cb_advice_words words = cb_word_advice(report->profile, row, piece);
        print_piece(&words, find_same_fix(report, row, &words), terminal);
    }
    cb_vector_for_each (piece, &report->loop_advice.pieces) {
        if (piece->sum.loop_row != row)
            continue;
        struct cb_advice_words words = cb_word_loop_advice(report->profile, piece);
        print_piece(&words, NULL, terminal);
    }
}

static const char *name_row(const struct cb_report *report, const struct cb_row *row)
{
    return cb_format("%td  %s", row - report->ranking->rows.items + 1, cb_short_name(row));
}

static void print_heading(const char *heading, const struct cb_terminal *terminal)
{
    fputc('\n', terminal->out);
    cb_print_line(terminal, CB_BOLD, heading);
}

static bool is_about(const struct cb_row *row, const struct cb_hot_loop *loop)
{
    const struct cb_source_place *a = &row->place, *b = &loop->place;
    return row->depth && a->line == b->line && (a->line || row->address == loop->address) &&
           strcmp(a->file ?: "", b->file ?: "") == 0 &&
           strcmp(a->function ?: "", b->function ?: "") == 0;
}

struct candidate {
    const char *heading;
    const struct cb_advice *piece;
    struct cb_advice_words words;
    size_t order;
};

typedef CB_VECTOR(struct candidate) candidate_list;

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return CB_COMPARE(b->piece->worth, a->piece->worth) ?: CB_COMPARE(a->order, b->order);
}

static void add_candidate(candidate_list *candidates, const char *heading,
                          const struct cb_advice *piece, struct cb_advice_words words)
{
    cb_vector_for_each (earlier, candidates) {
        if (same_fix(&earlier->words, &words))
            return;
    }
    cb_text_push(candidates, (struct candidate){heading, piece, words, candidates->count});
}

/** With a null @p loop, those of all loops, each with its heading. */
static void add_code_candidates(const struct cb_report *report, const struct cb_hot_loop *loop,
                                candidate_list *candidates)
{
    cb_vector_for_each (piece, &report->code_advice) {
        if (!loop || piece->hot_loop == loop)
            cb_text_push(candidates,
                         (struct candidate){loop ? NULL : cb_name_hot_loop(piece->hot_loop), piece,
                                            cb_word_advice(report->profile, NULL, piece),
                                            candidates->count});
    }
}

static void print_candidates(candidate_list *candidates, size_t most,
                             const struct cb_terminal *terminal)
{
    cb_vector_sort(candidates, compare_candidates);
    for (size_t i = 0; i < candidates->count && i < most; i++) {
        const struct candidate *candidate = &candidates->items[i];
        if (candidate->heading &&
            (!i || strcmp(candidate->heading, candidate[-1].heading ?: "") != 0))
            print_heading(candidate->heading, terminal);
        print_piece(&candidate->words, NULL, terminal);
    }
}

void cb_print_hot_loop_advice(const struct cb_report *report, const struct cb_hot_loop *loop,
                              const struct cb_terminal *terminal)
{
    CB_AUTO_FREE candidate_list candidates = {0};
    cb_vector_for_each (piece, &report->loop_advice.pieces) {
        if (is_about(piece->sum.loop_row, loop))
            add_candidate(&candidates, NULL, &piece->sum,
                          cb_word_loop_advice(report->profile, piece));
    }
    add_code_candidates(report, loop, &candidates);
    print_candidates(&candidates, SIZE_MAX, terminal);
}

static void print_best(const struct cb_report *report, const struct cb_terminal *terminal)
{
    CB_AUTO_FREE candidate_list candidates = {0};
    cb_vector_for_each (row, &report->ranking->rows) {
        cb_vector_for_each (piece, &cb_advice_of(report, row)->pieces)
            add_candidate(&candidates, name_row(report, row), piece,
                          cb_word_advice(report->profile, row, piece));
    }
    add_code_candidates(report, NULL, &candidates);
    print_candidates(&candidates, SUMMARY_PIECES, terminal);
}

void cb_print_other_advice(const struct cb_report *report, size_t first,
                           const struct cb_terminal *terminal)
{
    if (!report->detailed) {
        print_best(report, terminal);
        return;
    }
    for (size_t rank = first; rank < report->ranking->rows.count; rank++) {
        const struct cb_row *row = &report->ranking->rows.items[rank];
        const struct cb_object_advice *advice = cb_advice_of(report, row);
        bool is_shared = false;
        cb_vector_for_each (piece, &advice->pieces)
            is_shared |= piece->kind == CB_ADVICE_FALSE_SHARING;
        if (is_shared) {
            print_heading(name_row(report, row), terminal);
            cb_print_advice(report, row, terminal);
        }
    }
    CB_AUTO_FREE candidate_list candidates = {0};
    add_code_candidates(report, NULL, &candidates);
    print_candidates(&candidates, report->detailed, terminal);
}

static const char *find_hint(const struct cb_report *report)
{
    const struct cb_profile *profile = report->profile;
    if (report->ranking->view == CB_BY_OBJECT && report->profile->selection &&
        !report->profile->all_objects)
        return "Advice is about whole objects, so this filter leaves it out.";
    if (report->ranking->view == CB_BY_LOOP && report->profile->selection)
        return "Advice is about whole loops, so this filter leaves it out.";
    /* A filtered trace cannot be replayed with --detail. */
    if (!(report->advice.count || report->loop_advice.of_objects.count) ||
        *profile->run.trace_filter)
        return NULL;
    if (cb_has_bursts(profile))
        return NULL;
    if (!cb_is_simulated(profile))
        return "For advice on strides, conflicts, layout and sharing: cacheblame sim --detail";
    cb_vector_for_each (metric, &profile->metrics) {
        if (metric->unit == CB_UNIT_CONFLICT)
            return NULL;
    }
    return "To find conflicts and measure line use too: cacheblame sim --detail";
}

void cb_print_advice_hint(const struct cb_report *report, const struct cb_terminal *terminal)
{
    const char *hint = find_hint(report);
    if (hint) {
        fputc('\n', terminal->out);
        cb_print_paragraph(terminal, CB_DIM, hint);
    }
}
