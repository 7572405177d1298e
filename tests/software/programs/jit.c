/* SPDX-License-Identifier: MIT */
/*
 * Generates a loop that follows pointers through a ring, and names it in a map file for perf.
 * Usage: jit STEPS own|stale|link|stranger, which says what sort of file that is.
 */
#include <fcntl.h>
#include <sys/stat.h>

#include "tests/programs/workload.h"

#define NODES (1 << 20)
#define NOBODY 65534

/* next: mov (%rdi), %rdi; dec %rsi; jnz next; ret. It starts the page, with nothing before it. */
static const unsigned char loop[] = {0x90, 0x48, 0x8b, 0x3f, 0x48, 0xff, 0xce, 0x75, 0xf8, 0xc3};

static void write_map(const char *sort, const void *code)
{
    char path[64], *target = NULL;
    snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
    unlink(path);
    if (strcmp(sort, "link") == 0)
        CHECK(asprintf(&target, "%s/linked.map", get_current_dir_name()) > 0 &&
              symlink(target, path) == 0);
    int file = open(target ?: path, O_WRONLY | O_CREAT | O_EXCL, 0644);
    CHECK(dprintf(file, "no numbers\n%lx 40 replaced\n%p %zx Ring.walk(long steps)\n%lx 40 unfinis",
                  (unsigned long)code, code, sizeof(loop), (unsigned long)code) > 0);
    if (strcmp(sort, "stale") == 0)
        CHECK(futimens(file, (struct timespec[2]){{.tv_sec = 1}, {.tv_sec = 1}}) == 0);
    if (strcmp(sort, "stranger") == 0)
        CHECK(fchown(file, NOBODY, NOBODY) == 0);
    close(file);
    free(target);
    puts(path);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    size_t steps = strtoul(argv[1], NULL, 10), count = steps < NODES ? 1024 : NODES;
    void **ring = malloc(count * sizeof(*ring));
    for (size_t i = 0; i < count; i++)
        ring[i] = &ring[(i * 1664525 + 1013904223) % count];
    char *guard = mmap(NULL, 2 * PAGE, PROT_NONE, ANONYMOUS, -1, 0), *code = guard + PAGE;
    CHECK(mprotect(code, PAGE, READ_WRITE) == 0);
    memcpy(code, loop, sizeof(loop));
    CHECK(mprotect(code, PAGE, PROT_READ | PROT_EXEC) == 0);
    ((void (*)(void *, size_t))code)(ring, steps);
    write_map(argv[2], code);
    /* The profiler reads the code some time after each sample. */
    getchar();
    free(ring);
    return 0;
}
