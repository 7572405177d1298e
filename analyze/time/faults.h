/* SPDX-License-Identifier: MIT */
/** @file Estimates the page faults of objects. */
#ifndef CB_ANALYZE_TIME_FAULTS_H
#define CB_ANALYZE_TIME_FAULTS_H

#include "analyze/time/model.h"

#define CB_ALL_OBJECTS (-1)

struct cb_page_faults {
    /** In small pages: those that fault one by one, and those that are part of huge ones. */
    double small, huge;
    bool has_huge_pages;
};

/** Where only a part of the run counts, the faults are taken to be over before that. */
struct cb_error *cb_count_faults(const struct cb_time_model *model, int64_t object,
                                 struct cb_page_faults *ret);
/** For each small page. */
double cb_fault_cycles(const struct cb_machine *machine, bool is_part_of_huge_page);

#endif
