/* SPDX-License-Identifier: MIT */
#include "report/predict/formulas.h"

#include <math.h>

#include "analyze/scale/objects.h"
#include "base/text.h"

#define MOST_OBJECTS 5
#define MOST_BINS 5
/** Of all misses or accesses for an object, and of an object's for a bin. */
#define LEAST_SHARE 0.02
/** Fewer misses than this do not make anything important. */
#define LEAST_MISS_RATIO 0.001

/** An object or a bin, at the predicted size. */
struct entry {
    const void *subject;
    double accesses, misses, distance;
    /** Its share of the misses, and a little for that of the accesses. */
    double weight;
};

typedef CB_VECTOR(struct entry) entries;

static int compare_weights(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    return CB_COMPARE(b->weight, a->weight) ?: CB_COMPARE(a->subject, b->subject);
}

static int compare_distances(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    return CB_COMPARE(a->distance, b->distance) ?: compare_weights(a, b);
}

static void keep_main(entries *list, size_t most)
{
    double accesses = 0, misses = 0;
    cb_vector_for_each (entry, list) {
        accesses += entry->accesses;
        misses += entry->misses;
    }
    cb_vector_for_each (entry, list)
        entry->weight = entry->misses / fmax(misses, 1 + accesses * LEAST_MISS_RATIO) +
                        entry->accesses / fmax(accesses, 1) / 2;
    cb_vector_sort(list, compare_weights);
    size_t kept = 0;
    while (kept < list->count && kept < most && list->items[kept].weight >= LEAST_SHARE)
        kept++;
    list->count = kept;
}

static const char *format_scope(const struct cb_reuse_scope *scope)
{
    if (scope->place.file && scope->place.line)
        return cb_format(" (%s:%u)", cb_base_name(scope->place.file), scope->place.line);
    return scope->place.function ? cb_format(" (%s)", scope->place.function) : "";
}

static const char *format_bins(const struct cb_scale_request *request,
                               const struct cb_scaled *scaled, const struct entry *object,
                               struct cb_cache_shape cache)
{
    const struct cb_parameters *parameters = &request->basis.parameters;
    CB_AUTO_FREE entries bins = {0};
    cb_vector_for_each (bin, &scaled->bins) {
        if (bin->object != ((const struct cb_keyed_object *)object->subject)->id)
            continue;
        double count = cb_formula_at(&bin->model.count, request->size);
        uint64_t distance = cb_whole_number(cb_formula_at(&bin->model.distance, request->size));
        struct cb_bin at_size = {distance, distance, (double)distance, cb_whole_number(count)};
        cb_text_push(&bins, (struct entry){bin, count, cb_bin_misses(at_size, cache),
                                           .distance = at_size.mean});
    }
    keep_main(&bins, MOST_BINS);
    cb_vector_sort(&bins, compare_distances);
    const char *text = "";
    cb_vector_for_each (entry, &bins) {
        const struct cb_object_bin *bin = entry->subject;
        text = cb_format("%s  %6s  %s at distance %s%s\n", text,
                         cb_format_share(fmin(entry->accesses / fmax(object->accesses, 1), 1)),
                         cb_format_formula(parameters, bin->model.count),
                         cb_format_formula(parameters, bin->model.distance),
                         cb_printable(format_scope(&scaled->tables.scopes.items[bin->scope])));
    }
    return text;
}

const char *cb_format_formulas(const struct cb_forecast *forecast,
                               const struct cb_withholding *withholding,
                               struct cb_cache_shape cache)
{
    const struct cb_scale_request *request = forecast->request;
    const struct cb_scaled *scaled = &forecast->scaled;
    const struct cb_scale_input *largest = request->inputs[request->count - 1];
    const struct cb_parameters *parameters = &request->basis.parameters;
    CB_AUTO_FREE entries objects = {0};
    cb_vector_for_each (object, &largest->objects)
        cb_text_push(&objects, (struct entry){.subject = object});
    cb_vector_for_each (bin, &scaled->tables.bins) {
        if (bin->block != cache.block || !objects.count || cb_text_error())
            continue;
        struct entry *entry =
            &objects.items[cb_object_of_group(largest, bin->group) - largest->objects.items];
        entry->accesses += (double)bin->distances.count;
        entry->misses += cb_bin_misses(bin->distances, cache);
    }
    keep_main(&objects, MOST_OBJECTS);
    const char *text = "";
    cb_vector_for_each (entry, &objects) {
        const struct cb_keyed_object *object = entry->subject;
        size_t index = object - largest->objects.items;
        if (cb_withholds_object(withholding, index) || forecast->poor_curves[index] & largest->line)
            continue;
        text = cb_format(
            "%s%s: %s bytes, %s accesses, %s first uses\n%s", text, cb_printable(object->name),
            cb_format_formula(parameters, cb_fit_measure(request, object, CB_OBJECT_BYTES)),
            cb_format_formula(parameters, cb_fit_measure(request, object, CB_OBJECT_ACCESSES)),
            cb_format_formula(parameters,
                              cb_fit_measure(request, object,
                                             CB_OBJECT_FIRST_USES + __builtin_ctz(largest->line))),
            format_bins(request, scaled, entry, cache));
    }
    return text;
}
