/* SPDX-License-Identifier: MIT */
/*
 * A step sees the tables as its own format had them. So it uses only SQL, and not the descriptors,
 * which are of the current format.
 */
#include "profile/migrations.h"

#include <signal.h>

#include "base/secrets.h"
#include "base/text.h"
#include "profile/query.h"

#define META(key) "(SELECT value FROM meta WHERE key = '" key "')"

/** The command line was stored with its passwords, which a page or a merge would pass on. */
static struct cb_error *take_masked_command(struct cb_result *result, void *ret)
{
    const char *command = cb_result_text(result, ""), *masked = cb_mask_secrets(command);
    *(const char **)ret = strcmp(command, masked) != 0 ? masked : NULL;
    return NULL;
}

static struct cb_error *mask_command(struct cb_profile *profile)
{
    const char *masked = NULL;
    CB_TRY(cb_query(profile, "SELECT " META("command"), NULL, 0, take_masked_command, &masked));
    /* Without VACUUM, the secrets would stay in the free space of a file that is written of it. */
    return masked ? cb_execute_format(
                        profile, "UPDATE meta SET value = %Q WHERE key = 'command'; VACUUM", masked)
                  : NULL;
}

#define NOT_FOUND_IDS " IN (SELECT id FROM object WHERE name = 'not found' AND kind = 'unknown');"

/**
 * The misses that a search gave to no object were stored as an object's. The search also counted as
 * finished if they were more than any real object's.
 */
static struct cb_error *move_not_found_to_meta(struct cb_profile *profile)
{
    int64_t is_needed = false, is_merge = false;
    CB_TRY(cb_query_number(profile,
                           "SELECT " META("search") " != '' AND " META("not_found") " IS NULL",
                           NULL, 0, &is_needed));
    if (!is_needed)
        return NULL;
    CB_TRY(cb_query_number(profile, "SELECT " META("merged"), NULL, 0, &is_merge));
    if (is_merge)
        CB_TRY(cb_execute(profile, "DELETE FROM spread WHERE object" NOT_FOUND_IDS));
    CB_TRY(cb_execute(profile, "REPLACE INTO meta SELECT 'not_found', coalesce(sum(value), 0) FROM "
                               "count WHERE object" NOT_FOUND_IDS));
    CB_TRY(cb_execute(profile, "DELETE FROM count WHERE object" NOT_FOUND_IDS));
    CB_TRY(cb_execute(profile, "DELETE FROM object WHERE id" NOT_FOUND_IDS));
    return cb_execute(profile, "UPDATE meta SET value = 1 WHERE key = 'unfinished' AND (SELECT "
                               "value FROM meta WHERE key = 'not_found') > coalesce((SELECT "
                               "sum(value) FROM count GROUP BY object ORDER BY 1 DESC), 0)");
}

void cb_infer_ending(const char *note, struct cb_run_description *run)
{
    static const char *const of_part[] = {"The trace is damaged (", "The replay was interrupted",
                                          "this covers what could be read",
                                          "The recording failed: "};
    for (size_t i = 0; i < CB_ARRAY_SIZE(of_part); i++)
        run->partial |= strstr(note, of_part[i]) != NULL;
    const char *death = strstr(note, "was ended by a signal");
    if (!death)
        return;
    run->signal = CB_SOME_SIGNAL;
    for (int number = 1; number < NSIG; number++) {
        if (strstr(death, cb_format("(%s)", strsignal(number))))
            run->signal = number;
    }
}

static struct cb_error *take_ending(struct cb_result *result, void *run)
{
    cb_infer_ending(cb_result_text(result, ""), run);
    return NULL;
}

static struct cb_error *move_ending_to_meta(struct cb_profile *profile)
{
    struct cb_run_description run = {0};
    CB_TRY(cb_query(profile, "SELECT text FROM note", NULL, 0, take_ending, &run));
    if (run.partial)
        CB_TRY(cb_execute(profile, "REPLACE INTO meta VALUES('partial', 1)"));
    return run.signal
               ? cb_execute_format(profile, "INSERT OR IGNORE INTO meta VALUES('signal', %d)",
                                   (int)run.signal)
               : NULL;
}

