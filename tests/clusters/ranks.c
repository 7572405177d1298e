/* SPDX-License-Identifier: MIT */
/*
 * Rank R faults on 100 * (R + 1) pages of `grid` and on 50 of `table`, and if R is odd on 40 of
 * `halo`. The rank comes from MPI, or else from the argument. It prints its process id.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

#define FRESH PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0

static __attribute__((noinline)) void touch(volatile char *block, size_t pages, size_t page)
{
    if (block == MAP_FAILED)
        exit(EXIT_FAILURE);
    madvise((void *)block, pages * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < pages; i++)
        block[i * page] = 1;
}

int main(int argc, char **argv)
{
    int rank = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
#ifdef WITH_MPI
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#endif
    size_t page = sysconf(_SC_PAGESIZE), pages = 100 * ((size_t)rank + 1);
    if (rank % 2) {
        char *halo = mmap(NULL, 40 * page, FRESH);
        touch(halo, 40, page);
    }
    char *grid = mmap(NULL, pages * page, FRESH);
    touch(grid, pages, page);
    char *table = mmap(NULL, 50 * page, FRESH);
    touch(table, 50, page);
#ifdef WITH_MPI
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
#endif
    printf("%d\n", getpid());
    return 0;
}
