/* SPDX-License-Identifier: MIT */
/* Allocation patterns that make one row, and those that make several. */
#include "tests/programs/workload.h"

static void lifetimes(void)
{
    size_t faults = 0;
    for (int step = 0; step < 50; step++) {
        char *scratch = malloc(room_for(100));
        faults += fault_in_new(scratch, 10);
        free(scratch);
    }
    expect("scratch", faults);
}

static void swarm(void)
{
    static char *members[500];
    warm_heap(2 * COUNT(members) * room_for(1));
    size_t faults = 0;
    for (int generation = 0; generation < 4; generation++) {
        for (size_t i = 0; i < COUNT(members); i++) {
            char *member = malloc(room_for(1));
            faults += fault_in(member, 1);
            members[i] = member;
        }
        for (size_t i = 0; i < COUNT(members); i++)
            free(members[i]);
    }
    expect("member", faults);
}

static void levels(void)
{
    char *pyramid[3];
    for (volatile size_t i = 0; i < COUNT(pyramid); i++) {
        char *level = malloc(room_for(4000 >> i));
        pyramid[i] = level;
    }
    expect("level #1", fault_in_new(pyramid[0], 900));
    expect("level #2", fault_in_new(pyramid[1], 600));
    expect("level #3", fault_in_new(pyramid[2], 300));
}

static NOINLINE void siblings(void)
{
    char *dx = malloc(room_for(400));
    char *dy = malloc(room_for(400));
    char *dz = malloc(room_for(400));
    char *unrelated = malloc(room_for(500));
    expect("dx", fault_in_new(dx, 100));
    expect("dy", fault_in_new(dy, 110));
    expect("dz", fault_in_new(dz, 120));
    expect("unrelated", fault_in_new(unrelated, 200));
}

static char *registry[16];

/** Returns an index and no pointer, so only the user can tell that it is a wrapper. */
static NOINLINE size_t obtain(size_t size)
{
    static size_t used;
    char *storage = malloc(size);
    registry[used] = storage;
    return used++;
}

static void wrapped(void)
{
    size_t cells = obtain(room_for(100));
    expect("storage", fault_in_new(registry[cells], 100));
}

static void churn(size_t rounds)
{
    static char *window[1000];
    char *steady = malloc(room_for(100));
    for (size_t i = 0; i < rounds; i++) {
        char **slot = &window[i * 7 % COUNT(window)];
        free(*slot);
        *slot = malloc(16 + i % 500);
        if (i % 1000 == 0)
            fault_in(steady, 1);
        /* Leave the collector time to keep up: its backlog is bounded, but large. */
        if (i % 20000 == 0)
            usleep(5000);
    }
    expect("steady", 1 + rounds / 1000);
    char line;
    CHECK(read(STDIN_FILENO, &line, 1) >= 0);
}

static void short_churn(void)
{
    churn(400000);
}

static void long_churn(void)
{
    churn(4000000);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"lifetimes", lifetimes},   {"swarm", swarm},     {"levels", levels},
        {"siblings", siblings},     {"wrapped", wrapped}, {"short_churn", short_churn},
        {"long_churn", long_churn},
    };
    (void)argc;
    return run_scenario(scenarios, COUNT(scenarios), argv);
}
