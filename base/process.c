/* SPDX-License-Identifier: MIT */
#include "base/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/hash.h"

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

/** PID namespaces nest no deeper. */
#define MAX_LEVELS 33
/** PIDFD_THREAD, from Linux 6.9 on. */
#define ANY_THREAD O_EXCL

/** Reads the numbers on the line of a file that starts with @p key. Returns how many there are. */
static CB_PRINTF(3, 4) size_t read_ids(pid_t ids[MAX_LEVELS], const char *key,
                                       const char *path_format, ...)
{
    char path[96];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof(path), path_format, arguments);
    va_end(arguments);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    CB_AUTO_FREE char *line = NULL;
    size_t capacity = 0, count = 0;
    while (!count && getline(&line, &capacity, file) > 0) {
        char *next = cb_starts_with(line, key) ? line + strlen(key) : NULL;
        while (next && count < MAX_LEVELS && (ids[count] = (pid_t)strtol(next, &next, 10)) > 0)
            count++;
    }
    fclose(file);
    return count;
}

/** How deep our PID namespace lies below that of /proc: the index of our id in an NSpid line. */
static size_t own_level(void)
{
    static size_t known_levels;
    pid_t ids[MAX_LEVELS];
    size_t levels = __atomic_load_n(&known_levels, __ATOMIC_RELAXED)
                        ?: read_ids(ids, "NSpid:", "/proc/self/status");
    __atomic_store_n(&known_levels, levels, __ATOMIC_RELAXED);
    return levels ? levels - 1 : 0;
}

pid_t cb_proc_id(pid_t id)
{
    if (!own_level())
        return id;
    /* pidfd_open takes an id of our namespace, and fdinfo shows the id of /proc's namespace. */
    CB_AUTO_CLOSE int fd = (int)syscall(SYS_pidfd_open, id, 0);
    if (fd < 0)
        fd = (int)syscall(SYS_pidfd_open, id, ANY_THREAD);
    pid_t ids[MAX_LEVELS];
    return fd >= 0 && read_ids(ids, "Pid:", "/proc/self/fdinfo/%d", fd) ? ids[0] : 0;
}

pid_t cb_process_of(pid_t tid)
{
    pid_t ids[MAX_LEVELS];
    size_t level = own_level();
    return read_ids(ids, level ? "NStgid:" : "Tgid:", "/proc/%d/status", cb_proc_id(tid)) > level
               ? ids[level]
               : 0;
}

uint64_t cb_own_pid_namespace(void)
{
    struct stat status;
    return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}

static bool parse_stat(const char *line, struct cb_process_stat *ret)
{
    /* Fields count from 1, as in proc(5). The flags are the kernel's PF_EXITING and PF_KTHREAD. */
    enum {
        STATE = 3,
        PARENT = 4,
        FLAGS = 9,
        MAPPED = 23,
        CODE_END = 27,
        STACK_START = 28,
        EXIT_CODE = 52,
        EXITING = 0x4,
        KERNEL_THREAD = 0x200000
    };
    *ret = (struct cb_process_stat){0};
    /* The name may itself hold blanks and brackets. */
    const char *name = strchr(line, '('), *field = strrchr(line, ')');
    if (!name || !field)
        return false;
    snprintf(ret->name, sizeof(ret->name), "%.*s", (int)(field - name - 1), name + 1);
    for (int number = STATE; (field = strchr(field, ' ')); number++) {
        unsigned long value = strtoul(++field, NULL, 10);
        if (number == STATE) {
            ret->state = *field;
        } else if (number == FLAGS) {
            ret->is_exiting = value & EXITING;
            ret->is_kernel_thread = value & KERNEL_THREAD;
        } else if (number == PARENT) {
            ret->parent = (pid_t)value;
        } else if (number == MAPPED) {
            ret->mapped_bytes = value;
        } else if (number == CODE_END) {
            ret->image = value;
        } else if (number == STACK_START) {
            ret->image = ret->image > 1 ? cb_hash_add(ret->image, value) : 0;
        } else if (number == EXIT_CODE) {
            ret->wait_status = (int)value;
        }
    }
    return true;
}

bool cb_read_process_stat(pid_t pid, struct cb_process_stat *ret)
{
    char line[2048];
    cb_read_small_file(line, sizeof(line), "/proc/%d/stat", cb_proc_id(pid));
    return parse_stat(line, ret);
}

