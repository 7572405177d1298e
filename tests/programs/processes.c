/* SPDX-License-Identifier: MIT */
/* Starts, replaces and ends processes, and checks that it meets nothing of the profiler's. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "tests/programs/workload.h"

static char *self, **arguments;

static void work(void)
{
    char *work_area = malloc(room_for(120));
    expect("work_area", fault_in_new(work_area, 120));
}

static void work_first(void)
{
    char *first_area = malloc(room_for(70));
    expect("first_area", fault_in_new(first_area, 70));
}

static void await(pid_t child, int expected)
{
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == expected);
}

static void children(void)
{
    char *for_elder = malloc(room_for(200));
    char *for_younger = malloc(room_for(200));
    pid_t elder = fork();
    if (elder == 0) {
        prctl(PR_SET_NAME, "elder");
        expect("for_elder", fault_in_new(for_elder, 200));
        /* This must not end the block's life in the other processes. */
        free(for_younger);
        work();
        _exit(0);
    }
    await(elder, 0);
    pid_t younger = fork();
    if (younger == 0) {
        prctl(PR_SET_NAME, "younger");
        expect("for_younger", fault_in_new(for_younger, 150));
        _exit(0);
    }
    await(younger, 0);
    work_first();
}

static atomic_bool stop;

static void *allocate_until_stopped(void *unused)
{
    for (unsigned i = 0; !stop; i++) {
        void *block = malloc(100 + i % 2000);
        keep(block);
        free(block);
        if (i % 200 == 0)
            usleep(1);
    }
    return unused;
}

static void fork_storm(void)
{
    const size_t forks = rounds(200);
    pthread_t threads[3];
    for (size_t i = 0; i < COUNT(threads); i++)
        CHECK(pthread_create(&threads[i], NULL, allocate_until_stopped, NULL) == 0);
    for (size_t i = 0; i < forks; i++) {
        pid_t child = fork();
        if (child == 0) {
            char *in_child = mmap(NULL, room_for(4), READ_WRITE, ANONYMOUS, -1, 0);
            fault_in(in_child, 4);
            keep(malloc(100));
            _exit(0);
        }
        await(child, 0);
    }
    stop = true;
    for (size_t i = 0; i < COUNT(threads); i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    expect("in_child", 4 * forks);
}

static void by_exec(void)
{
    work_first();
    execl(self, self, "work", NULL);
    _exit(1);
}

static void *exec_in_thread(void *unused)
{
    by_exec();
    return unused;
}

static void by_exec_in_thread(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, exec_in_thread, NULL) == 0);
    pthread_join(thread, NULL);
}

static NOINLINE pid_t vfork_and_exec(const char *path)
{
    pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
    if (child == 0) {
        execl(path, path, "work", NULL);
        _exit(127);
    }
    return child;
}

static void by_vfork(void)
{
    await(vfork_and_exec("./no such program"), 127);
    await(vfork_and_exec(self), 0);
    work_first();
}

static void by_posix_spawn(void)
{
    pid_t child;
    CHECK(posix_spawn(&child, self, NULL, NULL, (char *[]){self, "work", NULL}, environ) == 0);
    await(child, 0);
    work_first();
}

static void by_system(void)
{
    CHECK(setenv("SELF", self, 1) == 0 && system("\"$SELF\" work") == 0);
    work_first();
}

static void quick_exit_3(void)
{
    work();
    _exit(3);
}

static void aborted(void)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    work();
    abort();
}

static void killed(void)
{
    work();
    raise(SIGKILL);
}

/** Goes on when standard input ends, with more allocations than any ring holds. */
static void patient(void)
{
    work();
    char byte;
    while (read(STDIN_FILENO, &byte, 1) > 0)
        continue;
    for (int i = 0; i < 500000; i++) {
        void *block = malloc(100);
        keep(block);
        free(block);
    }
    work_first();
}

static size_t count_entries(const char *path)
{
    DIR *folder = opendir(path);
    CHECK(folder);
    size_t count = 0;
    for (struct dirent *entry; (entry = readdir(folder));)
        count += entry->d_name[0] != '.';
    closedir(folder);
    return count;
}

