/* SPDX-License-Identifier: MIT */
/* Which fields of a record are hot, and which loops use the whole record. */
#include <math.h>

#include "analyze/advice/evidence.h"
#include "profile/query.h"
#include "profile/views/layouts.h"

/** A field is cold if it is used in less than this part of the visits to a record. */
#define COLD_VISITS 0.25

/** What one point did at one offset. */
struct offset_count {
    struct cb_access_point *point;
    uint64_t offset, misses, accesses;
};

struct offset_counts {
    const struct cb_evidence *evidence;
    CB_VECTOR(struct offset_count) list;
};

static struct cb_error *take_count(struct cb_result *result, void *context)
{
    struct offset_counts *counts = context;
    struct offset_count count = {.point = cb_point_at(counts->evidence, cb_result_number(result))};
    count.offset = cb_result_number(result);
    count.misses = cb_result_number(result);
    count.accesses = cb_result_number(result);
    CB_TRY_ALLOC(!count.point || cb_vector_push(&counts->list, count));
    return NULL;
}

/** A call of a library outside any loop, as of memcpy, counts as a loop of its own. */
static int compare_loops(const void *left, const void *right)
{
    const struct cb_access_point *a = ((const struct offset_count *)left)->point,
                                 *b = ((const struct offset_count *)right)->point;
    if (a->loop_id || b->loop_id)
        return CB_COMPARE(a->loop_id, b->loop_id);
    return CB_COMPARE(a->callee ? a->place.line : 0, b->callee ? b->place.line : 0);
}

/** An access is counted for the field where it starts, but a wide one uses the next ones too. */
static void add_to_fields(struct cb_evidence *evidence, const struct offset_count *count)
{
    uint64_t size = count->point->steps.size;
    uint64_t element_size = evidence->row->is_open_ended ? 0 : evidence->row->type_size;
    cb_vector_for_each (use, &evidence->fields) {
        use->misses += use->field.offset == count->offset ? count->misses : 0;
        if (!cb_access_covers(count->offset, size, use->field.offset, element_size))
            continue;
        use->passes +=
            (double)count->accesses * (size ? CB_MIN(1, cb_ratio(size, use->field.size)) : 1);
        use->accesses = CB_MAX(use->accesses, count->accesses);
    }
}

/**
 * Judges the fields by the given counts alone, and returns whether all are hot. It estimates visits
 * from misses, since accesses would count repeated uses within one visit.
 */
static bool judge_fields(struct cb_evidence *evidence, const struct offset_count *counts,
                         size_t count, enum cb_access_order walk)
{
    cb_vector_for_each (use, &evidence->fields)
        *use = (struct cb_field_use){.field = use->field};
    for (size_t i = 0; i < count; i++) {
        if (!counts[i].point->streams_whole_records)
            add_to_fields(evidence, &counts[i]);
    }
    double visits = 0;
    cb_vector_for_each (use, &evidence->fields)
        visits = CB_MAX(visits, (double)use->misses);
    if (walk == CB_WALK_IN_ORDER)
        visits *= CB_MAX(1, cb_ratio(evidence->levels->line, evidence->row->type_size));
    bool are_all_hot = true;
    cb_vector_for_each (use, &evidence->fields) {
        use->hot =
            use->accesses && fmax(use->passes, (double)use->accesses) >= COLD_VISITS * visits;
        are_all_hot &= use->hot;
    }
    return are_all_hot;
}

static bool is_mostly_in_order(const struct offset_count *counts, size_t count)
{
    uint64_t all = 0, in_order = 0;
    for (size_t i = 0; i < count; i++) {
        all += counts[i].accesses;
        in_order += counts[i].point->walk == CB_WALK_IN_ORDER ? counts[i].accesses : 0;
    }
    return 2 * in_order > all;
}

/** Marks the loops that stream whole records, unless they are the record's main use. */
static void find_copies(struct cb_evidence *evidence, struct offset_count *counts, size_t count)
{
    uint64_t misses = 0, copied = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && !compare_loops(&counts[first], &counts[end]))
            end++;
        bool is_copy = (counts[first].point->loop_id || counts[first].point->callee) &&
                       is_mostly_in_order(&counts[first], end - first) &&
                       judge_fields(evidence, &counts[first], end - first, CB_WALK_IN_ORDER);
        for (size_t i = first; i < end; i++) {
            counts[i].point->streams_whole_records = is_copy;
            misses += counts[i].misses;
            copied += is_copy ? counts[i].misses : 0;
        }
    }
    for (size_t i = 0; i < count && 2 * copied >= misses; i++)
        counts[i].point->streams_whole_records = false;
}

struct cb_error *cb_find_hot_fields(struct cb_evidence *evidence)
{
    if (!evidence->fields.count)
        return NULL;
    const int64_t parameters[] = {evidence->row->object, (int64_t)evidence->levels->metric,
                                  cb_find_unit(evidence->profile, CB_UNIT_ACCESSES)};
    struct offset_counts counts = {.evidence = evidence};
    struct cb_error *error = cb_query(
        evidence->profile,
        "SELECT location, offset, sum(iif(metric = ?2, value, 0)), sum(iif(metric = ?2, 0, value))"
        " FROM count WHERE metric IN (?2, ?3) AND object = ?1 AND offset >= 0 GROUP BY 1, 2",
        parameters, CB_ARRAY_SIZE(parameters), take_count, &counts);
    cb_vector_sort(&counts.list, compare_loops);
    find_copies(evidence, counts.list.items, counts.list.count);
    judge_fields(evidence, counts.list.items, counts.list.count, evidence->walk);
    cb_vector_deinit(&counts.list);
    return error;
}

bool cb_has_hot_field(const struct cb_evidence *evidence)
{
    bool has = false;
    cb_vector_for_each (use, &evidence->fields)
        has |= use->hot;
    return has;
}
