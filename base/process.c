/* SPDX-License-Identifier: MIT */
#include "base/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/uio.h>

ssize_t cb_read_small_file(char *buffer, size_t capacity, const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof(path), path_format, arguments);
    va_end(arguments);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, buffer, capacity - 1);
    int saved_errno = errno;
    cb_close_pointee(&fd);
    errno = saved_errno;
    if (length > 0 && buffer[length - 1] == '\n')
        length--;
    buffer[CB_MAX(length, 0)] = '\0';
    return length;
}

bool cb_process_is_running(pid_t pid)
{
    if (pid <= 0)
        return false;
    char status[4096];
    if (cb_read_small_file(status, sizeof(status), "/proc/%d/status", pid) < 0)
        return kill(pid, 0) == 0 || errno == EPERM;
    return !strstr(status, "\nState:\tZ") || !strstr(status, "\nThreads:\t1\n");
}

bool cb_process_is_stopped(pid_t pid)
{
    char status[512];
    cb_read_small_file(status, sizeof(status), "/proc/%d/status", pid);
    return strstr(status, "\nState:\tT");
}

bool cb_read_process_memory(pid_t pid, uint64_t address, void *buffer, size_t size)
{
    struct iovec local = {buffer, size}, remote = {(void *)address, size};
    return process_vm_readv(pid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

bool cb_list_threads(pid_t pid, cb_thread_list *threads)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/task", pid);
    bool fits = cb_vector_push(threads, pid);
    DIR *folder = opendir(path);
    for (struct dirent *entry; fits && folder && (entry = readdir(folder));) {
        pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
        fits = !tid || tid == pid || cb_vector_push(threads, tid);
    }
    if (folder)
        closedir(folder);
    return fits;
}

const char *cb_host_name(void)
{
    static char name[HOST_NAME_MAX + 1];
    if (!*name)
        gethostname(name, HOST_NAME_MAX);
    return name;
}

void cb_raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}
