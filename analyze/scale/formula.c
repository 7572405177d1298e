/* SPDX-License-Identifier: MIT */
#include "analyze/scale/formula.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

#include "base/text.h"

#define HIGHEST_DEFAULT_POWER 4
#define HIGHEST_DEFAULT_DEGREE 5
#define HIGHEST_POWER 8
#define MOST_LOGS 3
#define MOST_TELLING_ERROR 0.1

struct cb_basis cb_default_basis(struct cb_parameters parameters)
{
    struct cb_basis basis = {parameters, .most_degree = HIGHEST_DEFAULT_DEGREE};
    for (size_t p = 0; p < CB_MAX_PARAMETERS; p++) {
        struct cb_powers *powers = &basis.of[p];
        size_t highest = p < parameters.count ? HIGHEST_DEFAULT_POWER : 0;
        for (; powers->count <= highest; powers->count++)
            powers->items[powers->count].power = (double)powers->count;
    }
    return basis;
}

struct cb_term cb_term_of(const struct cb_basis *basis, struct cb_product product)
{
    struct cb_term term;
    for (size_t p = 0; p < CB_MAX_PARAMETERS; p++)
        term.of[p] = basis->of[p].items[product.of[p]];
    return term;
}

double cb_degree_of(const struct cb_term *term)
{
    double degree = 0;
    for (size_t p = 0; p < CB_MAX_PARAMETERS; p++)
        degree += term->of[p].power;
    return degree;
}

size_t cb_list_products(const struct cb_basis *basis, struct cb_product ret[CB_MAX_PRODUCTS])
{
    struct cb_product product = {0};
    size_t count = 0;
    for (size_t p = 0; p < CB_MAX_PARAMETERS;) {
        struct cb_term term = cb_term_of(basis, product);
        if (cb_degree_of(&term) <= basis->most_degree && count++ < CB_MAX_PRODUCTS)
            ret[count - 1] = product;
        for (p = 0; p < CB_MAX_PARAMETERS && ++product.of[p] == basis->of[p].count; p++)
            product.of[p] = 0;
    }
    return count;
}

static int compare_powers(const void *left, const void *right)
{
    const struct cb_power *a = left, *b = right;
    return CB_COMPARE(a->power, b->power) ?: CB_COMPARE(a->logs, b->logs);
}

static bool skip(const char **text, const char *word)
{
    bool found = cb_starts_with(*text, word);
    *text += found ? strlen(word) : 0;
    return found;
}

/** 1 if there is none, and NaN if it is bad. */
static double take_exponent(const char **text)
{
    if (!skip(text, "^") && !skip(text, "**"))
        return 1;
    char *end;
    double exponent = strtod(*text, &end);
    if (end > *text && *end == '/')
        exponent /= strtod(end + 1, &end);
    *text = end;
    return exponent > 0 ? exponent : NAN;
}

/** Takes the longest name that the text starts with, if that has at least @p least letters. */
static struct cb_power *take_name(const char **text, const struct cb_parameters *parameters,
                                  size_t least, struct cb_term *term)
{
    struct cb_power *found = NULL;
    for (size_t p = 0; p < parameters->count; p++) {
        size_t length = strlen(parameters->names[p]);
        if (length >= least && strncasecmp(*text, parameters->names[p], length) == 0) {
            found = &term->of[p];
            least = length;
        }
    }
    *text += found ? least : 0;
    return found;
}

static bool take_factor(const char **text, const struct cb_parameters *parameters,
                        struct cb_term *term)
{
    /* A name such as "s" must not take the start of "sqrt". */
    size_t function = cb_starts_with(*text, "sqrt") ? 4 : cb_starts_with(*text, "log") ? 3 : 0;
    struct cb_power *power = take_name(text, parameters, function + 1, term);
    if (power) {
        power->power += take_exponent(text);
    } else if (skip(text, "sqrt") && (power = take_name(text, parameters, 1, term))) {
        power->power += 0.5;
    } else if (skip(text, "log2") || skip(text, "log")) {
        /* The exponent may stand before the name: "log^2 n". */
        double logs = take_exponent(text);
        power = take_name(text, parameters, 1, term);
        logs *= take_exponent(text);
        if (!power || !(power->logs + logs <= MOST_LOGS) || logs != floor(logs))
            return false;
        power->logs += (unsigned)logs;
    }
    return power && power->power <= HIGHEST_POWER;
}

static bool parse_term(const char *text, const struct cb_parameters *parameters,
                       struct cb_term *ret)
{
    char plain[128] = "";
    size_t length = 0;
    for (; *text && length + 1 < sizeof(plain); text++) {
        if (!strchr(" \t()", *text))
            plain[length++] = (char)tolower((unsigned char)*text);
    }
    *ret = (struct cb_term){0};
    for (const char *next = plain; *next; skip(&next, "*")) {
        if (!take_factor(&next, parameters, ret))
            return false;
    }
    return !*text && length;
}

