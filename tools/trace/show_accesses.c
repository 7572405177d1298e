/* SPDX-License-Identifier: MIT */
/* A trace as the text that other simulators read. */
#include <stdio.h>

#include "tools/trace/show.h"

#define LACKEY_DIGITS 8
/** Two lines of din, with 16 digits each. */
#define MOST_TEXT_FOR_ACCESS 48

/** printf would take most of the time. */
static char *put_number(char *next, uint64_t value, unsigned radix, size_t least_digits)
{
    char digits[20];
    size_t count = 0;
    for (; value || count < least_digits; value /= radix)
        digits[count++] = "0123456789abcdef"[value % radix];
    while (count)
        *next++ = digits[--count];
    return next;
}

static char *put_din(char *next, const char *label, uint64_t address)
{
    next = put_number(stpcpy(next, label), address, 16, 1);
    *next++ = '\n';
    return next;
}

static char *put_access(char *next, struct cb_access access, bool lackey)
{
    bool reads = access.info & CB_ACCESS_READS, writes = access.info & CB_ACCESS_WRITES;
    if (!lackey) {
        next = reads ? put_din(next, "0 ", access.address) : next;
        return writes ? put_din(next, "1 ", access.address) : next;
    }
    if (!reads && !writes)
        return next;
    next = stpcpy(next, !writes ? " L " : reads ? " M " : " S ");
    next = put_number(next, access.address, 16, LACKEY_DIGITS);
    *next++ = ',';
    next = put_number(next, cb_access_size(access.info), 10, 1);
    *next++ = '\n';
    return next;
}

struct cb_error *cb_spell_out_trace(struct cb_trace_source *source, bool lackey, FILE *stream)
{
    CB_AUTO_FREE struct cb_batch_room *room = malloc(sizeof(*room));
    CB_AUTO_FREE char *text = malloc((size_t)CB_MAX_BATCH_ACCESSES * MOST_TEXT_FOR_ACCESS);
    CB_TRY_ALLOC(room && text);
    source->gives_sections = false;
    for (struct cb_trace_item item = {0}; item.kind != CB_TRACE_DONE && !ferror(stream);) {
        CB_TRY(source->next(source, room, &item));
        char *next = text;
        for (size_t i = 0; item.kind == CB_TRACE_BATCH && i < item.batch.access_count; i++)
            next = put_access(next, item.batch.accesses[i], lackey);
        fwrite(text, 1, next - text, stream);
    }
    return NULL;
}
