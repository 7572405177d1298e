/* SPDX-License-Identifier: MIT */
#include "profile/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "profile/reader.h"

/** One SQLite page. */
#define SMALLEST_PROFILE 4096

struct cb_output {
    struct cb_arena strings;
    const char *name;
    /**
     * The folder stays open, so the profile lands there wherever the folder moves. -1 to discard.
     */
    int folder;
    const char *file, *temporary;
    /** The latest content, locked. */
    int fd;
};

static struct cb_error *unwritable(const struct cb_output *output, int errnum)
{
    return cb_error_from_errno(errnum, "cannot write the profile to %s", output->name);
}

/** Writes through a symbolic link instead of replacing it. */
static const char *follow_links(struct cb_output *output, const char *path)
{
    char target[PATH_MAX];
    ssize_t length;
    for (int hops = 0; path && hops < 40 && (length = readlink(path, target, PATH_MAX - 1)) > 0;
         hops++) {
        target[length] = '\0';
        int kept = target[0] == '/' ? 0 : (int)(cb_base_name(path) - path);
        path = cb_arena_printf(&output->strings, "%.*s%s", kept, path, target);
    }
    return path;
}

static int create_temporary(const struct cb_output *output)
{
    unlinkat(output->folder, output->temporary, 0);
    return openat(output->folder, output->temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

static struct cb_error *open_folder(struct cb_output *output)
{
    if (!*output->name)
        return cb_error_create("the profile's file name is empty");
    struct stat status, null_device;
    if (stat(output->name, &status) == 0) {
        if (S_ISCHR(status.st_mode) && stat("/dev/null", &null_device) == 0 &&
            status.st_rdev == null_device.st_rdev)
            return NULL;
        if (S_ISDIR(status.st_mode))
            return unwritable(output, EISDIR);
        if (!S_ISREG(status.st_mode))
            return cb_error_create("cannot write the profile to %s: not a regular file",
                                   output->name);
    } else if (errno != ENOENT || cb_ends_with(output->name, "/")) {
        return unwritable(output, errno);
    }
    const char *path = follow_links(output, output->name);
    CB_TRY_ALLOC(path);
    char *folder = cb_arena_strdup(&output->strings, path);
    output->file = cb_base_name(path);
    output->temporary = cb_arena_printf(&output->strings, ".%s.%d.tmp", output->file, getpid());
    CB_TRY_ALLOC(folder && output->temporary);
    output->folder = open(dirname(folder), O_PATH | O_DIRECTORY | O_CLOEXEC);
    CB_AUTO_CLOSE int trial = output->folder < 0 ? -1 : create_temporary(output);
    if (trial < 0)
        return unwritable(output, errno);
    /*
     * Writing past a limit on file size would end us. Ignoring the signal would affect the program.
     */
    struct rlimit limit;
    bool no_room = getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < SMALLEST_PROFILE;
    int errnum = no_room ? EFBIG : write(trial, "", 1) == 1 ? 0 : errno;
    unlinkat(output->folder, output->temporary, 0);
    return errnum ? unwritable(output, errnum) : NULL;
}

struct cb_error *cb_output_create(const char *path, struct cb_output **ret)
{
    struct cb_output *output = malloc(sizeof(*output));
    CB_TRY_ALLOC(output);
    *output = (struct cb_output){.folder = -1, .fd = -1};
    output->name = cb_arena_strdup(&output->strings, path);
    struct cb_error *error = output->name ? open_folder(output) : &cb_out_of_memory;
    if (error)
        cb_output_destroy(output);
    else
        *ret = output;
    return error;
}

void cb_output_destroy(struct cb_output *output)
{
    if (!output)
        return;
    cb_close_pointee(&output->fd);
    cb_close_pointee(&output->folder);
    cb_arena_deinit(&output->strings);
    free(output);
}

/** "run.db" becomes "run.1234.db". */
static const char *with_pid(struct cb_output *output, const char *path)
{
    const char *dot = strrchr(cb_base_name(path), '.');
    int stem = (int)(dot && dot != cb_base_name(path) ? (size_t)(dot - path) : strlen(path));
    return cb_arena_printf(&output->strings, "%.*s.%d%s", stem, path, getpid(), path + stem);
}

/** Moves an earlier profile aside, unless its writer still runs. */
static struct cb_error *make_way(struct cb_output *output, bool *in_use_ret)
{
    CB_AUTO_CLOSE int earlier = cb_profile_await(output->folder, output->file, in_use_ret);
    if (*in_use_ret || faccessat(output->folder, output->file, F_OK, 0) != 0)
        return NULL;
    /* Another run may be starting at this very moment. */
    struct stat opened, named;
    *in_use_ret = earlier >= 0 && fstat(earlier, &opened) == 0 &&
                  fstatat(output->folder, output->file, &named, 0) == 0 &&
                  ((flock(earlier, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) ||
                   opened.st_ino != named.st_ino);
    if (*in_use_ret)
        return NULL;
    const char *old = cb_arena_printf(&output->strings, "%s.old", output->file);
    CB_TRY_ALLOC(old);
    if (renameat(output->folder, output->file, output->folder, old) != 0 && errno != ENOENT)
        return cb_error_from_errno(errno, "cannot keep the earlier profile as %s", old);
    return NULL;
}

static struct cb_error *claim_name(struct cb_output *output)
{
    bool in_use;
    CB_TRY(make_way(output, &in_use));
    if (!in_use) {
        if (renameat2(output->folder, output->temporary, output->folder, output->file,
                      RENAME_NOREPLACE) == 0)
            return NULL;
        /* Some network file systems lack the flag. */
        in_use = errno == EEXIST;
    }
    if (in_use) {
        CB_TRY_ALLOC(output->file = with_pid(output, output->file));
        CB_TRY_ALLOC(output->name = with_pid(output, output->name));
    }
    if (renameat(output->folder, output->temporary, output->folder, output->file) != 0)
        return unwritable(output, errno);
    return NULL;
}

static struct cb_error *fill_and_publish(struct cb_output *output, int fd, const char *content,
                                         size_t size)
{
    while (size) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, content, size));
        if (written < 0)
            return unwritable(output, errno);
        content += written;
        size -= written;
    }
    if (output->folder < 0)
        return NULL;
    flock(fd, LOCK_EX | LOCK_NB);
    if (output->fd < 0)
        return claim_name(output);
    if (renameat(output->folder, output->temporary, output->folder, output->file) != 0)
        return unwritable(output, errno);
    return NULL;
}

struct cb_error *cb_output_store(struct cb_output *output, const void *content, size_t size)
{
    int fd = output->folder < 0 ? memfd_create("profile", MFD_CLOEXEC) : create_temporary(output);
    if (fd < 0)
        return unwritable(output, errno);
    struct cb_error *error = fill_and_publish(output, fd, content, size);
    if (error) {
        close(fd);
        if (output->folder >= 0)
            unlinkat(output->folder, output->temporary, 0);
        return error;
    }
    cb_close_pointee(&output->fd);
    output->fd = fd;
    return NULL;
}

const char *cb_output_name(const struct cb_output *output)
{
    return output->name;
}

int cb_output_fd(const struct cb_output *output)
{
    return output->fd;
}
