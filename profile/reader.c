/* SPDX-License-Identifier: MIT */
#include "profile/reader.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <stdio.h>
#include <strings.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>

#include "base/process.h"
#include "profile/levels.h"
#include "profile/migrations.h"
#include "profile/query.h"
#include "profile/rows.h"

#define SQLITE_MAGIC "SQLite format 3"
#define HEADER_SIZE 100
#define PAGE_SIZE_OFFSET 16
#define PAGE_COUNT_OFFSET 28
#define USER_VERSION_OFFSET 60
/** A profile is read into memory whole. */
#define LARGEST_PROFILE (1 << 30)
#define IN_MEMORY "PRAGMA temp_store = MEMORY; PRAGMA journal_mode = OFF;"

static uint32_t header_field(const unsigned char *header, size_t offset)
{
    uint32_t field;
    memcpy(&field, header + offset, sizeof(field));
    return be32toh(field);
}

static const char *hint_for(enum cb_file_kind kind)
{
    if (kind == CB_FILE_PERF_DATA)
        return ": it was written by perf; `cacheblame import` makes one of it";
    if (kind == CB_FILE_TRACE)
        return ": it is a trace; `cacheblame sim --trace` makes one of it";
    return "";
}

/** Tells apart the files that people mix up with a profile, before any of them is read whole. */
static struct cb_error *check_header(int fd, const char *name, uint32_t *version_ret,
                                     uint64_t *size_ret)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || S_ISDIR(status.st_mode))
        return cb_error_from_errno(EISDIR, "cannot read %s", name);
    if (!S_ISREG(status.st_mode))
        return cb_error_create("cannot read %s: not a regular file", name);
    unsigned char header[HEADER_SIZE] = {0};
    ssize_t length = pread(fd, header, sizeof(header), 0);
    if (length < 0)
        return cb_error_from_errno(errno, "cannot read %s", name);
    if (length == 0)
        return cb_error_create("%s is empty, not a cacheblame profile", name);
    if (memcmp(header, SQLITE_MAGIC, CB_MIN((size_t)length, sizeof(SQLITE_MAGIC))) != 0)
        return cb_error_create("%s is not a cacheblame profile%s", name,
                               hint_for(cb_kind_of_content(header, length)));
    if (length < HEADER_SIZE)
        return cb_error_create("%s is truncated: it has only %zd bytes", name, length);
    if (cb_kind_of_content(header, length) != CB_FILE_PROFILE)
        return cb_error_create("%s is not a cacheblame profile: it is another program's SQLite "
                               "database",
                               name);
    *version_ret = header_field(header, USER_VERSION_OFFSET);
    CB_TRY(cb_check_format_version(name, *version_ret));
    uint64_t page_size = header_field(header, PAGE_SIZE_OFFSET) >> 16;
    *size_ret = (page_size == 1 ? 65536 : page_size) * header_field(header, PAGE_COUNT_OFFSET);
    if ((uint64_t)status.st_size < *size_ret)
        return cb_error_create("%s is truncated: it has %jd of %ju bytes", name,
                               (intmax_t)status.st_size, (uintmax_t)*size_ret);
    if (*size_ret > LARGEST_PROFILE)
        return cb_error_create("%s is too large: it has %ju bytes, and the limit is %d GB", name,
                               (uintmax_t)*size_ret, LARGEST_PROFILE >> 30);
    if (*size_ret < HEADER_SIZE)
        return cb_error_create("%s is damaged: its header gives no size", name);
    return NULL;
}

bool cb_is_profile(const char *path)
{
    /* To open a FIFO would release its other end. */
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    CB_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    unsigned char header[HEADER_SIZE];
    return fd >= 0 && pread(fd, header, sizeof(header), 0) == sizeof(header) &&
           cb_kind_of_content(header, sizeof(header)) == CB_FILE_PROFILE;
}

