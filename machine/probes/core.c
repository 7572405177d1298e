/* SPDX-License-Identifier: MIT */
/* The clock rate, and what instructions cost. Interference only adds, so the least time counts. */
#include <math.h>

#include "base/hash.h"
#include "machine/probes/kernels.h"
#include "machine/probes/sets.h"

/** Short, so that some trials fall between interrupts, and while the other hyperthread rests. */
#define TRIAL_NS 10000
#define FIRST_ROUNDS 32
#define MOST_ROUNDS (1 << 20)
#define CLOCK_CYCLES 65536
/** A figure this near to a multiple of a half is taken to be that. */
#define TOLERANCE 0.05

/** Some processors fold additions of constants, but none can shorten this chain. */
static double time_cycle(struct cb_bench *bench, unsigned variant, size_t cycles)
{
    uint64_t a = bench->random, b = variant;
    double start = cb_wall_ns();
#pragma GCC unroll 32
    for (size_t i = 0; i < cycles / 2; i++) {
        a += b;
        CB_OPAQUE(a);
        b ^= a;
        CB_OPAQUE(b);
    }
    return (cb_wall_ns() - start) / (double)cycles;
}

static double time_rounds(struct cb_bench *bench, const struct cb_core_kernel *kernel,
                          uint64_t rounds)
{
    _Alignas(CB_PROBE_LINE)
        uint64_t scratch[CB_KERNEL_SCRATCH_SIZE / 8] = {cb_random(&bench->random)};
    double start = cb_wall_ns();
    kernel->run(rounds, scratch);
    return cb_wall_ns() - start;
}

/** Doubles the rounds until they take long enough. The earlier tries warm the core. */
static double time_kernel(struct cb_bench *bench, unsigned index, size_t rounds)
{
    const struct cb_core_kernel *kernels;
    cb_core_kernels(&kernels);
    time_rounds(bench, &kernels[index], 1);
    double ns;
    while ((ns = time_rounds(bench, &kernels[index], rounds)) < TRIAL_NS && rounds < MOST_ROUNDS)
        rounds *= 2;
    return ns / (double)(rounds * kernels[index].operations);
}

static void plan(struct cb_bench *bench)
{
    const struct cb_core_kernel *kernels;
    size_t count = cb_core_kernels(&kernels);
    cb_add_probe(bench, CB_SHORT_TRIAL, time_cycle, 0, CLOCK_CYCLES);
    for (size_t i = 0; i < count; i++)
        cb_add_probe(bench, CB_SHORT_TRIAL, time_kernel, i, FIRST_ROUNDS);
}

static double snap(double value)
{
    double near = round(2 * value) / 2;
    return fabs(value - near) <= TOLERANCE * fmax(value, 1) ? near : value;
}

/** The use that limits a class's throughput. Among equals it is the last, the most special. */
static struct cb_unit_use *limiting_use(const struct cb_machine *machine,
                                        struct cb_class_cost *cost)
{
    struct cb_unit_use *limit = cost->uses;
    for (struct cb_unit_use *use = limit; use < cost->uses + CB_MAX_CLASS_USES; use++) {
        if (use->cycles / machine->units[use->unit].count >=
            limit->cycles / machine->units[limit->unit].count)
            limit = use;
    }
    return limit;
}

struct throughput {
    struct cb_class_cost *cost;
    struct cb_unit_use *limit;
    double cycles;
};

/** Keeps which units a class uses, and makes the limiting one give the measured throughput. */
static void fit_units(const struct throughput *measured, size_t count, struct cb_machine *machine)
{
    bool is_counted[CB_MAX_EXECUTION_UNITS] = {0};
    for (const struct throughput *each = measured; each < measured + count; each++) {
        if (each->limit->cycles == 1 && !is_counted[each->limit->unit]) {
            machine->units[each->limit->unit].count = snap(1 / each->cycles);
            is_counted[each->limit->unit] = true;
        }
    }
    for (const struct throughput *each = measured; each < measured + count; each++) {
        for (size_t i = 0; i < CB_MAX_CLASS_USES; i++) {
            struct cb_unit_use *use = &each->cost->uses[i];
            double available = snap(each->cycles * machine->units[use->unit].count);
            if (use == each->limit || use->cycles > available)
                use->cycles = available;
        }
    }
}

static void conclude(const struct cb_bench *bench, struct cb_machine *machine)
{
    /* A program sees the usual clock rate. The least times are from when it was highest. */
    machine->ghz = 1 / cb_probe_ns(bench, time_cycle, 0, CB_MEDIAN);
    double cycle_ns = cb_probe_ns(bench, time_cycle, 0, CB_LEAST);
    const struct cb_core_kernel *kernels;
    size_t count = cb_core_kernels(&kernels), throughput_count = 0;
    if (!count) {
        cb_add_source(machine,
                      "Only x86-64 has probes of the core. Its width, queues, forwarding, "
                      "misprediction, units and classes are those of the preset %s.",
                      bench->preset);
        return;
    }
    struct throughput throughputs[CB_INSTRUCTION_CLASSES];
    double figures[CB_KERNEL_FIGURES] = {[CB_FIGURE_VECTOR_FORWARDING] =
                                             machine->vector_forwarding};
    for (size_t i = 0; i < count; i++) {
        struct cb_class_cost *cost = &machine->classes[kernels[i].instruction_class];
        double cycles = cb_probe_ns(bench, time_kernel, i, CB_LEAST) / cycle_ns -
                        machine->classes[kernels[i].link].latency;
        if (kernels[i].figure == CB_FIGURE_LATENCY)
            cost->latency = snap(cycles);
        else if (kernels[i].figure == CB_FIGURE_THROUGHPUT)
            throughputs[throughput_count++] =
                (struct throughput){cost, limiting_use(machine, cost), cycles};
        else
            figures[kernels[i].figure] = cycles;
    }
    fit_units(throughputs, throughput_count, machine);
    machine->width = snap(1 / figures[CB_FIGURE_WIDTH]);
    machine->local_forwarding = snap(figures[CB_FIGURE_LOCAL_FORWARDING]);
    machine->forwarding = snap(figures[CB_FIGURE_FORWARDING]);
    machine->vector_forwarding = snap(figures[CB_FIGURE_VECTOR_FORWARDING]);
    /* Half of the random branches are mispredicted. */
    machine->misprediction =
        snap(2 * (figures[CB_FIGURE_RANDOM_BRANCH] - figures[CB_FIGURE_PREDICTED_BRANCH]));

    cb_add_source(machine,
                  "From the preset %s: vector_bits, the slots of each class, which units it uses, "
                  "the counts of units that limit no class, and the latencies of branches, stores "
                  "and lanes.",
                  bench->preset);
    if (cb_missing_extension())
        cb_add_source(machine,
                      "This processor lacks %s, so bit_count and all figures of vector registers "
                      "are the preset's too.",
                      cb_missing_extension());
}

const struct cb_probe_set cb_core_probes = {plan, conclude};