struct cb_error *cb_basis_add(struct cb_basis *basis, const char *text)
{
    struct cb_term term;
    const char *name = basis->parameters.names[0];
    if (!parse_term(text, &basis->parameters, &term))
        return cb_error_create("'%s' is not a term such as '%s log %s', %s^1.5 or %s^2/3, with a "
                               "power of at most %d",
                               text, name, name, name, name, HIGHEST_POWER);
    for (size_t p = 0; p < basis->parameters.count; p++) {
        struct cb_powers *powers = &basis->of[p];
        if (bsearch(&term.of[p], powers->items, powers->count, sizeof(*term.of), compare_powers))
            continue;
        if (powers->count == CB_MAX_POWERS)
            return cb_error_create("at most %d terms can be added",
                                   CB_MAX_POWERS - HIGHEST_DEFAULT_POWER - 1);
        powers->items[powers->count++] = term.of[p];
        qsort(powers->items, powers->count, sizeof(*term.of), compare_powers);
    }
    basis->most_degree = fmax(basis->most_degree, cb_degree_of(&term));
    struct cb_product products[CB_MAX_PRODUCTS];
    if (cb_list_products(basis, products) > CB_MAX_PRODUCTS)
        return cb_error_create("with '%s', the parameters' powers have over %d products; give "
                               "fewer terms",
                               text, CB_MAX_PRODUCTS);
    return NULL;
}

struct cb_power cb_top_power(const struct cb_formula *formula, size_t parameter)
{
    struct cb_power top = {0};
    for (size_t i = 0; i < formula->count; i++) {
        if (compare_powers(&formula->terms[i].of[parameter], &top) > 0)
            top = formula->terms[i].of[parameter];
    }
    return top;
}

void cb_basis_limit(struct cb_basis *basis, const struct cb_formula *formula)
{
    for (size_t p = 0; p < basis->parameters.count; p++) {
        struct cb_powers *powers = &basis->of[p];
        struct cb_power top = cb_top_power(formula, p);
        while (formula->error < MOST_TELLING_ERROR && powers->too_fast + 1 < powers->count &&
               compare_powers(&powers->items[powers->count - powers->too_fast - 1], &top) > 0)
            powers->too_fast++;
    }
}

void cb_basis_demand(struct cb_basis *basis, const struct cb_formula *formula)
{
    for (size_t p = 0; p < basis->parameters.count; p++) {
        struct cb_powers *powers = &basis->of[p];
        struct cb_power top = cb_top_power(formula, p);
        while (formula->error < MOST_TELLING_ERROR && powers->too_slow + 1 < powers->count &&
               compare_powers(&powers->items[powers->too_slow], &top) < 0)
            powers->too_slow++;
        powers->too_fast = CB_MIN(powers->too_fast, powers->count - powers->too_slow - 1);
    }
}

bool cb_have_same_terms(const struct cb_formula *first, const struct cb_formula *second)
{
    bool same = first->count == second->count;
    for (size_t p = 0; same && p < CB_MAX_PARAMETERS; p++) {
        same = first->shift.of[p] == second->shift.of[p];
        for (size_t i = 0; i < first->count; i++)
            same &= !compare_powers(&first->terms[i].of[p], &second->terms[i].of[p]);
    }
    return same;
}

double cb_power_at(struct cb_power power, double value)
{
    double result = power.power ? pow(value, power.power) : 1;
    for (unsigned i = 0; i < power.logs; i++)
        result *= log2(value);
    return result;
}

double cb_term_at(const struct cb_term *term, struct cb_size size)
{
    double product = 1;
    for (size_t p = 0; p < CB_MAX_PARAMETERS; p++)
        product *= cb_power_at(term->of[p], size.of[p]);
    return product;
}

double cb_formula_at(const struct cb_formula *formula, struct cb_size size)
{
    for (size_t p = 0; p < CB_MAX_PARAMETERS; p++)
        size.of[p] = fmax(size.of[p] + formula->shift.of[p], 0);
    double sum = 0;
    for (size_t i = 0; i < formula->count; i++)
        sum += formula->factors[i] * cb_term_at(&formula->terms[i], size);
    return fmax(sum, 0);
}

/** Each part starts with a space. */
static const char *format_power(const char *name, struct cb_power power, double shift)
{
    const char *base =
        shift ? cb_format("(%s %c %.3g)", name, shift < 0 ? '-' : '+', fabs(shift)) : name;
    const char *text = power.power == 1 ? cb_format(" %s", base)
                       : power.power    ? cb_format(" %s^%.3g", base, power.power)
                                        : "";
    return power.logs == 1 ? cb_format("%s log %s", text, name)
           : power.logs    ? cb_format("%s log^%u %s", text, power.logs, name)
                           : text;
}

const char *cb_format_formula(const struct cb_parameters *parameters, struct cb_formula formula)
{
    const char *text = formula.count ? "" : "0";
    for (size_t i = 0; i < formula.count; i++) {
        const char *term = "";
        for (size_t p = 0; p < parameters->count; p++)
            term = cb_format(
                "%s%s", term,
                format_power(parameters->names[p], formula.terms[i].of[p], formula.shift.of[p]));
        double factor = fabs(formula.factors[i]);
        const char *number = cb_format(factor >= 100 && factor < 1e9 ? "%.0f" : "%.3g", factor);
        bool implied = *term && strcmp(number, "1") == 0;
        const char *sign = formula.factors[i] < 0 ? " - " : " + ";
        text = cb_format("%s%s%s%s", text, i ? sign : "", implied ? "" : number, term + implied);
    }
    return text;
}
