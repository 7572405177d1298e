/* SPDX-License-Identifier: MIT */
#include "analyze/advice/gains.h"

#include "analyze/time/suppose.h"
#include "profile/levels.h"
#include "profile/query.h"

/** One access point, before a fix. */
struct point_misses {
    const struct cb_time_model *model;
    int64_t instruction;
    struct cb_miss_sums sums;
};

static struct cb_error *take_misses(struct cb_result *result, void *context)
{
    struct point_misses *point = context;
    point->instruction = cb_result_number(result);
    int64_t metric = cb_result_number(result);
    cb_add_misses(point->model, metric, cb_result_real(result), &point->sums);
    return NULL;
}

static bool puts_list_in_order(const struct cb_advice *piece)
{
    return piece->kind == CB_ADVICE_CHASING && piece->chain == CB_CHAIN_LIST;
}

/** A fix for one level also changes the misses of the others, in a way that its kind decides. */
static void remove_misses(const struct cb_time_model *model, const struct cb_advice *piece,
                          double removed, struct cb_miss_sums *sums)
{
    const struct cb_shape *shape =
        cb_shape_of_metric(&model->geometry, &model->profile->metrics.items[piece->metric]);
    size_t level = shape ? shape - model->geometry.units : 0, levels = model->geometry.level_count;
    double first = sums->misses[0];
    if (piece->kind == CB_ADVICE_FALSE_SHARING) {
        double moves = CB_MIN(removed * first, sums->sharing);
        sums->sharing -= moves;
        for (size_t i = 0; i + 1 < levels; i++)
            sums->misses[i] -= CB_MIN(moves, sums->misses[i]);
        return;
    }
    /* Nodes in order are still fetched, but their lines are full. */
    if (puts_list_in_order(piece))
        removed = piece->line_use > 0 ? 1 - CB_MIN(piece->line_use, 1) : 0;
    bool shrinks_data = piece->kind == CB_ADVICE_LINE_USE || piece->kind == CB_ADVICE_NEVER_READ ||
                        puts_list_in_order(piece);
    bool keeps_order = piece->kind == CB_ADVICE_STREAMING || piece->kind == CB_ADVICE_LATE_REUSE ||
                       piece->kind == CB_ADVICE_FIRST_USE;
    for (size_t i = 0; i < levels; i++) {
        if (i == level || (i < level ? !keeps_order : shrinks_data))
            sums->misses[i] *= 1 - removed;
        if (i)
            sums->misses[i] = CB_MIN(sums->misses[i], sums->misses[i - 1]);
    }
    sums->walks *= first > 0 ? sums->misses[0] / first : 1;
    sums->tlb_misses *= first > 0 ? sums->misses[0] / first : 1;
}

static struct cb_error *add_change(const struct cb_time_model *model, const struct cb_advice *piece,
                                   const struct cb_advised_point *advised,
                                   cb_accessor_changes *changes)
{
    struct point_misses point = {model, .instruction = -1};
    const int64_t parameters[] = {model->machine->huge_page_size, advised->object,
                                  advised->location};
    CB_TRY(cb_query(model->profile,
                    "SELECT " CB_SQL_INSTRUCTION ", metric, total(value) FROM count c"
                    " JOIN location l ON l.id = location JOIN object o ON o.id = object"
                    " WHERE metric IN " CB_SQL_PRICED_METRICS " AND object = ?2 AND location = ?3"
                    " AND" CB_SQL_WITHOUT_HUGE_WALKS " GROUP BY 2",
                    parameters, CB_ARRAY_SIZE(parameters), take_misses, &point));
    struct cb_accessor_change change = {.accessor =
                                            cb_map_get(&model->accessors, point.instruction, 0)};
    double before[CB_SUPPLIERS];
    cb_find_suppliers(model, &point.sums, before);
    if (piece->kind == CB_ADVICE_HUGE_PAGES)
        point.sums.walks = point.sums.tlb_misses = 0;
    else if (piece->kind == CB_ADVICE_PREFETCH)
        change.fetching = CB_PREFETCHED;
    else
        remove_misses(model, piece, advised->removed, &point.sums);
    if (piece->kind == CB_ADVICE_STRIDE || puts_list_in_order(piece))
        change.fetching = CB_FETCHED_IN_ORDER;
    cb_find_suppliers(model, &point.sums, change.served);
    for (unsigned i = 0; i < CB_SUPPLIERS; i++)
        change.served[i] -= before[i];
    CB_TRY_ALLOC(!change.accessor || cb_vector_push(changes, change));
    return NULL;
}

