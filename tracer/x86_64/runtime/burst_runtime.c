/* SPDX-License-Identifier: MIT */
/* What the gates of bursts call. It runs in the program, under the same rules as runtime.c. */
#include <linux/futex.h>
#include <sys/syscall.h>

#include "base/util.h"
#include "tracer/x86_64/runtime/burst_protocol.h"
#include "tracer/x86_64/runtime/lanes.h"

/** A shorter string instruction is no more work than any other instruction. */
#define LONG_STRING_LINES 64
/** Work that takes this many times as long as expected is in another phase of the program. */
#define MOST_SLOWING 3
/** About as long as a stop would take. */
#define PATIENCE_CYCLES 200000

static bool is_served(const struct cb_burst_area *area)
{
    return cb_load_relaxed((const uint32_t *)area->copy.lifeline) & FUTEX_TID_MASK;
}

static void mark(struct cb_burst_area *area)
{
    uint32_t count = area->mark_count;
    area->marks[count] =
        (struct cb_burst_mark){__builtin_ia32_rdtsc(), cb_burst_accesses_made(area),
                               cb_work_done(&area->copy) + area->string_work};
    cb_store_release(&area->mark_count, count + 1);
    if (count + 1 == CB_BURST_MARKS)
        area->phase = CB_BURST_PHASES;
}

static void add_counted_work(struct cb_burst_area *area, uint64_t work)
{
    struct cb_work_rate *rate = area->wanted.work ? &area->steady : &area->unsteady;
    rate->cycles += __builtin_ia32_rdtsc() - area->last_tick;
    rate->work += work;
    if (!area->wanted.work) {
        if (work && rate->cycles >= area->unsteady_cycles)
            area->wanted =
                (struct cb_work_rate){rate->work * area->steady_percent / 100 + 1,
                                      MOST_SLOWING * rate->cycles * area->steady_percent / 100};
    } else if (work && (rate->work >= area->wanted.work || rate->cycles >= area->wanted.cycles)) {
        area->phase = CB_TRACING;
        cb_set_fuel(&area->copy, CB_TRACING_TURN);
        mark(area);
    }
    area->last_tick = __builtin_ia32_rdtsc();
}

/** This also fetches their lines, for which the stopwatch would otherwise wait. */
static void clear_times(struct cb_burst_area *area)
{
    volatile struct cb_access_times *times = &area->times[area->first_timed];
    volatile struct cb_access *accesses = &area->accesses[area->first_timed];
    for (size_t i = 0; i < CB_MOST_TIMED; i++)
        times[i].start = times[i].end = accesses[i].info = 0;
}

static void end_turn(struct cb_burst_area *area)
{
    if (area->phase == CB_TIMING) {
        area->phase = CB_BURST_PHASES;
    } else if (!--area->turns_left) {
        area->first_timed = cb_burst_accesses_made(area);
        cb_store_release(&area->phase, CB_TIMING);
        clear_times(area);
    }
    area->unfuelled_accesses = 0;
    cb_set_fuel(&area->copy, area->phase == CB_TIMING ? CB_TIMED_ACCESSES : CB_TRACING_TURN);
    mark(area);
}

static void add_unfuelled(struct cb_burst_area *area, uint32_t count)
{
    area->copy.cursor += count * sizeof(struct cb_access);
    area->unfuelled_accesses += count;
    if (area->unfuelled_accesses >=
        (area->phase == CB_TIMING ? CB_TIMED_ACCESSES : CB_TRACING_TURN))
        end_turn(area);
}

/** Writes an access for each line. Counting may end, and tracing begin, in the middle. */
static void take_string(struct cb_burst_area *area, const struct cb_gate *gate)
{
    const uint64_t *starts = area->copy.string_starts, *registers = area->copy.registers;
    int64_t bytes = (int64_t)(gate->string_infos[0] ? registers[CB_RSI] - starts[0]
                                                    : registers[CB_RDI] - starts[1]);
    int64_t step = bytes < 0 ? -CB_BURST_LINE : CB_BURST_LINE;
    uint64_t lines = (uint64_t)((bytes + step - (bytes < 0 ? -1 : 1)) / step), line = 0;
    bool is_long = lines >= LONG_STRING_LINES;
    if (area->phase == CB_COUNTING) {
        if (!is_long)
            return;
        line = CB_MIN(area->wanted.work - area->steady.work, lines - 1);
        add_counted_work(area, lines);
        if (area->phase == CB_COUNTING)
            return;
    }
    for (; line < lines && area->phase != CB_BURST_PHASES; line++) {
        struct cb_access *first = &area->accesses[cb_burst_accesses_made(area)], *next = first;
        for (int side = 0; side < 2; side++) {
            uint64_t address = (starts[side] + line * step) & -(uint64_t)CB_BURST_LINE;
            if (gate->string_infos[side])
                *next++ =
                    (struct cb_access){address, (gate->string_infos[side] & ~CB_ACCESS_SIZE_MASK) |
                                                    __builtin_ctz(CB_BURST_LINE)};
        }
        area->string_work += is_long;
        add_unfuelled(area, next - first);
    }
}

