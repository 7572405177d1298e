/* SPDX-License-Identifier: MIT */
/* Takes a known number of page faults in each kind of memory. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/shm.h>

#include "tests/programs/workload.h"

static char global_table[64 * LARGEST_PAGE];

static void basic(void)
{
    char *heap_block = malloc(room_for(300));
    char *zeroed = calloc(room_for(200), 1);
    char *mapping = mmap(NULL, room_for(100), READ_WRITE, ANONYMOUS, -1, 0);
    expect("heap_block", fault_in_new(heap_block, 300));
    expect("zeroed", fault_in_new(zeroed, 200));
    expect("mapping", fault_in(mapping, 100));
    expect("global_table", fault_in(global_table, 50));
}

static void aligned(void)
{
    warm_heap(1000 * PAGE);
    char *by_memalign = memalign(64, room_for(101));
    char *by_aligned_alloc = aligned_alloc(PAGE, room_for(102));
    char *by_valloc = valloc(room_for(103));
    char *by_pvalloc = pvalloc(room_for(104));
    char *by_reallocarray = reallocarray(NULL, room_for(105), 1);
    void *by_posix_memalign;
    CHECK(posix_memalign(&by_posix_memalign, 1 << 16, room_for(106)) == 0);
    CHECK((uintptr_t)by_posix_memalign % (1 << 16) == 0 && (uintptr_t)by_valloc % PAGE == 0);
    expect("by_memalign", fault_in(by_memalign, 101));
    expect("by_aligned_alloc", fault_in(by_aligned_alloc, 102));
    expect("by_valloc", fault_in(by_valloc, 103));
    expect("by_pvalloc", fault_in(by_pvalloc, 104));
    expect("by_reallocarray", fault_in(by_reallocarray, 105));
    expect("by_posix_memalign", fault_in(by_posix_memalign, 106));
}

/** The blocks are large enough for glibc to move them with mremap, which takes no faults. */
static void resized(void)
{
    char *growing = malloc(room_for(100));
    size_t faults = fault_in_new(growing, 100);
    char *larger = realloc(growing, room_for(5000));
    faults += fault_in(larger, 400);
    char *smaller = realloc(larger, room_for(200));
    expect("growing", faults + fault_in(smaller, 200));
}

/** Calls that fail or are empty must return what they always do, and end no block's life. */
static void edge_cases(void)
{
    volatile size_t huge = SIZE_MAX / 2, none = 0;
    char *survivor = malloc(room_for(100));
    CHECK(malloc_usable_size(survivor) >= room_for(100));
    errno = 0;
    CHECK(!realloc(survivor, huge) && errno == ENOMEM);
    errno = 0;
    CHECK(!reallocarray(survivor, huge, 4) && errno == ENOMEM);
    errno = 0;
    CHECK(!calloc(huge, 4) && errno == ENOMEM);
    void *unset = NULL;
    CHECK(posix_memalign(&unset, 3, 8) == EINVAL && !unset);
    CHECK(mmap(NULL, 0, READ_WRITE, ANONYMOUS, -1, 0) == MAP_FAILED && errno == EINVAL);
    char *still_mapped = mmap(NULL, room_for(40), READ_WRITE, ANONYMOUS, -1, 0);
    CHECK(munmap(still_mapped + 1, room_for(40)) != 0 && errno == EINVAL);
    CHECK(mremap(still_mapped, room_for(40), huge, 0) == MAP_FAILED);

    /* Enough calls to fill the ring several times. */
    for (int i = 0, calls = rounds(300000); i < calls; i++) {
        *(volatile int *)&errno = EDOM;
        /* NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI) */
        void *empty = malloc(i % 2 ? none : 24);
        keep(empty);
        free(empty);
        CHECK(empty && *(volatile int *)&errno == EDOM);
    }
    expect("survivor", fault_in_new(survivor, 100));
    expect("still_mapped", fault_in(still_mapped, 40));
}

static void remapped(void)
{
    char *moving = mmap(NULL, room_for(50), READ_WRITE, ANONYMOUS, -1, 0);
    char *target = mmap(NULL, room_for(500), PROT_NONE, ANONYMOUS, -1, 0);
    size_t faults = fault_in(moving, 50);
    char *moved =
        mremap(moving, room_for(50), room_for(500), MREMAP_MAYMOVE | MREMAP_FIXED, target);
    CHECK(moved == target);
    char *successor = mmap(moving, room_for(50), READ_WRITE, ANONYMOUS | MAP_FIXED, -1, 0);
    expect("moving", faults + fault_in(moved, 500));
    expect("successor", fault_in(successor, 30));
}

