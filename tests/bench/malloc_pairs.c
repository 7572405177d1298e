/* SPDX-License-Identifier: MIT */
/* malloc_pairs [PAIRS [PATTERN]]: allocates and frees small blocks, and does little else. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LIST_LENGTH 2000000
#define SCATTERED_BITS 18
#define DEPTH 8
#define LIVE_BLOCKS 64

static char *volatile blocks[LIVE_BLOCKS];

static __attribute__((noinline)) long descend(int depth, long turn)
{
    if (depth > 1) {
        long result = descend(depth - 1, turn);
        /* Keeps the call from becoming a loop. */
        __asm__ volatile("" : "+r"(result));
        return result;
    }
    free(blocks[turn % LIVE_BLOCKS]);
    char *block = malloc(16 + turn % 7 * 24);
    block[0] = (char)turn;
    blocks[turn % LIVE_BLOCKS] = block;
    return block[0];
}

/** One block at a time. */
static void *one(void *pairs)
{
    for (long turn = 0; turn < *(long *)pairs; turn++) {
        void *volatile block = malloc(32);
        free(block);
    }
    return NULL;
}

static void threads(long pairs)
{
    pthread_t other;
    pairs /= 2;
    pthread_create(&other, NULL, one, &pairs);
    one(&pairs);
    pthread_join(other, NULL);
}

static void list(long pairs)
{
    for (; pairs > 0; pairs -= LIST_LENGTH) {
        void **volatile head = NULL;
        for (long i = 0; i < LIST_LENGTH; i++) {
            void **node = malloc(24);
            *node = head;
            head = node;
        }
        for (void **node; (node = head); free(node))
            head = *node;
    }
}

static void scattered(long pairs)
{
    static void *volatile many[1 << SCATTERED_BITS];
    for (unsigned long state = 1; pairs--;) {
        state = state * 6364136223846793005UL + 1;
        free(many[state >> (64 - SCATTERED_BITS)]);
        many[state >> (64 - SCATTERED_BITS)] = malloc(16 + (state >> 30) % 128);
    }
}

int main(int argc, char **argv)
{
    long pairs = argc > 1 ? strtol(argv[1], NULL, 10) : 5000000, sum = 0;
    const char *pattern = argc > 2 ? argv[2] : "few";
    if (strcmp(pattern, "one") == 0)
        one(&pairs);
    else if (strcmp(pattern, "threads") == 0)
        threads(pairs);
    else if (strcmp(pattern, "list") == 0)
        list(pairs);
    else if (strcmp(pattern, "scattered") == 0)
        scattered(pairs);
    else
        for (long turn = 0; turn < pairs; turn++)
            sum += descend(DEPTH, turn);
    printf("%ld\n", sum);
    return 0;
}
