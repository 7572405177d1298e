/* SPDX-License-Identifier: MIT */
#include "sim/scope.h"

#include <fnmatch.h>

/** Tries the name with fewer and fewer of its namespaces. */
static bool matches_unqualified(const char *pattern, const char *name, int flags)
{
    for (; name; name = strstr(name, "::") ? strstr(name, "::") + 2 : NULL) {
        if (strcmp(pattern, name) == 0 || fnmatch(pattern, name, flags) == 0)
            return true;
    }
    return false;
}

static bool is_fortran(const char *file)
{
    return file && (fnmatch("*.f", file, FNM_CASEFOLD) == 0 ||
                    fnmatch("*.f[0-9o][0-9r]", file, FNM_CASEFOLD) == 0);
}

static struct cb_error *matches(const char *pattern, const struct cb_place *place, bool *ret)
{
    CB_AUTO_FREE char *plain = strdup(place->function ?: "");
    CB_TRY_ALLOC(plain);
    int flags = is_fortran(place->file) ? FNM_CASEFOLD : 0, depth = 0;
    *ret = matches_unqualified(pattern, plain, flags);
    char *out = plain;
    for (const char *next = plain; *next; next++) {
        depth += *next == '<';
        if (!depth)
            *out++ = *next;
        depth -= depth && *next == '>';
    }
    *out = '\0';
    *ret |= matches_unqualified(pattern, plain, flags);
    return NULL;
}

struct cb_error *cb_code_is_within(struct cb_namer *namer, struct cb_frame frame,
                                   const char *pattern, bool *ret)
{
    const struct cb_place *chain;
    size_t count;
    *ret = false;
    CB_TRY(cb_name_inline_chain(namer, frame, &chain, &count));
    for (size_t i = 0; i < count && !*ret; i++)
        CB_TRY(matches(pattern, &chain[i], ret));
    return NULL;
}
