/* SPDX-License-Identifier: MIT */
#include "sampler/hardware/pmu.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>

#include "base/process.h"

#define TEXT_SIZE 256

static bool read_entry(const struct cb_pmu *pmu, const char *folder, const char *name, char *text,
                       size_t capacity)
{
    return cb_read_small_file(text, capacity, "%s/sys/bus/event_source/devices/%s/%s/%s", pmu->root,
                              pmu->name, folder, name) >= 0;
}

bool cb_pmu_find(const struct cb_platform *platform, const char *name, struct cb_pmu *ret)
{
    *ret = (struct cb_pmu){.root = platform->root};
    snprintf(ret->name, sizeof(ret->name), "%s", name);
    char type[32];
    if (!read_entry(ret, ".", "type", type, sizeof(type)))
        return false;
    ret->type = strtoul(type, NULL, 10);
    bool listed = read_entry(ret, ".", "cpus", ret->cpus, sizeof(ret->cpus)) ||
                  read_entry(ret, ".", "cpumask", ret->cpus, sizeof(ret->cpus));
    return !listed || *ret->cpus;
}

uint64_t cb_pmu_capability(const struct cb_pmu *pmu, const char *name, uint64_t otherwise)
{
    char text[32];
    return read_entry(pmu, "caps", name, text, sizeof(text)) ? strtoull(text, NULL, 0) : otherwise;
}

bool cb_pmu_has_format(const struct cb_pmu *pmu, const char *name)
{
    char text[TEXT_SIZE];
    return read_entry(pmu, "format", name, text, sizeof(text));
}

bool cb_pmu_has_event(const struct cb_pmu *pmu, const char *name)
{
    char text[TEXT_SIZE];
    return read_entry(pmu, "events", name, text, sizeof(text));
}

static __u64 *field_named(const char *name, struct perf_event_attr *attributes)
{
    if (strcmp(name, "config") == 0)
        return &attributes->config;
    if (strcmp(name, "config1") == 0)
        return &attributes->config1;
    return strcmp(name, "config2") == 0 ? &attributes->config2 : NULL;
}

/** Spreads the value over bits such as "0-7,32-35". False if it does not fit. */
static bool deposit(char *ranges, uint64_t value, __u64 *field)
{
    do {
        unsigned long first = strtoul(ranges, &ranges, 10);
        unsigned long last = *ranges == '-' ? strtoul(ranges + 1, &ranges, 10) : first;
        for (unsigned long bit = first; bit <= last && bit < 64; bit++, value >>= 1)
            *field = (*field & ~(1ULL << bit)) | (value & 1) << bit;
    } while (*ranges++ == ',');
    return !value;
}

struct cb_error *cb_pmu_set(const struct cb_pmu *pmu, const char *term, uint64_t value,
                            struct perf_event_attr *attributes)
{
    __u64 *field =
        strcmp(term, "period") == 0 ? &attributes->sample_period : field_named(term, attributes);
    if (field) {
        *field = value;
        return NULL;
    }
    char format[TEXT_SIZE], *ranges = format;
    if (!read_entry(pmu, "format", term, format, sizeof(format)))
        return cb_error_create("%s has no term or event '%s'; see `ls "
                               "/sys/bus/event_source/devices/%s/{format,events}`",
                               pmu->name, term, pmu->name);
    field = field_named(strsep(&ranges, ":"), attributes);
    if (!field || !ranges)
        return cb_error_create("the term '%s' is in %s, which cannot be set; leave it out", term,
                               format);
    if (!deposit(ranges, value, field))
        return cb_error_create("%llu does not fit in the term '%s'; it has bits %s",
                               (unsigned long long)value, term, ranges);
    return NULL;
}

/** "name=value", or "name" for 1. */
static struct cb_error *apply_term(const struct cb_pmu *pmu, char *term,
                                   struct perf_event_attr *attributes)
{
    const char *name = strsep(&term, "= ");
    /* perf's label for an event changes nothing in it. */
    if (!*name || strcmp(name, "name") == 0)
        return NULL;
    if (!term)
        return cb_pmu_set(pmu, name, 1, attributes);
    term += strspn(term, "= ");
    char *end;
    errno = 0;
    uint64_t value = strtoull(term, &end, cb_starts_with(term, "0x") ? 16 : 10);
    if (!isdigit((unsigned char)*term) || *end || errno)
        return cb_error_create("the term '%s' needs a number, not '%s'; write it as 30 or 0x1e",
                               name, term);
    return cb_pmu_set(pmu, name, value, attributes);
}

static char *next_term(char **list)
{
    char *term = strsep(list, ",");
    return term ? term + strspn(term, " ") : NULL;
}

struct cb_error *cb_pmu_apply(const struct cb_pmu *pmu, const char *terms,
                              struct perf_event_attr *attributes)
{
    CB_AUTO_FREE char *copy = strdup(terms);
    CB_TRY_ALLOC(copy);
    char *list = copy;
    for (char *term; (term = next_term(&list));) {
        char definition[TEXT_SIZE], *parts = term;
        if (*term && read_entry(pmu, "events", term, definition, sizeof(definition)))
            parts = definition;
        for (char *part; (part = next_term(&parts));)
            CB_TRY(apply_term(pmu, part, attributes));
    }
    return NULL;
}
