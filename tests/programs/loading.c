/* SPDX-License-Identifier: MIT */
/* Uses the dynamic loader in the ways that trouble profilers. Plug-ins are found by $ORIGIN. */
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>

#include "tests/programs/workload.h"

extern char *early_pointer;

static void *call(void *library, const char *name, size_t argument)
{
    CHECK(library);
    void *(*function)(size_t) = dlsym(library, name);
    CHECK(function);
    return function(argument);
}

static void early(void)
{
    expect("early_block", fault_in_new(early_pointer, 100));
}

static void replaced(void)
{
    /* The first load leaves a thread's stack and arena behind, which move later mappings. */
    CHECK(dlclose(dlopen("libplugin_a.so", RTLD_NOW)) == 0);
    void *library = dlopen("libplugin_a.so", RTLD_NOW);
    void *address = call(library, "plugin_run", 20);
    CHECK(dlclose(library) == 0);
    CHECK(call(dlopen("libplugin_b.so", RTLD_NOW), "plugin_run", 50) == address);
}

/** Blocks cross between the program and a plug-in that calls the C library directly. */
static void deep_bound(void)
{
    void *library = dlopen("libplugin_a.so", RTLD_NOW | RTLD_DEEPBIND);
    call(library, "plugin_run", 20);
    for (int i = 0; i < 20; i++) {
        char *given_away = malloc(room_for(100));
        fault_in_new(given_away, 100);
        call(library, "plugin_free", (size_t)given_away);
        char *successor = malloc(room_for(100));
        fault_in(successor, 3);
        free(successor);
        call(library, "plugin_free", (size_t)malloc(100));
        free(realloc(call(library, "plugin_allocate", 100), 1000));
    }
    early();
}

static void own_namespace(void)
{
    call(dlmopen(LM_ID_NEWLM, "libplugin_a.so", RTLD_NOW), "plugin_run", 20);
    early();
}

static void cxx(void)
{
    CHECK(call(dlopen("libcxx_plugin.so", RTLD_NOW), "plugin_run", 0));
}

/** Loads the copies of a plug-in that are in the current folder, each with TLS of its own. */
static void many(void)
{
    for (int i = 0; i < 40; i++) {
        char path[32];
        snprintf(path, sizeof(path), "./copy%d.so", i);
        free(call(dlopen(path, RTLD_NOW), "plugin_allocate", 100));
    }
    early();
}

static void *reload(void *name)
{
    for (int i = 0; i < rounds(200); i++) {
        void *library = dlopen(name, RTLD_NOW);
        free(call(library, "plugin_allocate", 100));
        CHECK(dlclose(library) == 0);
    }
    return NULL;
}

static int allocate_inside(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size, (void)unused;
    char *name = strdup(info->dlpi_name);
    keep(name);
    free(name);
    return 0;
}

static void *iterate(void *unused)
{
    for (int i = 0; i < rounds(5000); i++)
        dl_iterate_phdr(allocate_inside, NULL);
    return unused;
}

static void contended(void)
{
    pthread_t threads[3];
    CHECK(pthread_create(&threads[0], NULL, reload, "libplugin_a.so") == 0);
    CHECK(pthread_create(&threads[1], NULL, reload, "libplugin_b.so") == 0);
    CHECK(pthread_create(&threads[2], NULL, iterate, NULL) == 0);
    for (size_t i = 0; i < COUNT(threads); i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    early();
}

static volatile sig_atomic_t alarms;

static void trace_back(int number)
{
    void *frames[32];
    /* NOLINTNEXTLINE(bugprone-signal-handler) */
    alarms += backtrace(frames, COUNT(frames)) > 0 && number == SIGALRM;
}

static void interrupted(void)
{
    /* The first call loads the unwinder, which a handler must not do. */
    trace_back(0);
    signal(SIGALRM, trace_back);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    for (int enough = rounds(500); alarms < enough;) {
        void *block = malloc(100);
        keep(block);
        free(block);
    }
    signal(SIGALRM, SIG_IGN);
    early();
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"early", early},
        {"replaced", replaced},
        {"deep_bound", deep_bound},
        {"cxx", cxx},
        {"many", many},
        {"contended", contended},
        {"interrupted", interrupted},
        {"own_namespace", own_namespace},
    };
    (void)argc;
    return run_scenario(scenarios, COUNT(scenarios), argv);
}
