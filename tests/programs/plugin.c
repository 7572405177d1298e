/* SPDX-License-Identifier: MIT */
/* Built once for each value of TABLE, into libraries of the same layout. */
#include <pthread.h>

#include "tests/programs/workload.h"

#define TEXT(name) #name
#define NAME_OF(name) TEXT(name)

static char TABLE[64 * LARGEST_PAGE];
static __thread int calls;

static void *allocate_once(void *unused)
{
    void *block = malloc(++calls);
    keep(block);
    free(block);
    return unused;
}

/** Runs with the loader's lock held. */
__attribute__((constructor)) static void start_and_join(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, allocate_once, NULL) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
}

/** Returns the table's address. */
void *plugin_run(size_t pages)
{
    expect(NAME_OF(TABLE), fault_in(TABLE, pages));
    return TABLE;
}

void *plugin_free(size_t block)
{
    free((void *)block);
    return NULL;
}

void *plugin_allocate(size_t size)
{
    void *block = malloc(size + calls++);
    keep(block);
    return block;
}
