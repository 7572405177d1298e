/* SPDX-License-Identifier: MIT */
/* Objects whose names and types take a wrapper, a given type, or the size of the block. */
#include <stdlib.h>

#define COUNT 300

struct particle {
    char tag[56];
    double mass;
};

struct message {
    long length;
    char text[1];
};

static struct particle table[COUNT];
static __thread struct particle mine[COUNT];

static __attribute__((noinline)) void weigh(volatile struct particle *all)
{
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < COUNT; i++)
            all[i].mass += 1;
    }
}

static __attribute__((noinline)) void *obtain(size_t size)
{
    void *block = calloc(1, size);
    if (!block)
        abort();
    return block;
}

int main(void)
{
    struct particle *left = obtain(COUNT * sizeof(struct particle));
    struct particle *right = obtain(COUNT * sizeof(struct particle));
    void *raw = calloc(1, sizeof(table));
    weigh(table);
    weigh(mine);
    weigh(left);
    weigh(right);
    weigh(raw);
    for (size_t length = 4001; length < 9000; length += 2000) {
        struct message *message = malloc(sizeof(struct message) + length);
        for (size_t i = 0; message && i < length; i += 64)
            ((volatile char *)message->text)[i] = 1;
        free(message);
    }
    free(raw);
    return 0;
}
