/* SPDX-License-Identifier: MIT */
#include "collect/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

static _Noreturn void run_child(int socket, char *const *arguments, char *const *settings)
{
    char go;
    if (TEMP_FAILURE_RETRY(read(socket, &go, 1)) == 1) {
        for (; *settings; settings++)
            putenv(*settings);
        execvp(arguments[0], arguments);
        int errnum = errno;
        send(socket, &errnum, sizeof(errnum), MSG_NOSIGNAL);
    }
    _exit(EXIT_FAILURE);
}

struct cb_error *cb_launch_init(struct cb_launch *launch, char *const *arguments,
                                char *const *settings)
{
    /* If the socket took the place of a closed stderr, a message would release the child. */
    int filler;
    do
        filler = open("/", O_PATH | O_CLOEXEC);
    while (filler >= 0 && filler <= STDERR_FILENO);
    cb_close_pointee(&filler);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return cb_error_from_errno(errno, "cannot start %s", arguments[0]);
    /* An ignored SIGCHLD would lose the status. The program still inherits it as it was. */
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
    pid_t pid = fork();
    if (pid == 0) {
        signal(SIGCHLD, on_child);
        close(ends[0]);
        run_child(ends[1], arguments, settings);
    }
    int fork_errno = errno;
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return cb_error_from_errno(fork_errno, "cannot start %s", arguments[0]);
    }
    *launch = (struct cb_launch){.pid = pid, .socket = ends[0]};
    return NULL;
}

void cb_launch_deinit(struct cb_launch *launch)
{
    if (!launch->pid || launch->socket < 0)
        return;
    close(launch->socket);
    cb_launch_poll(launch, true);
}

void cb_launch_go(const struct cb_launch *launch)
{
    send(launch->socket, "", 1, MSG_NOSIGNAL);
}

int cb_launch_release(struct cb_launch *launch)
{
    int errnum = 0;
    cb_launch_go(launch);
    if (TEMP_FAILURE_RETRY(read(launch->socket, &errnum, sizeof(errnum))) > 0)
        cb_launch_poll(launch, true);
    close(launch->socket);
    launch->socket = -1;
    return errnum;
}

bool cb_launch_poll(struct cb_launch *launch, bool wait)
{
    /* The kernel also reports the child's stops to us while another of our threads traces it. */
    for (siginfo_t info; launch->pid; sched_yield()) {
        info.si_pid = 0;
        int failed = TEMP_FAILURE_RETRY(
            waitid(P_PID, launch->pid, &info, WEXITED | WNOWAIT | (wait ? 0 : WNOHANG)));
        if (failed || (info.si_pid && info.si_code != CLD_TRAPPED)) {
            struct rusage usage = {0};
            wait4(launch->pid, &launch->status, WNOHANG, &usage);
            launch->kernel_ns = (uint64_t)usage.ru_stime.tv_sec * 1000000000 +
                                (uint64_t)usage.ru_stime.tv_usec * 1000;
            launch->pid = 0;
        }
        if (!wait)
            break;
    }
    return !launch->pid;
}

/** 0 if the file can be run, or else the reason. */
static int check_program(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return errno;
    return S_ISREG(status.st_mode) && access(path, X_OK) == 0 ? 0 : EACCES;
}

char *cb_find_program(const char *name)
{
    if (strchr(name, '/'))
        return (errno = check_program(name)) ? NULL : strdup(name);
    int reason = ENOENT;
    for (const char *folders = getenv("PATH") ?: "/bin:/usr/bin"; *name; folders++) {
        int length = (int)strcspn(folders, ":");
        char *path;
        if (asprintf(&path, "%.*s%s%s", length, folders, length ? "/" : "./", name) < 0)
            return NULL;
        int problem = check_program(path);
        if (!problem)
            return path;
        reason = problem == EACCES && access(path, F_OK) == 0 ? EACCES : reason;
        free(path);
        folders += length;
        if (!*folders)
            break;
    }
    errno = reason;
    return NULL;
}
