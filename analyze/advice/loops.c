/* SPDX-License-Identifier: MIT */
#include "analyze/advice/loops.h"

#include "analyze/advice/gains.h"
#include "analyze/advice/rules.h"
#include "profile/views/loop_rows.h"

/** What a piece of an object's advice says of one loop. */
struct part {
    const struct cb_row *object;
    const struct cb_advice *advice;
    bool is_summed;
};

typedef CB_VECTOR(struct part) parts;

static int compare_parts(const void *left, const void *right)
{
    const struct part *a = left, *b = right;
    return CB_COMPARE(b->advice->saving, a->advice->saving)
               ?: CB_COMPARE(a->object, b->object) ?: CB_COMPARE(a->advice->kind, b->advice->kind);
}

static struct cb_error *list_parts(const struct cb_loop_advice *advice, parts *ret)
{
    cb_vector_for_each (object, &advice->objects.rows) {
        cb_vector_for_each (piece, &cb_advice_for(&advice->of_objects, object->object)->pieces) {
            cb_vector_for_each (part, &piece->in_loops)
                CB_TRY_ALLOC(cb_vector_push(ret, (struct part){object, .advice = part}));
            /* False sharing and prefetches are not split, and go to the loop that has most. */
            if (!piece->in_loops.count && piece->loop_row)
                CB_TRY_ALLOC(cb_vector_push(ret, (struct part){object, .advice = piece}));
        }
    }
    cb_vector_sort(ret, compare_parts);
    return NULL;
}

static bool are_same_names(const cb_advice_names *a, const cb_advice_names *b)
{
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++)
        same = strcmp(a->items[i], b->items[i]) == 0;
    return same;
}

static bool have_one_fix(const struct cb_advice *a, const struct cb_advice *b)
{
    bool joins_loops = a->reuse.remedy == CB_REMEDY_FUSE || a->reuse.remedy == CB_REMEDY_STRIP_MINE;
    return a->loop_row == b->loop_row && a->kind == b->kind && a->metric == b->metric &&
           a->chain == b->chain && a->reuse.remedy == b->reuse.remedy &&
           a->reuse.carrier.id == b->reuse.carrier.id &&
           (!joins_loops || a->reuse.source.id == b->reuse.source.id) &&
           (a->kind != CB_ADVICE_CONFLICT || a->stride == b->stride) && a->reorder == b->reorder &&
           are_same_names(&a->fields, &b->fields);
}

static struct cb_error *add_part(struct cb_loop_piece *piece, const struct part *part)
{
    struct cb_advice *sum = &piece->sum;
    const struct cb_advice *advice = part->advice;
    sum->explained += advice->explained;
    sum->saving += advice->saving;
    sum->bound |= advice->bound;
    /* Each party to a conflict between objects has the worth and the moves of them all. */
    bool is_repeated = advice->joint_saving && piece->names.count;
    sum->worth += is_repeated ? 0 : advice->worth;
    for (size_t i = 0; !is_repeated && i < advice->moves.count; i++)
        CB_TRY_ALLOC(cb_vector_push(&sum->moves, advice->moves.items[i]));
    cb_vector_for_each (point, &advice->points)
        CB_TRY_ALLOC(cb_vector_push(&sum->points, *point));
    CB_TRY_ALLOC(cb_vector_push(&piece->names, part->object->name));
    return NULL;
}

static struct cb_loop_piece start_piece(const struct part *leading)
{
    struct cb_loop_piece piece = {*leading->advice, .leader = leading->object};
    struct cb_advice *sum = &piece.sum;
    sum->explained = sum->saving = 0;
    sum->worth = 0;
    sum->total = sum->loop_row->values[sum->metric];
    memset(&sum->points, 0, sizeof(sum->points));
    memset(&sum->moves, 0, sizeof(sum->moves));
    return piece;
}

static void piece_deinit(struct cb_loop_piece *piece)
{
    cb_vector_deinit(&piece->sum.points);
    cb_vector_deinit(&piece->sum.moves);
    cb_vector_deinit(&piece->names);
}

static int compare_pieces(const void *left, const void *right)
{
    const struct cb_loop_piece *a = left, *b = right;
    return CB_COMPARE(b->sum.worth, a->sum.worth)
               ?: CB_COMPARE(a->sum.kind, b->sum.kind) ?: CB_COMPARE(a->leader, b->leader);
}

static bool matters(const struct cb_advice *sum)
{
    return sum->kind == CB_ADVICE_FALSE_SHARING ||
           (sum->loop_row->share.value >= CB_ADVISED_SHARE &&
            sum->worth >= CB_ADVISED_SHARE * CB_WORTHWHILE_SAVING);
}

struct cb_error *cb_advise_loops(struct cb_profile *profile, struct cb_time_analysis *time,
                                 const struct cb_ranking *loops, struct cb_loop_advice *ret)
{
    if (loops->view != CB_BY_LOOP || profile->selection)
        return NULL;
    CB_CLEANUP(cb_map_deinit) struct cb_map loop_rows = {0};
    CB_TRY(cb_map_loop_rows(profile, loops, &loop_rows));
    CB_TRY(cb_ranking_init(profile, CB_BY_OBJECT, loops->metric - profile->metrics.items,
                           &ret->objects));
    CB_TRY(cb_advise_in_loops(profile, time, &ret->objects, &loop_rows, &ret->of_objects));
    CB_AUTO_FREE parts all = {0};
    CB_TRY(list_parts(ret, &all));
    cb_vector_for_each (leading, &all) {
        if (leading->is_summed)
            continue;
        CB_CLEANUP(piece_deinit) struct cb_loop_piece piece = start_piece(leading);
        for (struct part *part = leading; part < all.items + all.count; part++) {
            if (!have_one_fix(leading->advice, part->advice))
                continue;
            part->is_summed = true;
            CB_TRY(add_part(&piece, part));
        }
        if (piece.sum.joint_saving <= piece.sum.saving)
            piece.sum.joint_saving = 0;
        if (!matters(&piece.sum))
            continue;
        CB_TRY(cb_find_gain(profile, time, &(struct cb_advice *){&piece.sum}, 1));
        CB_TRY_ALLOC(cb_vector_push(&ret->pieces, piece));
        piece = (struct cb_loop_piece){0};
    }
    cb_vector_sort(&ret->pieces, compare_pieces);
    return NULL;
}

void cb_loop_advice_deinit(struct cb_loop_advice *advice)
{
    cb_vector_for_each (piece, &advice->pieces)
        piece_deinit(piece);
    cb_vector_deinit(&advice->pieces);
    cb_advice_list_deinit(&advice->of_objects);
    cb_ranking_deinit(&advice->objects);
}
