/* SPDX-License-Identifier: MIT */
#include "analyze/scale/size.h"

#include <math.h>

#include "base/text.h"

const char *cb_format_size(const struct cb_parameters *parameters, struct cb_size size)
{
    if (parameters->count == 1 && strcmp(parameters->names[0], CB_PLAIN_PARAMETER) == 0)
        return cb_format("%.15g", size.of[0]);
    const char *text = "";
    for (size_t p = 0; p < parameters->count; p++)
        text = cb_format("%s%s%s=%.15g", text, p ? "," : "", parameters->names[p], size.of[p]);
    return text;
}

static double product_of(struct cb_size size)
{
    double product = 1;
    for (size_t p = 0; p < CB_MAX_PARAMETERS; p++)
        product *= size.of[p] ?: 1;
    return product;
}

int cb_compare_sizes(struct cb_size a, struct cb_size b)
{
    int order = CB_COMPARE(product_of(a), product_of(b));
    for (size_t p = 0; !order && p < CB_MAX_PARAMETERS; p++)
        order = CB_COMPARE(a.of[p], b.of[p]);
    return order;
}

bool cb_size_is_within(struct cb_size a, struct cb_size b)
{
    bool is_within = true;
    for (size_t p = 0; p < CB_MAX_PARAMETERS; p++)
        is_within &= a.of[p] <= b.of[p];
    return is_within;
}

struct cb_size_range cb_range_of_sizes(const struct cb_size *sizes, size_t count)
{
    struct cb_size_range range = {0};
    for (size_t p = 0; p < CB_MAX_PARAMETERS; p++) {
        for (size_t i = 0; i < count; i++) {
            double value = sizes[i].of[p];
            range.least.of[p] = i ? fmin(range.least.of[p], value) : value;
            range.most.of[p] = fmax(range.most.of[p], value);
            size_t first = 0;
            while (sizes[first].of[p] != value)
                first++;
            range.distinct[p] += first == i;
        }
    }
    return range;
}