/** Prints what must be the same with and without the profiler. */
static void alone(void)
{
    work();
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    CHECK(wait(NULL) == child && wait(NULL) == -1 && errno == ECHILD);
    int subreaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &subreaper);
    printf("subreaper %d, threads %zu, descriptors", subreaper, count_entries("/proc/self/task"));
    for (int fd = 0; fd < 256; fd++) {
        if (fcntl(fd, F_GETFD) >= 0)
            printf(" %d", fd);
    }
    putchar('\n');
    sigset_t blocked;
    sigprocmask(SIG_SETMASK, NULL, &blocked);
    for (int number = 1; number < 32; number++) {
        struct sigaction action;
        sigaction(number, NULL, &action);
        printf("%d%d ", sigismember(&blocked, number), action.sa_handler != SIG_DFL);
    }
    putchar('\n');
}

static void limits(void)
{
    work();
    struct rlimit files, stack;
    getrlimit(RLIMIT_NOFILE, &files);
    getrlimit(RLIMIT_STACK, &stack);
    printf("descriptors %zu of %lu, stack %lu\n", count_entries("/proc/self/fd"),
           (unsigned long)files.rlim_cur, (unsigned long)stack.rlim_cur);
}

/** Another thread would take the signals, and a child would add one. */
static void signal_waiter(void)
{
    sigset_t all, pending;
    sigfillset(&all);
    CHECK(sigprocmask(SIG_BLOCK, &all, NULL) == 0);
    work();
    const int numbers[] = {SIGTERM, SIGINT, SIGUSR1, SIGALRM, SIGPROF};
    for (size_t i = 0; i < COUNT(numbers); i++) {
        int received;
        CHECK(kill(getpid(), numbers[i]) == 0);
        CHECK(sigwait(&all, &received) == 0 && received == numbers[i]);
    }
    CHECK(sigpending(&pending) == 0 && sigisemptyset(&pending));
}

/** As an init does when it shuts down. Only as PID 1, where that stays within the namespace. */
static void shut_down(void)
{
    CHECK(getpid() == 1);
    work();
    kill(-1, SIGTERM);
    usleep(100000);
    CHECK(wait(NULL) == -1 && errno == ECHILD);
}

/** Prints why each of the other arguments cannot be run, or how it ended. */
static void try_programs(void)
{
    for (char **path = arguments + 2; *path; path++) {
        pid_t child = fork();
        if (child == 0) {
            execl(*path, *path, "work", NULL);
            dprintf(STDOUT_FILENO, "%s: %m\n", *path);
            _exit(127);
        }
        int status;
        CHECK(waitpid(child, &status, 0) == child);
        dprintf(STDOUT_FILENO, "%s: status %d\n", *path, status & ~WCOREFLAG);
    }
    work_first();
}

static void *work_in_thread(void *unused)
{
    work();
    return unused;
}

static void reused_descriptors(void)
{
    const int last = 40;
    for (int fd = 3; fd < 1024; fd++)
        close(fd);
    for (int fd = 3; fd <= last; fd++) {
        CHECK(memfd_create("own", 0) == fd && write(fd, "mine", 4) == 4);
        CHECK(lseek(fd, 1, SEEK_SET) == 1);
    }
    CHECK(chdir("/") == 0);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work_in_thread, NULL) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
    for (int fd = 3; fd <= last; fd++) {
        char content[8] = "";
        CHECK(lseek(fd, 0, SEEK_CUR) == 1 && pread(fd, content, sizeof(content), 0) == 4);
        CHECK(strcmp(content, "mine") == 0);
    }
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"work", work},
        {"children", children},
        {"fork_storm", fork_storm},
        {"exec", by_exec},
        {"exec_in_thread", by_exec_in_thread},
        {"vfork", by_vfork},
        {"posix_spawn", by_posix_spawn},
        {"system", by_system},
        {"_exit", quick_exit_3},
        {"abort", aborted},
        {"kill", killed},
        {"patient", patient},
        {"alone", alone},
        {"limits", limits},
        {"signal_waiter", signal_waiter},
        {"shut_down", shut_down},
        {"try_programs", try_programs},
        {"reused_descriptors", reused_descriptors},
    };
    (void)argc;
    self = argv[0];
    arguments = argv;
    return run_scenario(scenarios, COUNT(scenarios), argv);
}
