/* SPDX-License-Identifier: MIT */
/*
 * scale BLOCKS THREADS ROUNDS: the threads share the live blocks between them. In each round they
 * read every block and replace every eighth. All threads are alive at once.
 */
#include <pthread.h>
#include <stdlib.h>

#define BLOCK_SIZE 48
#define STACK_SIZE (128 << 10)

static long blocks_per_thread, rounds;
static pthread_barrier_t all_allocated;

static void *work(void *unused)
{
    long **blocks = calloc(blocks_per_thread, sizeof(*blocks));
    if (!blocks)
        abort();
    for (long round = -1; round < rounds; round++) {
        for (long i = 0; i < blocks_per_thread; i++) {
            if (!blocks[i] || i % 8 == round % 8) {
                free(blocks[i]);
                if (!(blocks[i] = calloc(1, BLOCK_SIZE)))
                    abort();
            }
            ++*(volatile long *)blocks[i];
        }
        if (round < 0)
            pthread_barrier_wait(&all_allocated);
    }
    for (long i = 0; i < blocks_per_thread; i++)
        free(blocks[i]);
    free(blocks);
    return unused;
}

int main(int argc, char **argv)
{
    long thread_count = argc == 4 ? strtol(argv[2], NULL, 10) : 0;
    pthread_t *threads = thread_count > 0 ? calloc(thread_count, sizeof(*threads)) : NULL;
    if (!threads)
        return 2;
    blocks_per_thread = strtol(argv[1], NULL, 10) / thread_count;
    rounds = strtol(argv[3], NULL, 10);
    pthread_barrier_init(&all_allocated, NULL, thread_count);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    for (long i = 0; i < thread_count; i++) {
        if (pthread_create(&threads[i], &attributes, work, NULL) != 0)
            abort();
    }
    for (long i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
    return 0;
}
