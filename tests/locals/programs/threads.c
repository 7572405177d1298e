/* SPDX-License-Identifier: MIT */
/* Thread-local variables of the program and two libraries, in two threads and a forked child. */
#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>

#include "tests/locals/programs/touch.h"

void use_linked(size_t pages);
static void (*use_opened)(size_t pages);

__thread char zeroed[ROOM];
static _Thread_local char filled[ROOM] = {1};

static void *work(void *unused)
{
    touch(zeroed, 2);
    touch(filled, 3);
    use_linked(4);
    use_opened(5);
    return unused;
}

int main(void)
{
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    void *library = dlopen("./opened.so", RTLD_NOW);
    CHECK(library);
    *(void **)&use_opened = dlsym(library, "use_opened");
    work(NULL);
    pthread_t worker;
    CHECK(pthread_create(&worker, NULL, work, NULL) == 0 && pthread_join(worker, NULL) == 0);
    if (!fork())
        _exit(work(NULL) != NULL);
    wait(NULL);
    expect("zeroed", 6);
    expect("filled", 9);
    expect("linked", 12);
    expect("opened", 15);
    return 0;
}
