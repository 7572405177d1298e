/* SPDX-License-Identifier: MIT */
#include "analyze/scale/formula.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>

#define HIGHEST_DEFAULT_POWER 4
#define HIGHEST_POWER 8
#define MOST_LOGS 3
#define MOST_TELLING_ERROR 0.1

struct cb_basis cb_default_basis(void)
{
    struct cb_basis basis = {0};
    for (; basis.count <= HIGHEST_DEFAULT_POWER; basis.count++)
        basis.terms[basis.count].power = (double)basis.count;
    return basis;
}

static int compare_terms(const void *left, const void *right)
{
    const struct cb_term *a = left, *b = right;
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

static bool parse_term(const char *text, struct cb_term *ret)
{
    char plain[64] = "";
    size_t length = 0;
    for (; *text && length + 1 < sizeof(plain); text++) {
        if (!strchr(" \t()", *text))
            plain[length++] = (char)tolower((unsigned char)*text);
    }
    double power = 0, logs = 0;
    for (const char *next = plain; *next; skip(&next, "*")) {
        if (skip(&next, "n")) {
            power += take_exponent(&next);
        } else if (skip(&next, "sqrtn")) {
            power += 0.5;
        } else if (skip(&next, "log2") || skip(&next, "log")) {
            /* The exponent may stand before the n: "log^2 n". */
            double exponent = take_exponent(&next);
            if (!skip(&next, "n"))
                return false;
            logs += exponent * take_exponent(&next);
        } else {
            return false;
        }
    }
    if (*text || !length || !(power <= HIGHEST_POWER && logs <= MOST_LOGS) || logs != floor(logs))
        return false;
    *ret = (struct cb_term){power, (unsigned)logs};
    return true;
}

struct cb_error *cb_basis_add(struct cb_basis *basis, const char *text)
{
    struct cb_term term;
    if (!parse_term(text, &term))
        return cb_error_create("'%s' is not a term such as 'n log n', n^1.5 or n^2/3, with a power "
                               "of at most %d",
                               text, HIGHEST_POWER);
    if (bsearch(&term, basis->terms, basis->count, sizeof(term), compare_terms))
        return NULL;
    if (basis->count == CB_MAX_BASIS)
        return cb_error_create("at most %d terms can be added",
                               CB_MAX_BASIS - HIGHEST_DEFAULT_POWER - 1);
    basis->terms[basis->count++] = term;
    qsort(basis->terms, basis->count, sizeof(term), compare_terms);
    return NULL;
}

void cb_basis_limit(struct cb_basis *basis, const struct cb_formula *formula)
{
    while (formula->error < MOST_TELLING_ERROR && basis->too_fast + 1 < basis->count &&
           compare_terms(&basis->terms[basis->count - basis->too_fast - 1], formula->terms) > 0)
        basis->too_fast++;
}

void cb_basis_demand(struct cb_basis *basis, const struct cb_formula *formula)
{
    while (formula->error < MOST_TELLING_ERROR && basis->too_slow + 1 < basis->count &&
           compare_terms(&basis->terms[basis->too_slow], formula->terms) < 0)
        basis->too_slow++;
    basis->too_fast = CB_MIN(basis->too_fast, basis->count - basis->too_slow - 1);
}

bool cb_have_same_terms(const struct cb_formula *first, const struct cb_formula *second)
{
    size_t same = 0;
    while (same < first->count && !compare_terms(&first->terms[same], &second->terms[same]))
        same++;
    return same == first->count && same == second->count && first->shift == second->shift;
}

double cb_term_at(struct cb_term term, double size)
{
    double value = pow(size, term.power);
    for (unsigned i = 0; i < term.logs; i++)
        value *= log2(size);
    return value;
}

double cb_formula_at(const struct cb_formula *formula, double size)
{
    double sum = 0;
    for (size_t i = 0; i < formula->count; i++)
        sum += formula->factors[i] * cb_term_at(formula->terms[i], fmax(size + formula->shift, 0));
    return fmax(sum, 0);
}

void cb_formula_print(const struct cb_formula *formula, char text[CB_FORMULA_TEXT])
{
    snprintf(text, CB_FORMULA_TEXT, "0");
    char *end = text;
    for (size_t i = 0; i < formula->count; i++) {
        struct cb_term term = formula->terms[i];
        double factor = fabs(formula->factors[i]);
        char number[16];
        snprintf(number, sizeof(number), factor >= 100 && factor < 1e9 ? "%.0f " : "%.3g ", factor);
        bool implied = (term.power || term.logs) && !strcmp(number, "1 ");
        const char *sign = formula->factors[i] < 0 ? " - " : " + ";
        end += sprintf(end, "%s%s", i ? sign : "", implied ? "" : number);
        if (formula->shift)
            end += sprintf(end, "(n %c %.3g)^%.3g ", formula->shift < 0 ? '-' : '+',
                           fabs(formula->shift), term.power);
        else if (term.power)
            end += term.power == 1 ? sprintf(end, "n ") : sprintf(end, "n^%.3g ", term.power);
        if (term.logs)
            end += term.logs == 1 ? sprintf(end, "log n ") : sprintf(end, "log^%u n ", term.logs);
        *--end = '\0';
    }
}
