/* SPDX-License-Identifier: MIT */
/* Data that is written, and that no instruction was seen to read. */
#include "analyze/advice/rules.h"

/** A read may lie in any part of a run that was not counted, or that a trace left out. */
static bool has_whole_run(const struct cb_profile *profile)
{
    const struct cb_run_description *run = &profile->run;
    return cb_is_simulated(profile) && !cb_is_predicted(profile) && !cb_is_lossy(profile) &&
           run->state == CB_STATE_COMPLETE && !run->partial && !run->signal &&
           run->exit_status.is_known && !run->marked && !*run->within && !run->skip &&
           !run->skips_to_start && !run->limit && !*run->trace_filter && !*run->trace_part;
}

/** It reads the header beside a block, which counts for the block. Only realloc reads the data. */
static bool is_allocator_at_work(const struct cb_access_point *point)
{
    return cb_is_in_allocator(point) && !strstr(point->callee ?: point->place.function, "realloc");
}

bool cb_is_unread(const struct cb_evidence *evidence)
{
    const struct cb_row *row = evidence->row;
    /* A mapping may be of a file, or shared. One type of a pool may be read as another. */
    bool is_unread = (row->kind == CB_KIND_HEAP || row->kind == CB_KIND_GLOBAL) &&
                     !row->name[cb_pool_name_length(row->name)] && has_whole_run(evidence->profile);
    /* The points are those that missed, those of the glimpses, and with detail all that hit. */
    cb_vector_for_each (point, &evidence->points)
        is_unread &= point->only_writes || is_allocator_at_work(point);
    return is_unread;
}

static struct cb_effect assess(const struct cb_evidence *evidence,
                               const struct cb_access_point *point,
                               const struct cb_advice_level *level)
{
    uint64_t misses = evidence->is_unread && point->only_writes ? point->values[level->metric] : 0;
    return (struct cb_effect){misses, misses};
}

static struct cb_error *complete(const struct cb_evidence *evidence,
                                 const struct cb_advice_draft *draft)
{
    draft->advice->saw_all_hits = cb_point_counts(evidence, draft->point, draft->level).has_detail;
    return NULL;
}

const struct cb_rule cb_never_read_rule = {assess, complete, "only written"};