static struct cb_error *add_callers(struct cb_profile *profile)
{
    int64_t is_done = false;
    CB_TRY(cb_query_number(profile, "SELECT 1 FROM sqlite_master WHERE name = 'call'", NULL, 0,
                           &is_done));
    if (is_done)
        return NULL;
    return cb_execute(
        profile, "ALTER TABLE location ADD routine TEXT; ALTER TABLE location ADD callee TEXT;"
                 "ALTER TABLE location ADD instruction INTEGER REFERENCES location;"
                 "CREATE TABLE call(id INTEGER PRIMARY KEY, parent INTEGER REFERENCES call,"
                 " location INTEGER REFERENCES location, late INTEGER NOT NULL);"
                 "CREATE TABLE stack(object INTEGER REFERENCES object,"
                 " location INTEGER NOT NULL REFERENCES location, call INTEGER REFERENCES call,"
                 " weight INTEGER NOT NULL)");
}

static struct cb_error *add_time_model(struct cb_profile *profile)
{
    int64_t is_done = false;
    CB_TRY(cb_query_number(profile, "SELECT 1 FROM sqlite_master WHERE name = 'time'", NULL, 0,
                           &is_done));
    if (is_done)
        return NULL;
    return cb_execute(
        profile,
        "ALTER TABLE object ADD huge_pages INTEGER;"
        "CREATE TABLE basic_block(id INTEGER PRIMARY KEY, key INTEGER NOT NULL,"
        " location INTEGER REFERENCES location, instructions INTEGER NOT NULL,"
        " executions REAL NOT NULL);"
        "CREATE TABLE edge(source INTEGER NOT NULL REFERENCES basic_block,"
        " target INTEGER NOT NULL REFERENCES basic_block, executions REAL NOT NULL,"
        " mispredictions REAL NOT NULL, PRIMARY KEY(source, target)) WITHOUT ROWID;"
        "CREATE TABLE instruction(basic_block INTEGER NOT NULL REFERENCES"
        " basic_block, offset INTEGER NOT NULL, class TEXT NOT NULL, vector_bits INTEGER NOT NULL,"
        " reads INTEGER NOT NULL, writes INTEGER NOT NULL, addressing INTEGER NOT NULL,"
        " loads INTEGER NOT NULL, stores INTEGER NOT NULL, fused INTEGER NOT NULL,"
        " local INTEGER NOT NULL, PRIMARY KEY(basic_block, offset)) WITHOUT ROWID;"
        "CREATE TABLE excerpt(number INTEGER NOT NULL, steps TEXT NOT NULL);"
        "CREATE TABLE time(location INTEGER REFERENCES location,"
        " cause TEXT NOT NULL, name TEXT, cycles REAL NOT NULL)");
}

/**
 * Builds between 0.1.0 and 0.2.0 wrote format 1 with some of this done, so each part looks first.
 */
static struct cb_error *migrate_from_1(struct cb_profile *profile)
{
    CB_TRY(add_callers(profile));
    CB_TRY(add_time_model(profile));
    CB_TRY(move_not_found_to_meta(profile));
    CB_TRY(move_ending_to_meta(profile));
    return mask_command(profile);
}

/** The first step leads from format 1 to 2, and so on. */
static struct cb_error *(*const steps[])(struct cb_profile *profile) = {migrate_from_1};
_Static_assert(CB_ARRAY_SIZE(steps) + 1 == CB_PROFILE_FORMAT_VERSION, "each format has its step");

struct cb_error *cb_check_format_version(const char *name, uint32_t version)
{
    if (version > CB_PROFILE_FORMAT_VERSION)
        return cb_error_create("%s has format version %u, and this cacheblame reads up to version "
                               "%d; use a newer cacheblame",
                               name, version, CB_PROFILE_FORMAT_VERSION);
    return version ? NULL : cb_error_create("%s is damaged: it has no format version", name);
}

struct cb_error *cb_migrate_profile(struct cb_profile *profile, uint32_t version)
{
    for (; version < CB_PROFILE_FORMAT_VERSION; version++) {
        CB_TRY(steps[version - 1](profile));
        CB_TRY(cb_execute_format(profile, "PRAGMA user_version = %u", version + 1));
    }
    return NULL;
}
