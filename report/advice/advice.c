/* SPDX-License-Identifier: MIT */
#include "report/advice/advice.h"

#include "analyze/advice/code.h"
#include "base/text.h"
#include "report/advice/remedy_words.h"
#include "report/output/json.h"
#include "report/ranking/streams.h"

struct cb_error *cb_add_advice(struct cb_report *report)
{
    struct cb_profile *profile = report->profile;
    enum cb_view view = report->ranking->view;
    if (!report->time) {
        CB_TRY(cb_time_analysis_create(profile->all_objects ?: profile, &report->own_time));
        report->time = report->own_time;
    }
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