static void holed(void)
{
    size_t third = room_for(60);
    char *outer = mmap(NULL, 3 * third, READ_WRITE, ANONYMOUS, -1, 0);
    size_t faults = fault_in(outer + third, 7);
    CHECK(munmap(outer + third, third) == 0);
    char *filling = mmap(outer + third, third, READ_WRITE, ANONYMOUS | MAP_FIXED, -1, 0);
    expect("filling", fault_in(filling, 60));
    faults += fault_in(outer, 20) + fault_in(outer + 2 * third, 30);
    char *overlay = mmap(outer + 2 * third, third, READ_WRITE, ANONYMOUS | MAP_FIXED, -1, 0);
    expect("overlay", fault_in(overlay, 11));
    expect("outer", faults + fault_in(outer, 5));
}

static void segments(void)
{
    int id = shmget(IPC_PRIVATE, room_for(70), 0600);
    char *buffer_pool = shmat(id, NULL, 0);
    CHECK(shmctl(id, IPC_RMID, NULL) == 0);
    expect("buffer_pool", fault_in(buffer_pool, 70));
    CHECK(shmdt(buffer_pool) == 0);
    /* Had the segment stayed, this would count as a part of it. */
    char *p = mmap(buffer_pool, room_for(20), READ_WRITE, ANONYMOUS | MAP_FIXED, -1, 0);
    fault_in(p, 20);
}

NOINLINE static void commit(char *start, size_t size)
{
    CHECK(mmap(start, size, READ_WRITE, ANONYMOUS | MAP_FIXED, -1, 0) == start);
}

/** As the helpers do that put a program's code and data on huge pages. */
NOINLINE static void replace_by_copy(char *start, size_t size, int protection)
{
    char *copy = mmap(NULL, size, READ_WRITE, ANONYMOUS, -1, 0);
    CHECK(copy != MAP_FAILED && mprotect(memcpy(copy, start, size), size, protection) == 0);
    CHECK(mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == start);
}

static void overlaid(void)
{
    char *reserved = mmap(NULL, 3 * room_for(30), PROT_NONE, ANONYMOUS, -1, 0);
    commit(reserved, room_for(30));
    commit(reserved + room_for(30), room_for(30));
    expect("reserved", fault_in(reserved, 30) + fault_in(reserved + room_for(30), 12));

    char *original = mmap(NULL, room_for(25), READ_WRITE, ANONYMOUS | MAP_POPULATE, -1, 0);
    replace_by_copy(original, room_for(25), READ_WRITE);
    expect("original", fault_in(original, 25));

    char *code = (char *)overlaid - (uintptr_t)overlaid % PAGE, *table = second_page(global_table);
    replace_by_copy(code, PAGE, PROT_READ | PROT_EXEC);
    commit(table, room_for(40));
    expect("global_table", fault_in(table, 40));
}

static void mapped_file(void)
{
    int file = open("data.bin", O_RDWR | O_CREAT, 0600);
    CHECK(ftruncate(file, (off_t)room_for(35)) == 0);
    void *p = mmap(NULL, room_for(35), READ_WRITE, MAP_PRIVATE, file, 0);
    expect("file data.bin", fault_in(p, 35));
    char *index = mmap(NULL, room_for(15), READ_WRITE, MAP_PRIVATE, file, 0);
    expect("index", fault_in(index, 15));
}

#define TURNS 2000
#define TURN_PAGES 5

/** Leaves a free chunk of the turns' size, with the allocator's own words at its ends paged in. */
static uintptr_t prepare_turns(void)
{
    char *first_owner = malloc(room_for(TURN_PAGES));
    keep(malloc(room_for(TURN_PAGES)));
    memset(first_owner, 1, room_for(TURN_PAGES));
    keep(first_owner);
    uintptr_t address = (uintptr_t)first_owner;
    free(first_owner);
    return address;
}

static void turns(void)
{
    uintptr_t address = prepare_turns();
    size_t ping_faults = 0, pong_faults = 0;
    for (int i = 0; i < TURNS; i++) {
        char *ping = malloc(room_for(TURN_PAGES));
        CHECK((uintptr_t)ping == address);
        ping_faults += fault_in(ping, 2);
        free(ping);
        char *pong = malloc(room_for(TURN_PAGES));
        CHECK((uintptr_t)pong == address);
        pong_faults += fault_in(pong, TURN_PAGES);
        free(pong);
    }
    expect("ping", ping_faults);
    expect("pong", pong_faults);
}

