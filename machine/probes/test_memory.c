/* SPDX-License-Identifier: MIT */
#include "machine/probes/test_memory.h"

#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/hash.h"
#include "base/process.h"
#include "machine/probes/bench.h"

#define LEAST_MEMORY ((size_t)64 << 20)
/** The memory grows in steps of this size. */
#define STEP ((size_t)4 << 20)

/** The number after @p label in a small file, or @p otherwise. */
static uint64_t read_number(const char *folder, const char *file, const char *label,
                            uint64_t otherwise)
{
    char text[4096], *end;
    cb_read_small_file(text, sizeof(text), "%s/%s", folder, file);
    const char *found = strstr(text, label);
    if (!found)
        return otherwise;
    uint64_t number = strtoull(found + strlen(label), &end, 10);
    return end > found + strlen(label) ? number : otherwise;
}

/** The least room in our cgroup and those above it. Cached files count as room. */
static uint64_t room_in_cgroups(void)
{
    static const struct {
        const char *label, *root, *limit, *used;
    } versions[] = {
        {"0::", "/sys/fs/cgroup", "memory.max", "anon "},
        {":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss "},
    };
    char groups[4096], folder[PATH_MAX];
    cb_read_small_file(groups, sizeof(groups), "/proc/self/cgroup");
    uint64_t room = UINT64_MAX;
    for (size_t i = 0; i < CB_ARRAY_SIZE(versions); i++) {
        const char *path = strstr(groups, versions[i].label);
        path = path ? path + strlen(versions[i].label) : "";
        snprintf(folder, sizeof(folder), "%s%.*s", versions[i].root, (int)strcspn(path, "\n"),
                 path);
        for (; strlen(folder) >= strlen(versions[i].root); *strrchr(folder, '/') = '\0') {
            uint64_t limit = read_number(folder, versions[i].limit, "", UINT64_MAX);
            uint64_t used = read_number(folder, "memory.stat", versions[i].used, 0);
            room = CB_MIN(room, limit - CB_MIN(used, limit));
        }
    }
    return room;
}

/** Leaves a quarter of what is available, and under `ulimit -v` a margin for the rest of the run.
 */
static struct cb_error *map_what_fits(struct cb_test_memory *memory)
{
    const size_t margin = 4 * STEP;
    uint64_t available = read_number("/proc", "meminfo", "MemAvailable:", UINT32_MAX) << 10;
    uint64_t room = room_in_cgroups();
    room = CB_MIN(available, room) / 4 * 3;
    for (size_t size = cb_align_down(CB_MIN(room, CB_MOST_TEST_MEMORY), STEP); size >= LEAST_MEMORY;
         size -= STEP) {
        char *start =
            mmap(NULL, size + margin, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (start != MAP_FAILED) {
            munmap(start + size, margin);
            memory->start = start;
            memory->size = size;
            return NULL;
        }
    }
    return cb_error_create("measuring needs about %zu MB of memory, which is not free here, or is "
                           "more than the cgroup or `ulimit` allows",
                           LEAST_MEMORY / 2 * 3 >> 20);
}

struct cb_error *cb_test_memory_init(struct cb_test_memory *memory, double deadline_ns)
{
    *memory = (struct cb_test_memory){.page_size = (size_t)getpagesize()};
    CB_TRY_ALLOC(memory->offsets = calloc(CB_MAX_PROBE_OFFSETS, sizeof(*memory->offsets)));
    CB_TRY(map_what_fits(memory));
    madvise(memory->start, memory->size, MADV_NOHUGEPAGE);
    size_t size = 0;
    while (size < memory->size && (size < LEAST_MEMORY || cb_wall_ns() < deadline_ns)) {
        /* Pages that differ cannot be merged by the kernel or a hypervisor. */
        for (size_t end = size + STEP; size < end; size += memory->page_size)
            ((volatile uint64_t *)(memory->start + size))[1] = size + 1;
    }
    if (size < memory->size)
        munmap(memory->start + size, memory->size - size);
    memory->size = size;
    return NULL;
}

void cb_test_memory_deinit(struct cb_test_memory *memory)
{
    if (memory->start)
        munmap(memory->start, memory->size);
    free(memory->offsets);
}

char *cb_take_cold_memory(struct cb_test_memory *memory, size_t size)
{
    if (memory->next_cold + size > memory->size)
        memory->next_cold = 0;
    char *start = memory->start + memory->next_cold;
    memory->next_cold += cb_align_up(size, memory->page_size);
    return start;
}

void cb_shuffle_offsets(struct cb_test_memory *memory, size_t count, size_t spacing,
                        uint64_t *random)
{
    for (size_t i = 0; i < count; i++) {
        size_t other = cb_random_below(random, i + 1);
        memory->offsets[i] = memory->offsets[other];
        memory->offsets[other] = i * spacing;
    }
}

void cb_scatter_offsets(struct cb_test_memory *memory, size_t count, size_t spacing,
                        uint64_t *random)
{
    cb_shuffle_offsets(memory, count, spacing, random);
    for (size_t i = 0; i < count; i++)
        memory->offsets[i] += cb_random_below(random, spacing / CB_PROBE_LINE) * CB_PROBE_LINE;
}

void cb_access_offsets(char *base, const uint32_t *offsets, size_t count,
                       enum cb_probe_access order)
{
    uint64_t zero = 0;
    if (order == CB_INDEPENDENT_STORES) {
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++)
            *(volatile uint64_t *)(base + offsets[i]) = 0;
    } else if (order == CB_INDEPENDENT_LOADS) {
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++)
            zero += *(const volatile uint64_t *)(base + offsets[i]);
    } else {
        for (size_t i = 0; i < count; i++) {
            const char *address = base + offsets[i];
            CB_OPAQUE(address);
            zero = *(const volatile uint64_t *)(address + zero);
        }
    }
    CB_OPAQUE(zero);
}
