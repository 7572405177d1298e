/* SPDX-License-Identifier: MIT */
/* Built without debug information, its blocks have long names that differ only at their ends. */
#include <stdlib.h>

#define SIZE (1 << 20)

__attribute__((noinline)) static void
set_up_the_stream_encoder_and_its_tables(volatile char **blocks)
{
    blocks[0] = malloc(SIZE);
    blocks[1] = malloc(SIZE + 64);
    blocks[2] = malloc(SIZE + 128);
}

int main(void)
{
    volatile char *blocks[3];
    set_up_the_stream_encoder_and_its_tables(blocks);
    for (int block = 0; block < 3; block++) {
        for (int i = 0; blocks[block] && i < SIZE; i += 64)
            blocks[block][i] = 1;
    }
    return 0;
}
