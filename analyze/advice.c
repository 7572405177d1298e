/* SPDX-License-Identifier: MIT */
#include "analyze/advice.h"

#define PAGE_BYTES 4096
/** A first read and a first write may each fault, so it takes more to show that pages were lost. */
#define REPEATED_FAULTS 4
#define NOTABLE_SHARE 0.02

const char *const cb_advice_kind_names[CB_ADVICE_KINDS] = {
    "false_sharing",   "conflict",  "stride",    "line_use",
    "pointer_chasing", "irregular", "streaming", "reallocation"};

struct cb_error *cb_advise(struct cb_profile *profile, const struct cb_ranking *ranking,
                           cb_diagnoses *ret)
{
    if (ranking->view != CB_BY_OBJECT)
        return NULL;
    bool faults = !profile->filter && strcmp(ranking->metric->unit, CB_UNIT_FAULTS) == 0;
    cb_vector_for_each (row, &ranking->rows) {
        CB_TRY_ALLOC(cb_vector_push(ret, (struct cb_diagnosis){0}));
        struct cb_diagnosis *diagnosis = &ret->items[ret->count - 1];
        uint64_t pages = row->bytes / PAGE_BYTES + 1, value = row->amount.value;
        if (!faults || row->share.value < NOTABLE_SHARE || value < REPEATED_FAULTS * pages ||
            row->allocated < REPEATED_FAULTS * row->bytes || row->blocks < REPEATED_FAULTS)
            continue;
        struct cb_advice piece = {CB_ADVICE_REALLOCATION,     .unit = CB_UNIT_FAULTS,
                                  .explained = value - pages, .total = value,
                                  .saving = value - pages,    .pages = pages};
        CB_TRY_ALLOC(cb_vector_push(&diagnosis->pieces, piece));
        diagnosis->pattern = "reallocated";
    }
    return NULL;
}

void cb_diagnoses_deinit(cb_diagnoses *diagnoses)
{
    cb_vector_for_each (diagnosis, diagnoses)
        cb_vector_deinit(&diagnosis->pieces);
    cb_vector_deinit(diagnoses);
}
