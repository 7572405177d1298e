/* SPDX-License-Identifier: MIT */
#include "collect/process/perf_maps.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "base/process.h"

#define MOST_PROCESSES 256
#define MOST_NAMES (1 << 20)
#define LONGEST_LINE 1024
/** In /proc/PID/stat, counted from the field after the name. */
#define START_TIME_FIELD 20

static void forget_lines(struct cb_perf_map *map)
{
    cb_block_tree_deinit(&map->code);
    cb_vector_deinit(&map->names);
    cb_arena_deinit(&map->arena);
}

void cb_perf_maps_deinit(struct cb_perf_maps *maps)
{
    cb_vector_for_each (map, &maps->maps) {
        if (map->folder >= 0)
            close(map->folder);
        forget_lines(map);
    }
    cb_vector_deinit(&maps->maps);
}

/** The last number on the line of @p status that starts with @p key, or @p otherwise. */
static long last_number(const char *status, const char *key, long otherwise)
{
    const char *line = strstr(status, key);
    if (!line)
        return otherwise;
    line += strlen(key);
    const char *tab = memrchr(line, '\t', strcspn(line, "\n"));
    return tab ? strtol(tab, NULL, 10) : otherwise;
}

static time_t start_time(pid_t proc_id, time_t otherwise)
{
    char stat[1024];
    cb_read_small_file(stat, sizeof(stat), "/proc/%d/stat", proc_id);
    const char *field = strrchr(stat, ')');
    for (int i = 0; field && i < START_TIME_FIELD; i++)
        field = strchr(field + 1, ' ');
    struct timespec uptime;
    if (!field || clock_gettime(CLOCK_BOOTTIME, &uptime) != 0)
        return otherwise;
    return time(NULL) - uptime.tv_sec + strtol(field, NULL, 10) / sysconf(_SC_CLK_TCK);
}

static int open_private_folder(pid_t proc_id)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/root/tmp", proc_id);
    struct stat theirs, ours;
    if (stat(path, &theirs) != 0 ||
        (stat("/tmp", &ours) == 0 && ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino))
        return -1;
    return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

struct cb_error *cb_perf_maps_expect(struct cb_perf_maps *maps, pid_t pid, time_t run_started)
{
    cb_vector_for_each (map, &maps->maps) {
        if (map->pid == pid)
            return NULL;
    }
    if (maps->maps.count == MOST_PROCESSES)
        return NULL;
    pid_t proc_id = cb_proc_id(pid);
    char status[4096];
    cb_read_small_file(status, sizeof(status), "/proc/%d/status", proc_id);
    struct cb_perf_map map = {
        .pid = pid,
        .inner_pid = (pid_t)last_number(status, "\nNSpid:", pid),
        .user = (uid_t)last_number(status, "\nUid:", geteuid()),
        /* Each of the clocks is rounded to seconds. */
        .started = start_time(proc_id, run_started) - 2,
    };
    CB_TRY_ALLOC(cb_vector_push(&maps->maps, map));
    maps->maps.items[maps->maps.count - 1].folder = open_private_folder(proc_id);
    return NULL;
}

/** Anybody can put a file, a link or a pipe under that name. Null unless it is the process's. */
static FILE *open_map(const struct cb_perf_map *map)
{
    char name[64];
    snprintf(name, sizeof(name), "%sperf-%d.map", map->folder < 0 ? "/tmp/" : "", map->inner_pid);
    int fd = openat(map->folder < 0 ? AT_FDCWD : map->folder, name,
                    O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    struct stat status;
    bool is_own = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
                  (status.st_uid == map->user || !status.st_uid) && status.st_mtime >= map->started;
    FILE *file = is_own ? fdopen(fd, "r") : NULL;
    if (!file)
        close(fd);
    return file;
}

/** Code that is generated later takes the place of what it overlaps. */
static struct cb_error *add_line(struct cb_perf_map *map, const char *line)
{
    char *after_start, *name;
    struct cb_block block = {.start = strtoull(line, &after_start, 16), .id = map->names.count};
    block.size = strtoull(after_start, &name, 16);
    if (!block.size || *name++ != ' ' || *name == '\n')
        return NULL;
    const char *kept = cb_arena_strndup(&map->arena, name, strcspn(name, "\n"));
    CB_TRY_ALLOC(kept && cb_vector_push(&map->names, kept) &&
                 cb_block_tree_insert(&map->code, &block, NULL, NULL));
    return NULL;
}

static struct cb_error *read_lines(struct cb_perf_map *map, FILE *file)
{
    struct stat status;
    if (fstat(fileno(file), &status) != 0)
        return NULL;
    /* Some runtimes append to the file, and others write it anew. */
    uint64_t version =
        cb_hash_add(cb_hash_add(status.st_size, status.st_mtim.tv_sec), status.st_mtim.tv_nsec);
    if (version == map->version)
        return NULL;
    map->version = version;
    forget_lines(map);
    char line[LONGEST_LINE];
    while (map->names.count < MOST_NAMES && fgets(line, sizeof(line), file)) {
        /* A long name is cut short. A line without an end is still being written. */
        int last = strchr(line, '\n') ? '\n' : 0;
        while (last != '\n' && last != EOF)
            last = getc(file);
        if (last == EOF)
            break;
        CB_TRY(add_line(map, line));
    }
    return NULL;
}

struct cb_error *cb_perf_maps_update(struct cb_perf_maps *maps)
{
    cb_vector_for_each (map, &maps->maps) {
        FILE *file = open_map(map);
        if (!file)
            continue;
        struct cb_error *error = read_lines(map, file);
        fclose(file);
        CB_TRY(error);
    }
    return NULL;
}

const char *cb_perf_maps_name(const struct cb_perf_maps *maps, uint64_t address)
{
    const char *name = NULL;
    cb_vector_for_each (map, &maps->maps) {
        const struct cb_block *block =
            cb_block_tree_find(&map->code, address, &(struct cb_extent){0, UINT64_MAX});
        if (!block)
            continue;
        if (name && strcmp(name, map->names.items[block->id]) != 0)
            return NULL;
        name = map->names.items[block->id];
    }
    return name;
}
