/* SPDX-License-Identifier: MIT */
#include "profile/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "profile/reader.h"

/** One SQLite page. */
#define SMALLEST_PROFILE 4096
/** A save opens the new version twice, or the new and the earlier profile. */
#define SPARE_DESCRIPTORS 3

struct cb_output {
    struct cb_arena strings;
    const char *name;
    /**
     * The folder stays open, so the profile lands there wherever the folder moves. -1 to discard.
     */
    int folder;
    const char *folder_path, *file, *temporary;
    /** The latest content, locked. */
    int fd;
    /** Held between saves, so that those work when all other descriptors are taken. */
    int spares[SPARE_DESCRIPTORS];
    size_t spare_count;
    bool overwrites;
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

static void hold_spares(struct cb_output *output)
{
    while (output->spare_count < SPARE_DESCRIPTORS) {
        int fd = open("/", O_PATH | O_CLOEXEC);
        /* A profile must never get the number of a standard stream that is closed. */
        if (fd >= 0 && fd <= STDERR_FILENO)
            continue;
        if (fd < 0)
            return;
        output->spares[output->spare_count++] = fd;
    }
}

static void release_spares(struct cb_output *output)
{
    while (output->spare_count)
        close(output->spares[--output->spare_count]);
}

static bool fill(int fd, const char *content, size_t size)
{
    for (ssize_t written; size; content += written, size -= written) {
        if ((written = TEMP_FAILURE_RETRY(write(fd, content, size))) < 0)
            return false;
    }
    /* A network file system tells of a full disk only when a descriptor is closed. */
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return copy >= 0 && close(copy) == 0;
}

/** A file that vanishes with its writer. -1 where the file system has no such files. */
static int create_unnamed(const struct cb_output *output)
{
    return openat(output->folder, ".", O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666);
}

static bool give_name(const struct cb_output *output, int unnamed)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/self/fd/%d", unnamed);
    return linkat(AT_FDCWD, path, output->folder, output->temporary, AT_SYMLINK_FOLLOW) == 0;
}

/** The file is private until it is whole. */
static struct cb_error *write_named(const struct cb_output *output, const void *content,
                                    size_t size)
{
    CB_AUTO_CLOSE int fd =
        openat(output->folder, output->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 || !fill(fd, content, size))
        return unwritable(output, errno);
    mode_t mask = umask(077);
    umask(mask);
    fchmod(fd, 0666 & ~mask);
    return NULL;
}

/** After an error too, the caller removes the temporary file. */
static struct cb_error *write_temporary(const struct cb_output *output, const void *content,
                                        size_t size)
{
    unlinkat(output->folder, output->temporary, 0);
    int unnamed = create_unnamed(output);
    int errnum = unnamed < 0 || fill(unnamed, content, size) ? 0 : errno;
    bool named = unnamed >= 0 && !errnum && give_name(output, unnamed);
    cb_close_pointee(&unnamed);
    if (errnum)
        return unwritable(output, errnum);
    return named ? NULL : write_named(output, content, size);
}

static struct cb_error *try_writing(const struct cb_output *output)
{
    static const char page[SMALLEST_PROFILE];
    struct cb_error *error = write_temporary(output, page, sizeof(page));
    unlinkat(output->folder, output->temporary, 0);
    return error;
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
    folder = dirname(folder);
    if ((output->folder = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
        return unwritable(output, errno);
    CB_AUTO_FREE char *absolute = realpath(folder, NULL);
    CB_TRY_ALLOC(output->folder_path = cb_arena_strdup(&output->strings, absolute ?: folder));
    return try_writing(output);
}

/** A build script may remove the folder and make it again. */
static void follow_new_folder(struct cb_output *output)
{
    struct stat status;
    if (fstat(output->folder, &status) == 0 && status.st_nlink)
        return;
    int folder = open(output->folder_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return;
    close(output->folder);
    output->folder = folder;
    cb_close_pointee(&output->fd);
    output->fd = -1;
}

struct cb_error *cb_output_create(const char *path, struct cb_output **ret)
{
    struct cb_output *output = malloc(sizeof(*output));
    CB_TRY_ALLOC(output);
    *output = (struct cb_output){.folder = -1, .fd = -1};
    output->name = cb_arena_strdup(&output->strings, path);
    struct cb_error *error = output->name ? open_folder(output) : &cb_out_of_memory;
    if (error) {
        cb_output_destroy(output);
        return error;
    }
    hold_spares(output);
    *ret = output;
    return NULL;
}

void cb_output_destroy(struct cb_output *output)
{
    if (!output)
        return;
    release_spares(output);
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

/** Sets @p fd_ret after an error too. */
static struct cb_error *publish(struct cb_output *output, const void *content, size_t size,
                                int *fd_ret)
{
    if (output->folder < 0) {
        *fd_ret = memfd_create("profile", MFD_CLOEXEC);
        return *fd_ret >= 0 && fill(*fd_ret, content, size) ? NULL : unwritable(output, errno);
    }
    follow_new_folder(output);
    CB_TRY(write_temporary(output, content, size));
    /* NFS locks only what is open for writing, which a umask may forbid. */
    if ((*fd_ret = openat(output->folder, output->temporary, O_RDWR | O_CLOEXEC)) < 0 &&
        (*fd_ret = openat(output->folder, output->temporary, O_RDONLY | O_CLOEXEC)) < 0)
        return unwritable(output, errno);
    flock(*fd_ret, LOCK_EX | LOCK_NB);
    if (output->fd < 0 && !output->overwrites)
        return claim_name(output);
    if (renameat(output->folder, output->temporary, output->folder, output->file) != 0)
        return unwritable(output, errno);
    return NULL;
}

struct cb_error *cb_output_store(struct cb_output *output, const void *content, size_t size)
{
    release_spares(output);
    int fd = -1;
    struct cb_error *error = publish(output, content, size, &fd);
    if (error && output->folder >= 0)
        unlinkat(output->folder, output->temporary, 0);
    cb_close_pointee(error ? &fd : &output->fd);
    if (!error)
        output->fd = fd;
    hold_spares(output);
    return error;
}

void cb_output_overwrite(struct cb_output *output)
{
    output->overwrites = true;
}

bool cb_output_is_stored(const struct cb_output *output)
{
    struct stat status;
    return fstat(output->fd, &status) == 0 && status.st_nlink;
}

const char *cb_output_name(const struct cb_output *output)
{
    return output->name;
}

int cb_output_fd(const struct cb_output *output)
{
    return output->fd;
}