bool cb_read_thread_stat(pid_t pid, pid_t tid, struct cb_process_stat *ret)
{
    char line[2048];
    cb_read_small_file(line, sizeof(line), "/proc/%d/task/%d/stat", pid, tid);
    return parse_stat(line, ret);
}

bool cb_process_is_running(pid_t pid)
{
    if (pid <= 0)
        return false;
    char status[4096];
    if (cb_read_small_file(status, sizeof(status), "/proc/%d/status", cb_proc_id(pid)) < 0)
        return kill(pid, 0) == 0 || errno == EPERM;
    return !strstr(status, "\nState:\tZ") || !strstr(status, "\nThreads:\t1\n");
}

bool cb_process_is_stopped(pid_t pid)
{
    struct cb_process_stat stat;
    return cb_read_process_stat(pid, &stat) && stat.state == 'T';
}

bool cb_read_process_memory(pid_t pid, uint64_t address, void *buffer, size_t size)
{
    struct iovec local = {buffer, size}, remote = {(void *)address, size};
    return process_vm_readv(pid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

bool cb_list_threads(pid_t pid, cb_thread_list *threads)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/task", cb_proc_id(pid));
    size_t level = own_level();
    bool fits = cb_vector_push(threads, pid);
    DIR *folder = opendir(path);
    for (struct dirent *entry; fits && folder && (entry = readdir(folder));) {
        pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10), ids[MAX_LEVELS];
        if (tid && level)
            tid = read_ids(ids, "NSpid:", "%s/%d/status", path, tid) > level ? ids[level] : 0;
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

/** The last perf event of a process comes a moment before its end. */
#define PATIENCE_MS 50

/** The start of struct pidfd_info, which older headers lack. */
struct process_info {
    uint64_t mask, cgroup;
    uint32_t ids[11];
    int32_t wait_status;
};
#define GET_INFO _IOWR(0xff, 11, struct process_info)
#define INFO_OF_EXIT 8

int cb_watch_process(pid_t pid)
{
    return (int)syscall(SYS_pidfd_open, pid, 0);
}

bool cb_find_wait_status(int watch, pid_t pid, int *ret)
{
    if (watch < 0 || poll(&(struct pollfd){watch, POLLIN, 0}, 1, PATIENCE_MS) <= 0)
        return false;
    struct cb_process_stat stat;
    bool was_zombie = cb_read_process_stat(pid, &stat) && stat.state == 'Z';
    struct process_info info = {.mask = INFO_OF_EXIT};
    bool was_reaped = ioctl(watch, GET_INFO, &info) == 0 && info.mask & INFO_OF_EXIT;
    if (was_zombie || was_reaped)
        *ret = was_reaped ? info.wait_status : stat.wait_status;
    return was_zombie || was_reaped;
}

struct cb_error *
cb_visit_mappings(pid_t pid,
                  struct cb_error *(*visit)(void *context, const struct cb_listed_mapping *mapping),
                  void *context)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/maps", cb_proc_id(pid));
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    CB_AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    struct cb_error *error = NULL;
    while (!error && getline(&line, &capacity, file) > 0) {
        line[strcspn(line, "\n")] = '\0';
        struct cb_listed_mapping mapping;
        char permissions[5];
        int path_start = 0;
        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n",
                   &mapping.start, &mapping.end, permissions, &mapping.file_offset, &mapping.inode,
                   &path_start) < 5 ||
            !path_start)
            continue;
        mapping.path = line + path_start;
        mapping.is_readable = strchr(permissions, 'r');
        mapping.is_writable = strchr(permissions, 'w');
        mapping.is_executable = strchr(permissions, 'x');
        mapping.is_shared = strchr(permissions, 's');
        error = visit(context, &mapping);
    }
    fclose(file);
    return error;
}

bool cb_wants_huge_pages(pid_t pid, uint64_t address)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/smaps", cb_proc_id(pid));
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    CB_AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    bool is_there = false, wants = false;
    while (getline(&line, &capacity, file) > 0) {
        uint64_t start, end;
        if (sscanf(line, "%" SCNx64 "-%" SCNx64, &start, &end) == 2)
            is_there = start <= address && address < end;
        if (is_there && cb_starts_with(line, "VmFlags:")) {
            /* MADV_HUGEPAGE, and hugetlbfs. */
            wants = strstr(line, " hg") || strstr(line, " ht");
            break;
        }
    }
    fclose(file);
    return wants;
}
