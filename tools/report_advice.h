/* SPDX-License-Identifier: MIT */
/** @file Advice in the text and JSON reports. */
#ifndef CB_TOOLS_REPORT_ADVICE_H
#define CB_TOOLS_REPORT_ADVICE_H

#include <jansson.h>

#include "tools/report.h"

/** Empty unless the ranking is by object. */
static inline const struct cb_diagnosis *cb_diagnosis_of(const struct cb_report *report,
                                                         const struct cb_row *row)
{
    static const struct cb_diagnosis none;
    size_t index = row - report->ranking->rows.items;
    return index < report->diagnoses.count ? &report->diagnoses.items[index] : &none;
}

/**
 * Adds `pattern` and `advice`. Each piece has `kind`, `level`, `evidence`, `suggestion`, `saving`,
 * `saving_unit`, `saving_text` and `check`; docs/advice.md has the rest.
 */
void cb_add_json_advice(const struct cb_report *report, const struct cb_row *row, json_t *entry);

#endif
