/* SPDX-License-Identifier: MIT */
#include "analyze/time/wrong_paths.h"

#include <math.h>

/** So much of a wrong path is taken to be on the right one too. */
#define USEFUL_PART 0.5

void cb_forget_wrong_paths(struct cb_wrong_paths *paths)
{
    paths->oldest = paths->newest = 0;
    paths->differs = false;
}

void cb_add_wrong_path(struct cb_wrong_paths *paths, const struct cb_machine *machine, double place,
                       double start, double end)
{
    paths->differs = true;
    double reach = place + USEFUL_PART * fmin((end - start) * machine->width, machine->window);
    size_t count = paths->newest - paths->oldest;
    if (count == CB_MOST_WRONG_PATHS ||
        (count && reach <= paths->paths[(paths->newest - 1) % CB_MOST_WRONG_PATHS].reach))
        return;
    paths->paths[paths->newest++ % CB_MOST_WRONG_PATHS] =
        (struct cb_wrong_path){place, reach, start, end, USEFUL_PART * machine->width};
}

double cb_early_ready(const struct cb_wrong_paths *paths, uint64_t registers)
{
    double ready = 0;
    for (; registers; registers &= registers - 1)
        ready = CB_MAX(ready, paths->registers[__builtin_ctzll(registers)]);
    return ready;
}

double cb_early_start(struct cb_wrong_paths *paths, double place, double ready)
{
    while (paths->oldest < paths->newest &&
           paths->paths[paths->oldest % CB_MOST_WRONG_PATHS].reach < place)
        paths->oldest++;
    for (size_t i = paths->oldest; !paths->differs && i < paths->newest; i++) {
        const struct cb_wrong_path *path = &paths->paths[i % CB_MOST_WRONG_PATHS];
        double start = fmax(ready, path->start + (place - path->place) / path->slots_per_cycle);
        if (start < path->end)
            return start;
    }
    return INFINITY;
}

double cb_run_early(struct cb_wrong_paths *paths, const struct cb_machine *machine,
                    const struct cb_generic_instruction *generic, double loaded, double result)
{
    double ready = CB_MAX(cb_early_ready(paths, generic->reads), loaded);
    if (cb_computes(generic))
        ready += machine->classes[generic->class].latency;
    ready = paths->differs ? result : CB_MIN(ready, result);
    for (uint64_t registers = generic->writes; registers; registers &= registers - 1)
        paths->registers[__builtin_ctzll(registers)] = ready;
    return ready;
}
