/* SPDX-License-Identifier: MIT */
#include "report/predict/operands.h"

#include <ctype.h>
#include <strings.h>

#include "analyze/scale/coverage.h"
#include "base/parse.h"
#include "base/text.h"

#define LARGEST_SIZE 1e15

/** A size as it was typed. The names are null if it is a plain list. */
struct typed_size {
    const char *text;
    const char *names[CB_MAX_PARAMETERS], *values[CB_MAX_PARAMETERS];
    /** It may be more than there is room for. */
    size_t count;
};

const char *cb_list_parameters(const struct cb_parameters *parameters)
{
    const char *text = parameters->names[0];
    for (size_t p = 1; p < parameters->count; p++)
        text = cb_format("%s, %s", text, parameters->names[p]);
    return text;
}

/** Takes fractions, and whatever other counts may be written as. 0 if it is no number. */
static double parse_number(const char *text)
{
    char *end;
    /* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): split() sets all that it counts. */
    double number = strtod(text, &end);
    if (!*end)
        return number;
    uint64_t count = 0;
    struct cb_error *error = cb_parse_count("", text, 1, UINT64_MAX, &count);
    number = error ? 0 : (double)count;
    cb_error_destroy(error);
    return number;
}

/** Returns null, or the fault. */
static const char *parse_value(const char *text, double *ret)
{
    *ret = parse_number(text);
    if (*ret > LARGEST_SIZE)
        return cb_format("is too large: '%s' is over %g", text, LARGEST_SIZE);
    if (*ret > 0 && *ret < 1 / LARGEST_SIZE)
        return cb_format("is too small: '%s' is under %g", text, 1 / LARGEST_SIZE);
    return *ret > 0 ? NULL : cb_format("must be a positive number, not '%s'", text);
}

static const char *trimmed(const char *start, const char *end)
{
    while (start < end && isspace((unsigned char)*start))
        start++;
    while (start < end && isspace((unsigned char)end[-1]))
        end--;
    return cb_format("%.*s", (int)(end - start), start);
}

/** What follows the "NAME=" that the text starts with, or null. */
static const char *after_name(const char *text)
{
    text += strspn(text, " ");
    if (!isalpha((unsigned char)*text) && *text != '_')
        return NULL;
    while (isalnum((unsigned char)*text) || *text == '_')
        text++;
    text += strspn(text, " ");
    return *text == '=' ? text + 1 : NULL;
}

bool cb_is_sized_operand(const char *operand)
{
    return isdigit((unsigned char)*(after_name(operand) ?: operand)) && strchr(operand, ':') &&
           access(operand, F_OK) != 0;
}

/** Among named values, a comma that no name follows is a part of its number. */
static struct typed_size split(const char *text)
{
    struct typed_size typed = {.text = text};
    bool has_names = after_name(text);
    for (const char *next = text, *end; next; next = *end ? end + 1 : NULL, typed.count++) {
        const char *value = has_names ? after_name(next) : next;
        end = strchrnul(value, ',');
        while (has_names && *end && !after_name(end + 1))
            end = strchrnul(end + 1, ',');
        if (typed.count < CB_MAX_PARAMETERS) {
            typed.names[typed.count] = has_names ? trimmed(next, value - 1) : NULL;
            typed.values[typed.count] = trimmed(value, end);
        }
    }
    return typed;
}

static size_t find_parameter(const struct cb_parameters *parameters, const char *name)
{
    size_t p = 0;
    while (p < parameters->count && strcasecmp(parameters->names[p], name) != 0)
        p++;
    return p;
}

/** The first size with names gives them, and their order. */
static struct cb_error *name_parameters(const struct typed_size *sizes, size_t count,
                                        struct cb_parameters *ret)
{
    const struct typed_size *named = NULL;
    bool are_numbers = true;
    for (size_t i = 0; i < count; i++) {
        named = named ?: sizes[i].names[0] ? &sizes[i] : NULL;
        are_numbers &= sizes[i].count == 1 || parse_number(sizes[i].text) > 0;
    }
    const struct typed_size *first = named ?: sizes;
    *ret = (struct cb_parameters){{CB_PLAIN_PARAMETER, "m", "k", "l"},
                                  !named && are_numbers ? 1 : first->count};
    if (ret->count > CB_MAX_PARAMETERS)
        return cb_error_create("a size has at most %d parameters, and '%s' has %zu",
                               CB_MAX_PARAMETERS, first->text, first->count);
    if (named)
        memcpy(ret->names, named->names, sizeof(ret->names));
    bool has_other_order = false;
    for (size_t i = 0; i < count; i++) {
        for (size_t p = 0; sizes[i].names[0] && p < CB_MIN(sizes[i].count, ret->count); p++) {
            size_t place = find_parameter(ret, sizes[i].names[p]);
            has_other_order |= place != p && place < ret->count;
        }
    }
    if (has_other_order && !sizes->names[0])
        return cb_error_create("the inputs name their parameters in different orders, so --size "
                               "must name them too: %s",
                               cb_list_parameters(ret));
    return NULL;
}

