/* SPDX-License-Identifier: MIT */
/* Refuses O_TMPFILE, as NFS does. With KILL_AT_FCHMOD, dies before a version is made public. */
#include <errno.h>
#include <linux/fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))

EXPORT int openat(int folder, const char *path, int flags, mode_t mode);
EXPORT int fchmod(int fd, mode_t mode);

int openat(int folder, const char *path, int flags, mode_t mode)
{
    if ((flags & O_TMPFILE) != O_TMPFILE)
        return (int)syscall(SYS_openat, folder, path, flags, mode);
    errno = EOPNOTSUPP;
    return -1;
}

int fchmod(int fd, mode_t mode)
{
    if (getenv("KILL_AT_FCHMOD"))
        raise(SIGKILL);
    return (int)syscall(SYS_fchmod, fd, mode);
}
