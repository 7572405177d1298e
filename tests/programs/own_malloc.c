/* SPDX-License-Identifier: MIT */
/* Defines its own malloc, fed by mmap. */
#include "tests/programs/workload.h"

#define POOL_SIZE (64 << 20)

void *malloc(size_t size)
{
    static char *pool;
    static size_t used;
    if (!pool)
        pool = mmap(NULL, POOL_SIZE, READ_WRITE, ANONYMOUS, -1, 0);
    char *block = pool + used;
    used += (size + 15) & ~(size_t)15;
    return used <= POOL_SIZE ? block : NULL;
}

void free(void *ptr)
{
    (void)ptr;
}

void *calloc(size_t nmemb, size_t size)
{
    return malloc(nmemb * size);
}

void *realloc(void *ptr, size_t size)
{
    void *block = malloc(size);
    return block && ptr ? memmove(block, ptr, size) : block;
}

int main(void)
{
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    char *own_mapping = mmap(NULL, room_for(70), READ_WRITE, ANONYMOUS, -1, 0);
    expect("own_mapping", fault_in(own_mapping, 70));
    fault_in(malloc(room_for(500)), 500);
    return 0;
}