/** Returns null, or the fault. */
static const char *parse_size(const struct cb_parameters *parameters,
                              const struct typed_size *typed, struct cb_size *ret)
{
    if (parameters->count == 1 && !typed->names[0])
        return parse_value(typed->text, &ret->of[0]);
    for (size_t i = 0; i < CB_MIN(typed->count, CB_MAX_PARAMETERS); i++) {
        size_t p = typed->names[i] ? find_parameter(parameters, typed->names[i]) : i;
        if (typed->names[i] && p == parameters->count)
            return cb_format("has the unknown parameter '%s'; the parameters are %s",
                             typed->names[i], cb_list_parameters(parameters));
        if (ret->of[p])
            return cb_format("gives %s twice", parameters->names[p]);
        const char *fault = parse_value(typed->values[i], &ret->of[p]);
        if (fault)
            return p < parameters->count
                       ? cb_format("has a bad value: %s %s", parameters->names[p], fault)
                       : fault;
    }
    return typed->count == parameters->count
               ? NULL
               : cb_format("has %s, and needs one for each of %s",
                           cb_format_plural(typed->count, "value"), cb_list_parameters(parameters));
}

static struct cb_error *parse_operand(const struct cb_parameters *parameters, const char *text,
                                      const struct typed_size *size, struct cb_sized_operand *ret)
{
    const char *colon = strchr(text, ':');
    ret->path = colon ? colon + 1 : text;
    if (colon) {
        /* A shell expands a tilde only at the start of a word. */
        if (cb_starts_with(ret->path, "~/") && getenv("HOME"))
            ret->path = cb_format("%s%s", getenv("HOME"), ret->path + 1);
        const char *fault = parse_size(parameters, size, &ret->size);
        if (!fault)
            return *ret->path ? NULL : cb_error_create("'%s' names no profile", text);
        if (access(text, F_OK) != 0)
            return cb_error_create("in SIZE:PROFILE, the size of '%s' %s", text, fault);
    }
    return cb_error_create("'%s' has no size; give each profile as SIZE:PROFILE, such as %s:%s",
                           text, cb_format_size(parameters, (struct cb_size){{40, 40, 40, 40}}),
                           access(text, F_OK) == 0 ? text : "a.db");
}

static struct cb_error *check_distinct(const struct cb_parameters *parameters,
                                       const struct cb_sized_operand *earlier,
                                       const struct cb_sized_operand *later)
{
    if (!cb_compare_sizes(earlier->size, later->size))
        return cb_error_create("size %s is given twice: for %s and for %s",
                               cb_format_size(parameters, later->size), earlier->path, later->path);
    if (strcmp(earlier->path, later->path) == 0)
        return cb_error_create("%s is given twice: for size %s and for size %s", later->path,
                               cb_format_size(parameters, earlier->size),
                               cb_format_size(parameters, later->size));
    return NULL;
}

static int compare_operands(const void *left, const void *right)
{
    const struct cb_sized_operand *a = left, *b = right;
    return cb_compare_sizes(a->size, b->size);
}

struct cb_error *cb_parse_sized_operands(const char *wanted, char **operands, size_t count,
                                         struct cb_sized_operands *ret)
{
    if (count > CB_MAX_SIZES)
        return cb_error_create("--size takes at most %d profiles, and got %zu", CB_MAX_SIZES,
                               count);
    struct typed_size typed[1 + CB_MAX_SIZES] = {split(wanted)};
    for (size_t i = 0; i < count; i++)
        typed[1 + i] = split(trimmed(operands[i], strchr(operands[i], ':') ?: operands[i]));
    const struct cb_parameters *parameters = &ret->parameters;
    CB_TRY(name_parameters(typed, 1 + count, &ret->parameters));
    const char *fault = parse_size(parameters, typed, &ret->wanted);
    if (fault)
        return cb_error_create("--size %s", fault);
    struct cb_size sizes[CB_MAX_SIZES];
    for (size_t i = 0; i < count; i++) {
        CB_TRY(parse_operand(parameters, operands[i], &typed[1 + i], &ret->items[i]));
        sizes[i] = ret->items[i].size;
        for (size_t j = 0; j < i; j++)
            CB_TRY(check_distinct(parameters, &ret->items[j], &ret->items[i]));
    }
    if (!count || (parameters->count == 1 && count < CB_LEAST_VALUES))
        return cb_error_create("too few sizes: --size needs the profiles of at least %zu, better "
                               "%zu, each as SIZE:PROFILE, and got %zu",
                               1 + 2 * parameters->count, 1 + 4 * parameters->count, count);
    qsort(ret->items, count, sizeof(*ret->items), compare_operands);
    return cb_check_coverage(parameters, sizes, count, ret->wanted);
}
