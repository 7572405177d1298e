/* SPDX-License-Identifier: MIT */
#include "report/predict/withheld.h"

#include "base/text.h"

/** So many objects are explained, and so many named. */
#define MOST_EXPLAINED 3
#define MOST_NAMED 15

#define SIMULATE "run `cacheblame sim` at this size"

static const char *name_of(const struct cb_forecast *forecast, size_t object)
{
    const struct cb_scale_input *largest = cb_largest_input(forecast);
    return object < largest->objects.count
               ? cb_printable(cb_format("%.60s", largest->objects.items[object].name))
               : "the whole program";
}

static const char *size_left_out(const struct cb_forecast *forecast, const struct cb_doubt *doubt)
{
    return cb_format_size(&forecast->request->basis.parameters, doubt->left_out->size);
}

static const char *explain_poor_fit(const struct cb_forecast *forecast,
                                    const struct cb_doubt *doubt, const char *name)
{
    const char *what = doubt->capacity
                           ? cb_format("misses in a cache of %s", cb_format_bytes(doubt->capacity))
                           : "accesses";
    return cb_format("the fit for %s fails its check. At size %s the other inputs predict %s %s, "
                     "and the run had %s. Add larger sizes or a --term, or " SIMULATE,
                     name, size_left_out(forecast, doubt),
                     cb_format_amount(cb_whole_number(doubt->predicted)), what,
                     cb_format_amount(cb_whole_number(doubt->measured)));
}

static const char *explain(const struct cb_forecast *forecast, struct cb_failure failure)
{
    const struct cb_figure *figure = &forecast->figures[failure.level][failure.object];
    const struct cb_doubt *doubt = &figure->doubt;
    const char *name = name_of(forecast, failure.object);
    switch (doubt->kind) {
    case CB_DOUBT_POOR:
        return explain_poor_fit(forecast, doubt, name);
    case CB_DOUBT_UNSTEADY:
        return cb_format("the fit for %s is unsteady, and gives other misses without the input of "
                         "size %s. Add larger sizes, or " SIMULATE,
                         name, size_left_out(forecast, doubt));
    case CB_DOUBT_CLIFF:
        return cb_format(
            "the cache is at a cliff for %s, where a small error in a distance gives a "
            "large one. Predict for a size on either side, or " SIMULATE,
            name);
    case CB_DOUBT_CLEARING:
        return cb_format("calloc may have cleared memory for %s in the inputs, which it does not "
                         "from 128 KB on. Use inputs whose blocks are that large, or " SIMULATE,
                         name);
    case CB_DOUBT_NO_STARTS:
        return cb_format(
            "streams of %s may fall in the same sets, and the inputs do not say how far "
            "apart they lie. Measure each again as one profile of `cacheblame sim "
            "--reuse=exact`, or " SIMULATE,
            name);
    case CB_DOUBT_PLACEMENT:
        return cb_format(
            "whether streams of %s fall in the same sets depends on addresses that the "
            "inputs do not foretell. To find out, " SIMULATE,
            name);
    case CB_DOUBT_STRIDE:
        return cb_format("a walk through %s may crowd a few sets, and the inputs do not give its "
                         "stride or length exactly. To find out, " SIMULATE,
                         name);
    default:
        return cb_format("some sets are nearly full, and how often %s misses there depends on "
                         "addresses. To find out, " SIMULATE,
                         name);
    }
}

/** Those of the block sizes that were scaled. */
static uint32_t withheld_blocks(const struct cb_forecast *forecast,
                                const struct cb_withholding *withholding)
{
    return withholding->blocks & (forecast->request->blocks | cb_largest_input(forecast)->line);
}

static void explain_objects(const struct cb_forecast *forecast,
                            const struct cb_withholding *withholding, cb_sentences *notes)
{
    size_t count = withholding->objects.count;
    const char *names = "";
    for (size_t i = 0; i < count && i < MOST_NAMED; i++)
        names = cb_format("%s%s%s", names, i ? ", " : "",
                          name_of(forecast, withholding->objects.items[i].object));
    if (count > MOST_NAMED)
        names = cb_format("%.800s and %zu more", names, count - MOST_NAMED);
    if (count)
        cb_text_push(notes,
                     cb_format("These objects are withheld: %s. The row " CB_WITHHELD_OBJECTS
                               " only makes up each total, and has all of that total's error.",
                               names));
    for (size_t i = 0; i < count && i < MOST_EXPLAINED; i++) {
        struct cb_failure failure = withholding->objects.items[i];
        cb_text_push(notes, cb_format("In %s, %s.", forecast->levels[failure.level].name,
                                      explain(forecast, failure)));
    }
}

void cb_explain_withholding(const struct cb_forecast *forecast,
                            const struct cb_withholding *withholding, cb_sentences *notes)
{
    bool keeps_a_level = false;
    for (size_t level = 0; level < forecast->level_count; level++) {
        keeps_a_level |= !withholding->is_withheld[level];
        if (withholding->is_withheld[level])
            cb_text_push(notes,
                         cb_format("The %s misses are withheld: %s.", forecast->levels[level].name,
                                   explain(forecast, withholding->causes[level])));
    }
    explain_objects(forecast, withholding, notes);
    uint32_t blocks = withheld_blocks(forecast, withholding);
    if (blocks && keeps_a_level)
        cb_text_push(
            notes, cb_format("The reuse distances%s are withheld, with their curves and advice, "
                             "since the misses of some cache fail their checks.",
                             blocks & cb_largest_input(forecast)->line ? "" : " of larger blocks"));
}

const char *cb_list_withheld(const struct cb_forecast *forecast,
                             const struct cb_withholding *withholding)
{
    const char *list = "";
    for (size_t level = 0; level < forecast->level_count; level++) {
        if (withholding->is_withheld[level])
            list = cb_format("%slevel\t%s\n", list, forecast->levels[level].name);
    }
    cb_vector_for_each (failure, &withholding->objects)
        list = cb_format(
            "%sobject\t%s\n", list,
            cb_printable(cb_largest_input(forecast)->objects.items[failure->object].name));
    for (uint32_t left = withheld_blocks(forecast, withholding); left; left &= left - 1)
        list = cb_format("%scurves\t%u\n", list, left & -left);
    return list;
}
