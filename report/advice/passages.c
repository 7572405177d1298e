/* SPDX-License-Identifier: MIT */
/* Which advice a report shows, as passages of its description. */
#include "base/text.h"
#include "report/advice/advice.h"
#include "report/advice/time_words.h"

#define SUMMARY_PIECES 2
#define LABEL_WIDTH 5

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

/** "false sharing in L1" */
static const char *name_piece(const struct cb_advice *piece)
{
    char *name = (char *)cb_format("%s", cb_advice_kind_names[piece->kind]);
    for (char *next = name; (next = strchr(next, '_'));)
        *next = ' ';
    return piece->level ? cb_format("%s in %s", name, piece->level) : name;
}

static const char *with_saving(const char *suggestion, const struct cb_advice_words *words)
{
    return suggestion && words->saving ? cb_format("%s %s", suggestion, words->saving) : suggestion;
}

/** @p same_as is null, or refers to a piece above that has the same fix. */
static struct cb_statement passage_for(const struct cb_advice *piece,
                                       const struct cb_advice_words *words, const char *same_as)
{
    /* The objects of one conflict share their evidence and their check. */
    const char *omitted = same_as && words->check ? "" : NULL;
    return (struct cb_statement){
        CB_STATEMENT_PASSAGE,
        CB_TOPIC_ADVICE,
        .remarks = {{"why", .text = words->evidence, .shortened = omitted},
                    {"try", .text = with_saving(words->suggestion, words),
                     .shortened = with_saving(same_as, words)},
                    {"gain", .text = words->gain},
                    {"To check before editing", words->check, omitted, .is_command = true}},
        .label_width = LABEL_WIDTH,
        .name = name_piece(piece),
        .fix = cb_format("%s %s", words->suggestion, words->check ?: "")};
}

static void add_row_passage(const struct cb_row *row, struct cb_statement passage,
                            struct cb_report_description *description)
{
    passage.subject = row;
    passage.about = cb_short_name(row);
    cb_add_statement(description, passage);
}

void cb_describe_advice(const struct cb_report *report, const struct cb_row *row,
                        struct cb_report_description *description)
{
    cb_vector_for_each (piece, &cb_advice_of(report, row)->pieces) {
        struct cb_advice_words words = cb_word_advice(report->profile, row, piece);
        add_row_passage(row, passage_for(piece, &words, find_same_fix(report, row, &words)),
                        description);
    }
    cb_vector_for_each (piece, &report->loop_advice.pieces) {
        if (piece->sum.loop_row != row)
            continue;
        struct cb_advice_words words = cb_word_loop_advice(report->profile, piece);
        add_row_passage(row, passage_for(&piece->sum, &words, NULL), description);
    }
}

static const char *name_row(const struct cb_report *report, const struct cb_row *row)
{
    return cb_format("%td  %s", row - report->ranking->rows.items + 1, cb_short_name(row));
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

static void describe_candidates(candidate_list *candidates, size_t most, enum cb_topic topic,
                                struct cb_report_description *description)
{
    cb_vector_sort(candidates, compare_candidates);
    for (size_t i = 0; i < candidates->count && i < most; i++) {
        const struct candidate *candidate = &candidates->items[i];
        struct cb_statement passage = passage_for(candidate->piece, &candidate->words, NULL);
        passage.topic = topic;
        passage.about = candidate->heading;
        if (candidate->heading &&
            (!i || strcmp(candidate->heading, candidate[-1].heading ?: "") != 0))
            passage.title = candidate->heading;
        cb_add_statement(description, passage);
    }
}

void cb_describe_hot_loop_advice(const struct cb_report *report, const struct cb_hot_loop *loop,
                                 struct cb_report_description *description)
{
    CB_AUTO_FREE candidate_list candidates = {0};
    cb_vector_for_each (piece, &report->loop_advice.pieces) {
        if (is_about(piece->sum.loop_row, loop))
            add_candidate(&candidates, NULL, &piece->sum,
                          cb_word_loop_advice(report->profile, piece));
    }
    add_code_candidates(report, loop, &candidates);
    describe_candidates(&candidates, SIZE_MAX, CB_TOPIC_HOT_LOOPS, description);
}

static void describe_best(const struct cb_report *report, struct cb_report_description *description)
{
    CB_AUTO_FREE candidate_list candidates = {0};
    cb_vector_for_each (row, &report->ranking->rows) {
        cb_vector_for_each (piece, &cb_advice_of(report, row)->pieces)
            add_candidate(&candidates, name_row(report, row), piece,
                          cb_word_advice(report->profile, row, piece));
    }
    add_code_candidates(report, NULL, &candidates);
    describe_candidates(&candidates, SUMMARY_PIECES, CB_TOPIC_ADVICE, description);
}

void cb_describe_other_advice(const struct cb_report *report, size_t first,
                              struct cb_report_description *description)
{
    if (!report->detailed) {
        describe_best(report, description);
        return;
    }
    for (size_t rank = first; rank < report->ranking->rows.count; rank++) {
        const struct cb_row *row = &report->ranking->rows.items[rank];
        const struct cb_object_advice *advice = cb_advice_of(report, row);
        bool is_shared = false;
        cb_vector_for_each (piece, &advice->pieces)
            is_shared |= piece->kind == CB_ADVICE_FALSE_SHARING;
        size_t start = description->statements.count;
        if (is_shared)
            cb_describe_advice(report, row, description);
        if (description->statements.count > start)
            description->statements.items[start].title = name_row(report, row);
    }
    CB_AUTO_FREE candidate_list candidates = {0};
    add_code_candidates(report, NULL, &candidates);
    describe_candidates(&candidates, report->detailed, CB_TOPIC_ADVICE, description);
}

const char *cb_find_advice_hint(const struct cb_report *report)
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
