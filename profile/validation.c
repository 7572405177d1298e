/* SPDX-License-Identifier: MIT */
#include "profile/validation.h"

#include <stdio.h>

#include "profile/query.h"

/* SQLite orders text after all numbers, so these also refuse text. */
#define IS_ID " BETWEEN 0 AND 0x7fffffff"
#define IS_AMOUNT " BETWEEN 0 AND 0x3fffffffffffffff"

#define IS_BLOCK_COUNT                                                                             \
    "block BETWEEN 1 AND 0x80000000 AND block & (block - 1) = 0 AND count" IS_AMOUNT
#define IS_BIN IS_BLOCK_COUNT " AND least >= 0 AND mean BETWEEN least AND most AND most" IS_AMOUNT

static const struct rule {
    const char *table, *condition, *what;
} rules[] = {
    {"metric", "id < 1024", "too many rows"},
    {"method", "id BETWEEN 0 AND 63", "an impossible id"},
    {"process", "id" IS_ID, "an impossible id"},
    {"thread", "id" IS_ID, "an impossible id"},
    {"object", "id" IS_ID, "an impossible id"},
    {"location", "id" IS_ID, "an impossible id"},
    {"type", "id" IS_ID, "an impossible id"},
    {"type", "size BETWEEN 0 AND 0xffffffff", "an impossible size"},
    {"field",
     "offset BETWEEN 0 AND (SELECT size FROM type WHERE id = t.type)"
     " AND size BETWEEN 0 AND 0xffffffff - offset",
     "a field outside its type"},
    {"loop", "id" IS_ID, "an impossible id"},
    {"loop", "depth = 1 + coalesce((SELECT depth FROM loop WHERE id = t.parent), 0)",
     "a loop at the wrong depth"},
    {"count",
     "value" IS_AMOUNT " AND samples" IS_AMOUNT " AND squares BETWEEN 0 AND 1e60"
     " AND offset BETWEEN -1 AND 0xfffffffe AND slice >= -1 AND slice < " CB_SQL_NUMBER(
         CB_MAX_SLICES),
     "an impossible value, offset or slice"},
    {"position", "value" IS_AMOUNT " AND part >= 0 AND part < " CB_SQL_NUMBER(CB_POSITIONS),
     "an impossible value or part"},
    {"stream",
     "accesses" IS_AMOUNT " AND predictable BETWEEN 0 AND accesses AND streams BETWEEN 0 AND"
     " predictable AND size BETWEEN 1 AND 0xffff",
     "an impossible count or size"},
    {"stream_value",
     "property IN ('length', 'stride') AND typeof(value) = 'integer' AND streams BETWEEN 0 AND"
     " accesses AND accesses <= (SELECT predictable FROM stream WHERE object = t.object"
     " AND location = t.location)",
     "an impossible property, value or count"},
    {"scope",
     "id BETWEEN 1 AND (SELECT count(*) FROM scope) AND coalesce(parent, 0) < id AND "
     "entries" IS_AMOUNT,
     "an impossible id, parent or count"},
    {"footprint", IS_BIN, "an impossible bin"},
    {"reuse_group",
     "id BETWEEN 0 AND (SELECT count(*) - 1 FROM reuse_group) AND accesses" IS_AMOUNT
     " AND coalesce(fragmentation, 0) BETWEEN 0 AND 1",
     "an impossible id, count or fragmentation"},
    {"reuse_group", "stride BETWEEN -0x3fffffffffffffff AND 0x3fffffffffffffff",
     "an impossible stride"},
    {"reuse_point", "accesses" IS_AMOUNT " AND far BETWEEN 0 AND accesses", "an impossible count"},
    {"reuse", "iif(coalesce(least, most, mean) IS NULL, " IS_BLOCK_COUNT ", " IS_BIN ")",
     "an impossible bin"},
    {"eviction", "value" IS_AMOUNT, "an impossible value"},
    {"estimate", "value" IS_AMOUNT, "an impossible value"},
};

static struct cb_error *reject_row(struct cb_result *result, void *context)
{
    const struct rule *rule = context;
    return cb_error_create("%s is damaged: its table '%s' has %s", result->profile->name,
                           rule->table, rule->what);
}

static struct cb_error *reject_dangling_row(struct cb_result *result, void *context)
{
    const struct cb_profile *profile = context;
    return cb_error_create("%s is damaged: its table '%s' refers to rows that are missing",
                           profile->name, cb_result_text(result, ""));
}

struct cb_error *cb_validate_profile(struct cb_profile *profile)
{
    /* The joins of a report would silently leave such counts out. */
    CB_TRY(cb_query(profile, "PRAGMA foreign_key_check", NULL, 0, reject_dangling_row, profile));
    for (const struct rule *rule = rules; rule < rules + CB_ARRAY_SIZE(rules); rule++) {
        char sql[512];
        snprintf(sql, sizeof(sql), "SELECT 1 FROM %s t WHERE (%s) IS NOT TRUE", rule->table,
                 rule->condition);
        CB_TRY(cb_query(profile, sql, NULL, 0, reject_row, (void *)rule));
    }
    return NULL;
}