static void take_lanes(struct cb_burst_area *area, const struct cb_gate *gate)
{
    struct cb_access *first = &area->accesses[cb_burst_accesses_made(area)];
    add_unfuelled(area, cb_write_lanes(first, gate->lanes, &area->copy.lanes) - first);
}

static void look_ahead(struct cb_burst_area *area)
{
    for (uint64_t start = __builtin_ia32_rdtsc();
         cb_load_acquire(&area->looking) == CB_LOOKS_WANTED &&
         __builtin_ia32_rdtsc() - start < PATIENCE_CYCLES;)
        __builtin_ia32_pause();
    if (cb_load_acquire(&area->looking) != CB_LOOKS_PLANNED)
        return;
    for (; area->looks_made < area->look_count && is_served(area); area->looks_made++) {
        struct cb_look_ahead *look = &area->looks[area->looks_made];
        /* The first load warms this code, and takes back the line that the collector has read. */
        for (volatile int round = 0; round < 2; round++)
            look->times = cb_time_load(look->address ^ (round ? 0 : CB_OTHER_HALF_OF_PAGE),
                                       look->address ^ CB_OTHER_HALF_OF_PAGE, &area->copy.scratch);
    }
    area->looking = CB_LOOKS_MADE;
}

/** Returns whether the thread can go on without the collector. */
static bool pass(struct cb_burst_area *area, const struct cb_gate *gate)
{
    if (area->is_entering) {
        area->is_entering = false;
        area->last_tick = __builtin_ia32_rdtsc();
    } else if (gate->kind == CB_GATE_FUEL && area->phase == CB_COUNTING) {
        add_counted_work(area, CB_TICK_WORK);
    } else if (gate->kind == CB_GATE_FUEL) {
        end_turn(area);
    } else if (gate->kind == CB_GATE_STRING) {
        take_string(area, gate);
    } else if (gate->kind == CB_GATE_LANES) {
        take_lanes(area, gate);
    } else if (gate->kind == CB_GATE_CLOCK) {
        mark(area);
    } else {
        /* The work since the last tick stays in the counters, so its time must not be lost. */
        if (area->phase == CB_COUNTING)
            add_counted_work(area, 0);
        area->request = gate->kind == CB_GATE_NATIVE ? CB_WANTS_TO_LEAVE : CB_WANTS_TRANSLATION;
        return false;
    }
    if (area->phase >= CB_BURST_PHASES)
        look_ahead(area);
    area->request = CB_WANTS_TO_LEAVE;
    return area->phase < CB_BURST_PHASES;
}

/** Sets `resume`. Without a collector, that is in the program's own code. */
__attribute__((section(".text.entry"))) void cb_runtime_entry(struct cb_burst_area *area)
{
    struct cb_copy_area *copy = &area->copy;
    const struct cb_gate *gate = (const struct cb_gate *)(copy->code + copy->gate);
    uint64_t pc = gate->kind == CB_GATE_LOOKUP ? copy->target : gate->pc;
    uint32_t phase = area->phase;
    copy->resume = pc;
    if (!is_served(area))
        return;
    if (!pass(area, gate)) {
        /* The call is harmless, in case the collector has died just now. */
        long number = SYS_getpid;
        __asm__ volatile("syscall" : "+a"(number) : : "rcx", "r11", "memory");
    } else if (area->phase == phase) {
        copy->resume = copy->code + gate->resume;
    } else {
        copy->target = pc;
        copy->code = area->caches[area->phase];
        copy->resume = copy->code + area->dispatch;
    }
}