/** Takes @p content, which is from sqlite3_malloc. */
static struct cb_error *adopt_database(struct cb_profile *profile, unsigned char *content,
                                       sqlite3_int64 size)
{
    if (sqlite3_open(":memory:", &profile->database) != SQLITE_OK) {
        sqlite3_free(content);
        return &cb_out_of_memory;
    }
    sqlite3_db_config(profile->database, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_db_config(profile->database, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    CB_TRY_ALLOC(sqlite3_deserialize(profile->database, "main", content, size, size,
                                     SQLITE_DESERIALIZE_FREEONCLOSE |
                                         SQLITE_DESERIALIZE_RESIZEABLE) == SQLITE_OK);
    return cb_execute(profile, IN_MEMORY);
}

/** From memory, so that SQLite needs no locks, which cluster file systems often lack. */
static struct cb_error *load_database(struct cb_profile *profile, int fd, uint64_t size)
{
    unsigned char *content = sqlite3_malloc64(size);
    CB_TRY_ALLOC(content);
    for (uint64_t done = 0; done < size;) {
        ssize_t length = pread(fd, content + done, size - done, (off_t)done);
        if (length <= 0) {
            sqlite3_free(content);
            return cb_error_from_errno(length ? errno : EIO, "cannot read %s", profile->name);
        }
        done += length;
    }
    /* A tool may have left the file in write-ahead mode, which needs a real file. */
    content[18] = content[19] = 1;
    return adopt_database(profile, content, (sqlite3_int64)size);
}

static struct cb_error *take_note(struct cb_result *result, void *context)
{
    struct cb_profile_note note = {cb_result_text(result, "")};
    CB_TRY_ALLOC(cb_vector_push(&((struct cb_profile *)context)->notes, note));
    return NULL;
}

struct cb_error *cb_profile_read_small_tables(struct cb_profile *profile)
{
    CB_TRY(cb_load_run(profile));
    CB_TRY(cb_query(profile, "SELECT text FROM note ORDER BY id", NULL, 0, take_note, profile));
    CB_TRY(cb_read_rows(profile, "id", &profile->metrics));
    cb_vector_for_each (metric, &profile->metrics) {
        if (!metric->unit)
            return cb_error_create("%s is damaged: a metric has an unknown unit", profile->name);
        metric->hertz = metric->unit == CB_UNIT_CYCLES ? profile->run.hertz : 0;
    }
    if (!profile->metrics.count)
        return cb_error_create("%s is damaged: it has no metric", profile->name);
    return NULL;
}

static struct cb_error *read_file(int fd, const char *name, bool validate, struct cb_profile **ret)
{
    uint32_t version = 0;
    uint64_t size = 0;
    CB_TRY(check_header(fd, name, &version, &size));
    CB_CLEANUP(cb_profile_cleanup) struct cb_profile *profile = calloc(1, sizeof(*profile));
    CB_TRY_ALLOC(profile && (profile->name = cb_arena_strdup(&profile->strings, name)));
    CB_TRY(load_database(profile, fd, size));
    CB_TRY(cb_migrate_profile(profile, version));
    CB_TRY(cb_profile_read_small_tables(profile));
    if (validate)
        CB_TRY(cb_validate_profile(profile));
    *ret = CB_TAKE(profile);
    return NULL;
}

struct cb_error *cb_profile_read(int fd, const char *name, struct cb_profile **ret)
{
    return read_file(fd, name, true, ret);
}

struct cb_error *cb_profile_create(const char *name, struct cb_profile **ret)
{
    CB_CLEANUP(cb_profile_cleanup) struct cb_profile *profile = calloc(1, sizeof(*profile));
    CB_TRY_ALLOC(profile && (profile->name = cb_arena_strdup(&profile->strings, name)) &&
                 sqlite3_open_v2(":memory:", &profile->database,
                                 SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) == SQLITE_OK);
    CB_TRY(cb_execute_format(
        profile, IN_MEMORY "PRAGMA application_id = %d; PRAGMA user_version = %d; BEGIN",
        CB_PROFILE_APPLICATION_ID, CB_PROFILE_FORMAT_VERSION));
    CB_TRY(cb_create_tables(profile, ~CB_ROLE_MERGE));
    CB_TRY(cb_execute(profile, "COMMIT"));
    *ret = CB_TAKE(profile);
    return NULL;
}

struct cb_error *cb_profile_write(const struct cb_profile *profile, FILE *out)
{
    sqlite3_int64 size;
    unsigned char *content = sqlite3_serialize(profile->database, "main", &size, 0);
    CB_TRY_ALLOC(content);
    fwrite(content, 1, size, out);
    sqlite3_free(content);
    return NULL;
}

struct cb_error *cb_profile_store(const struct cb_profile *profile, struct cb_output *output)
{
    sqlite3_int64 size;
    unsigned char *content = sqlite3_serialize(profile->database, "main", &size, 0);
    CB_TRY_ALLOC(content);
    struct cb_error *error = cb_output_store(output, content, size);
    sqlite3_free(content);
    return error;
}

struct cb_error *cb_profile_copy(const struct cb_profile *original, struct cb_profile **ret)
{
    CB_CLEANUP(cb_profile_cleanup) struct cb_profile *profile = calloc(1, sizeof(*profile));
    CB_TRY_ALLOC(profile && (profile->name = cb_arena_strdup(&profile->strings, original->name)));
    sqlite3_int64 size;
    unsigned char *content = sqlite3_serialize(original->database, "main", &size, 0);
    CB_TRY_ALLOC(content);
    CB_TRY(adopt_database(profile, content, size));
    CB_TRY(cb_profile_read_small_tables(profile));
    *ret = CB_TAKE(profile);
    return NULL;
}

void cb_profile_destroy(struct cb_profile *profile)
{
    if (!profile)
        return;
    cb_profile_destroy(profile->all_objects);
    sqlite3_close(profile->database);
    cb_vector_deinit(&profile->metrics);
    cb_vector_deinit(&profile->notes);
    cb_arena_deinit(&profile->strings);
    free(profile);
}

/** Whether the writer of a locked profile has nothing left to do but write it once more. */
static bool is_being_finished(int fd)
{
    CB_CLEANUP(cb_profile_cleanup) struct cb_profile *profile = NULL;
    cb_error_destroy(cb_profile_read(fd, "", &profile));
    if (!profile)
        return false;
    const struct cb_run_description *run = &profile->run;
    bool is_local = strcmp(run->host, cb_host_name()) == 0 &&
                    (!run->pid_namespace || run->pid_namespace == cb_own_pid_namespace());
    if (is_local && cb_process_is_stopped((pid_t)run->writer_pid))
        return false;
    if (run->state != CB_STATE_RUNNING)
        return run->state == CB_STATE_COMPLETE;
    return is_local && !cb_process_is_running((pid_t)run->pid);
}

static bool is_same_file(int fd, int folder, const char *path)
{
    struct stat opened, named;
    return fstat(fd, &opened) != 0 || fstatat(folder, path, &named, 0) != 0 ||
           opened.st_ino == named.st_ino;
}

int cb_profile_await(int folder, const char *path, bool *being_written_ret)
{
    for (;;) {
        /* Without O_NONBLOCK, a pipe given by mistake would hang. */
        int fd = openat(folder, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        *being_written_ret = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
        if (fd < 0)
            return fd;
        if (!*being_written_ret)
            flock(fd, LOCK_UN);
        /* A writer also unlocks a file when it has renamed the next save over it. */
        if (*being_written_ret ? !is_being_finished(fd) : is_same_file(fd, folder, path))
            return fd;
        close(fd);
        nanosleep(&(struct timespec){.tv_nsec = 5000000}, NULL);
    }
}

static struct cb_error *open_file(const char *path, bool validate, struct cb_profile **ret)
{
    bool being_written;
    CB_AUTO_CLOSE int fd = cb_profile_await(AT_FDCWD, path, &being_written);
    if (fd < 0)
        return cb_error_from_errno(errno, "cannot open %s", path);
    CB_TRY(read_file(fd, path, validate, ret));
    (*ret)->being_written = being_written;
    return NULL;
}

struct cb_error *cb_profile_open(const char *path, struct cb_profile **ret)
{
    return open_file(path, true, ret);
}

struct cb_error *cb_profile_open_unchecked(const char *path, struct cb_profile **ret)
{
    return open_file(path, false, ret);
}

size_t cb_profile_default_metric(const struct cb_profile *profile)
{
    size_t ranked_by = profile->run.ranked_by.value;
    return ranked_by < profile->metrics.count ? ranked_by : 0;
}

struct cb_error *cb_profile_find_level(const struct cb_profile *profile, const char *level,
                                       size_t *ret)
{
    char levels[1024] = "";
    for (size_t i = 0; i < profile->metrics.count; i++) {
        const char *name = cb_metric_name(&profile->metrics.items[i]);
        if (!name)
            continue;
        *ret = i;
        if (strcasecmp(name, level) == 0)
            return NULL;
        size_t used = strlen(levels);
        snprintf(levels + used, sizeof(levels) - used, "%s%s", used ? ", " : "", name);
    }
    if (profile->metrics.count > 1 || profile->metrics.items->level)
        return cb_error_create("%s has no level '%s'; it has %s", profile->name, level, levels);
    return cb_error_create("%s has no level '%s': its source, %s, does not tell cache levels apart",
                           profile->name, level, profile->run.source);
}
