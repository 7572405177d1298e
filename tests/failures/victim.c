/* SPDX-License-Identifier: MIT */
/*
 * victim [hoard]: prints its process id, waits for its input to end, and then allocates enough to
 * fill every ring, in itself and in a child. With "hoard" it first takes all its descriptors.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define TABLE_BYTES (1 << 20)
#define BLOCKS 30000

static void work(void)
{
    for (int i = 0; i < BLOCKS; i++) {
        void *volatile block = malloc(100);
        free(block);
    }
    volatile char *table = malloc(TABLE_BYTES);
    for (int i = 0; table && i < TABLE_BYTES; i += 64)
        table[i] = 1;
    free((char *)table);
}

int main(int argc, char **argv)
{
    (void)argv;
    dprintf(STDOUT_FILENO, "%d\n", getpid());
    while (argc > 1 && open("/dev/null", O_RDONLY) >= 0)
        continue;
    while (getchar() != EOF)
        continue;
    work();
    if (fork() == 0) {
        work();
        _exit(3);
    }
    int status;
    wait(&status);
    printf("the child ended with %d\n", WEXITSTATUS(status));
    return 7;
}