/** The pages are dropped before the free, so the next owner's faults come inside calloc. */
static void zeroed_turns(void)
{
    uintptr_t address = prepare_turns();
    for (int i = 0; i < TURNS; i++) {
        char *former = malloc(room_for(TURN_PAGES));
        CHECK((uintptr_t)former == address);
        fault_in(former, 1);
        CHECK(madvise(second_page(former), TURN_PAGES * PAGE, MADV_DONTNEED) == 0);
        free(former);
        char *cleared = calloc(room_for(TURN_PAGES), 1);
        CHECK((uintptr_t)cleared == address);
        keep(cleared);
        free(cleared);
    }
    expect("former", TURNS);
    expect("cleared", TURNS * TURN_PAGES);
}

/** The smaller block's header, and so its first fault, lies where the larger block was. */
static void mapped_turns(void)
{
    size_t wide_faults = 0, narrow_faults = 0;
    for (int i = 0; i < 100; i++) {
        char *wide = malloc(room_for(2000));
        uintptr_t address = (uintptr_t)wide;
        wide_faults += fault_in_new(wide, 2);
        free(wide);
        char *narrow = malloc(room_for(1500));
        CHECK((uintptr_t)narrow - address < room_for(2000));
        narrow_faults += fault_in_new(narrow, 3);
        free(narrow);
    }
    expect("wide", wide_faults);
    expect("narrow", narrow_faults);
}

static char *_Atomic handed_over;

static void *consume(void *unused)
{
    for (int i = 0; i < TURNS; i++) {
        while (!handed_over)
            sched_yield();
        fault_in(handed_over, 1);
        free(handed_over);
        handed_over = NULL;
    }
    return unused;
}

static void handover(void)
{
    pthread_t consumer;
    CHECK(pthread_create(&consumer, NULL, consume, NULL) == 0);
    uintptr_t address = prepare_turns();
    for (int i = 0; i < TURNS; i++) {
        char *message = malloc(room_for(TURN_PAGES));
        CHECK((uintptr_t)message == address);
        handed_over = message;
        while (handed_over)
            sched_yield();
        char *reply = malloc(room_for(TURN_PAGES));
        CHECK((uintptr_t)reply == address);
        fault_in(reply, 3);
        free(reply);
    }
    CHECK(pthread_join(consumer, NULL) == 0);
    expect("message", TURNS);
    expect("reply", 3 * TURNS);
}

static NOINLINE void *dig(void *pages)
{
    char frame[room_for((size_t)pages)];
    fault_in(frame, (size_t)pages);
    return NULL;
}

/** A stack also takes a few faults that no one can foresee, so these are lower bounds. */
static void stacks(void)
{
    pthread_t digger;
    CHECK(pthread_create(&digger, NULL, dig, (void *)100) == 0);
    CHECK(pthread_join(digger, NULL) == 0);
    dig((void *)60);
    expect("stack of dig threads", 100);
    expect("stack", 60);
}

/** A regular pattern, which a period that shares a factor with it samples unevenly. */
static void alternating(void)
{
    char *even = mmap(NULL, room_for(1), READ_WRITE, ANONYMOUS, -1, 0);
    char *odd = mmap(NULL, room_for(1), READ_WRITE, ANONYMOUS, -1, 0);
    for (int i = 0; i < 20000; i++) {
        fault_in(even, 1);
        fault_in(odd, 1);
    }
    expect("even", 20000);
    expect("odd", 20000);
}

/** Waits for a line before and after far more faults than a ring holds. */
static void flood(void)
{
    char *flooded = mmap(NULL, room_for(1000), READ_WRITE, ANONYMOUS, -1, 0);
    char line;
    CHECK(write(STDOUT_FILENO, "ready\n", 6) == 6 && read(STDIN_FILENO, &line, 1) == 1);
    size_t faults = 0;
    for (int i = 0; i < 300; i++)
        faults += fault_in(flooded, 1000);
    expect("flooded", faults);
    CHECK(read(STDIN_FILENO, &line, 1) == 1);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"basic", basic},
        {"aligned", aligned},
        {"resized", resized},
        {"edge_cases", edge_cases},
        {"remapped", remapped},
        {"holed", holed},
        {"segments", segments},
        {"overlaid", overlaid},
        {"mapped_file", mapped_file},
        {"turns", turns},
        {"zeroed_turns", zeroed_turns},
        {"mapped_turns", mapped_turns},
        {"handover", handover},
        {"stacks", stacks},
        {"alternating", alternating},
        {"flood", flood},
    };
    (void)argc;
    return run_scenario(scenarios, COUNT(scenarios), argv);
}