static enum cb_gain_kind kind_of_modelled(const struct cb_advice *piece)
{
    if (piece->kind == CB_ADVICE_FALSE_SHARING)
        return CB_GAIN_AT_LEAST;
    bool is_bound = piece->kind == CB_ADVICE_FIRST_USE ||
                    (piece->bound && piece->kind != CB_ADVICE_STRIDE && !puts_list_in_order(piece));
    return is_bound ? CB_GAIN_AT_MOST : CB_GAIN_ESTIMATE;
}

void cb_set_gain(const struct cb_time_analysis *time, enum cb_gain_kind kind, double cycles,
                 struct cb_advice *piece)
{
    cycles = CB_MAX(cycles, 0);
    piece->gain = (struct cb_gain){kind, cb_seconds_of(time, cycles), cycles / time->cycles, 1,
                                   !cb_run_counts_all(&time->model.profile->run)};
    piece->worth = piece->gain.share;
}

static struct cb_error *model_gain(struct cb_time_analysis *time, struct cb_advice *const *pieces,
                                   size_t count)
{
    CB_AUTO_FREE cb_accessor_changes changes = {0};
    for (size_t i = 0; i < count; i++) {
        cb_vector_for_each (point, &pieces[i]->points)
            CB_TRY(add_change(&time->model, pieces[i], point, &changes));
    }
    double cycles;
    CB_TRY(cb_suppose_misses(time, &changes, &cycles));
    for (size_t i = 0; i < count; i++)
        cb_set_gain(time, kind_of_modelled(pieces[i]), cycles, pieces[i]);
    return NULL;
}

/** Supposes that an instruction's time falls as far as its misses do. */
static struct cb_error *guess_by_timer(struct cb_profile *profile, struct cb_advice *const *pieces,
                                       size_t count)
{
    double nanoseconds = 0;
    for (size_t i = 0; i < count; i++) {
        cb_vector_for_each (point, &pieces[i]->points) {
            int64_t sampled = 0;
            CB_TRY(cb_query_number(
                profile,
                "SELECT sum(value) FROM count WHERE metric = 0 AND object = ?1 AND location = ?2",
                (const int64_t[]){point->object, point->location}, 2, &sampled));
            nanoseconds += (double)sampled * point->removed;
        }
    }
    /* The kernel's time is known only for the whole run. */
    uint64_t whole = (profile->run.marked ? cb_profile_user_time : cb_profile_cpu_time)(profile);
    double share = CB_MIN(nanoseconds / (double)whole, 1);
    for (size_t i = 0; i < count; i++) {
        pieces[i]->gain = (struct cb_gain){CB_GAIN_ROUGH, nanoseconds / 1e9, .share = share,
                                           .is_of_part = profile->run.marked};
        pieces[i]->worth = share;
    }
    return NULL;
}

struct cb_error *cb_find_gain(struct cb_profile *profile, struct cb_time_analysis *time,
                              struct cb_advice *const *pieces, size_t count)
{
    /* Bursts see one thread at a time, and so few of the misses that sharing causes. */
    bool is_timed = cb_profile_cpu_time(profile) && (*pieces)->kind != CB_ADVICE_FALSE_SHARING;
    if (!time && !is_timed)
        return NULL;
    CB_TRY(time ? model_gain(time, pieces, count) : guess_by_timer(profile, pieces, count));
    for (size_t i = 0; i < count; i++)
        pieces[i]->gain.objects = count;
    return NULL;
}

static bool are_same_place(const struct cb_source_place *a, const struct cb_source_place *b)
{
    return a->line && a->line == b->line && strcmp(a->file ?: "", b->file ?: "") == 0;
}

static bool change_one_loop(const struct cb_advice *a, const struct cb_advice *b)
{
    bool is_of_loop = a->kind == CB_ADVICE_STRIDE || a->kind == CB_ADVICE_STREAMING ||
                      a->kind == CB_ADVICE_LATE_REUSE || (a->joint_saving && b->joint_saving);
    return is_of_loop && a->kind == b->kind && a->reuse.remedy == b->reuse.remedy &&
           a->reuse.carrier.id == b->reuse.carrier.id && are_same_place(&a->loop, &b->loop);
}

struct cb_error *cb_find_gains(struct cb_profile *profile, struct cb_time_analysis *time,
                               cb_advice_list *list)
{
    CB_AUTO_VECTOR(struct cb_advice *) all = {0};
    cb_vector_for_each (object, list) {
        cb_vector_for_each (piece, &object->pieces)
            CB_TRY_ALLOC(piece->gain.kind || cb_vector_push(&all, piece));
    }
    for (size_t first = 0, end = 0; first < all.count; first = end) {
        for (size_t i = ++end; i < all.count; i++) {
            struct cb_advice *piece = all.items[i];
            if (!change_one_loop(all.items[first], piece))
                continue;
            all.items[i] = all.items[end];
            all.items[end++] = piece;
        }
        CB_TRY(cb_find_gain(profile, time, all.items + first, end - first));
    }
    return NULL;
}
