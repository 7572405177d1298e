/* SPDX-License-Identifier: MIT */
/* Advice in the text and JSON reports. */
#include "tools/report_advice.h"

#include "tools/advice_words.h"
#include "tools/json.h"

void cb_add_json_advice(const struct cb_report *report, const struct cb_row *row, json_t *entry)
{
    const struct cb_diagnosis *diagnosis = cb_diagnosis_of(report, row);
    json_t *pieces = json_array();
    cb_vector_for_each (piece, &diagnosis->pieces) {
        struct cb_advice_words words = cb_word_advice(row, piece);
        json_t *item = cb_json_append(pieces, json_object());
        cb_json_set(item, "kind", cb_json_text(cb_advice_kind_names[piece->kind]));
        cb_json_set(item, "level", cb_json_text(piece->level));
        cb_json_set(item, "evidence", cb_json_text(words.evidence));
        cb_json_set(item, "suggestion", cb_json_text(words.suggestion));
        cb_json_set(item, "saving", cb_json_number_or_null(piece->saving));
        cb_json_set(item, "saving_unit", cb_json_text(piece->unit));
        cb_json_set(item, "saving_text", cb_json_text(words.saving));
        cb_json_set(item, "check", cb_json_text(words.check));
    }
    cb_json_set(entry, "pattern", cb_json_text(diagnosis->pattern));
    cb_json_set(entry, "advice", pieces);
}
