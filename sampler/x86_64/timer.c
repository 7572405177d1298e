/* SPDX-License-Identifier: MIT */
#include "sampler/timer.h"

#include <asm/perf_regs.h>

#include "base/arena.h"
#include "base/map.h"
#include "base/process.h"
#include "sampler/x86_64/arrival.h"

#define MAX_FUNCTION_SIZE (16 << 20)
/** Generated code has no known bounds, so this much is decoded on each side of a sample. */
#define WINDOW_REACH 256
#define PAGE 4096
#define MAX_GENERATED_PLACES 65536

/* The kernel stores the registers in the order of its own numbers. */
enum {
    AX,
    BX,
    CX,
    DX,
    SI,
    DI,
    BP,
    SP,
    FLAGS,
    R8,
    SAMPLED_REGISTERS = R8 + 8
};

const uint64_t cb_timer_registers =
    ((1ULL << PERF_REG_X86_IP) - 1) | 1ULL << PERF_REG_X86_FLAGS | 0xffULL << PERF_REG_X86_R8;

/** A sampled instruction of generated code. */
struct generated_place {
    /** Of the bytes around it, which the program may replace. */
    uint64_t hash;
    struct cb_arrivals arrivals;
};

struct timer_finder {
    struct cb_address_finder finder;
    struct cb_arena arena;
    /** Both by module and address. */
    struct cb_map functions, arrivals;
    /** By process and address. */
    struct cb_map generated;
    struct cb_arena generated_arena;
    uint64_t random_state;
};

/** Sets @p ret to null if no function is known there. */
static struct cb_error *find_function(struct timer_finder *timer, struct cb_frame at,
                                      struct cb_code **ret)
{
    uint64_t start, end;
    *ret = NULL;
    if (!cb_module_function_bounds(at.module, at.address, &start, &end) ||
        end - start > MAX_FUNCTION_SIZE ||
        (*ret = cb_map_get(&timer->functions, (uintptr_t)at.module, start)))
        return NULL;
    unsigned char *bytes = cb_arena_alloc(&timer->arena, end - start);
    *ret =
        cb_map_obtain(&timer->functions, (uintptr_t)at.module, start, &timer->arena, sizeof(**ret));
    CB_TRY_ALLOC(bytes && *ret);
    return cb_code_init(*ret, start, bytes, cb_module_read(at.module, start, bytes, end - start));
}

static struct cb_error *find_arrivals(struct timer_finder *timer, struct cb_frame at,
                                      struct cb_arrivals **ret)
{
    if ((*ret = cb_map_get(&timer->arrivals, (uintptr_t)at.module, at.address)))
        return NULL;
    struct cb_code *code;
    CB_TRY(find_function(timer, at, &code));
    CB_TRY_ALLOC(*ret = cb_arena_new(&timer->arena, struct cb_arrivals));
    if (code)
        cb_find_arrivals(code, at.address, *ret);
    CB_TRY_ALLOC(cb_map_put(&timer->arrivals, (uintptr_t)at.module, at.address, *ret));
    return NULL;
}

struct window {
    uint64_t start;
    size_t size;
    unsigned char bytes[2 * WINDOW_REACH];
};

/** The pages before and after that of @p address need not be mapped. */
static bool read_window(pid_t pid, uint64_t address, struct window *ret)
{
    struct cb_extent whole = {address - WINDOW_REACH, address + WINDOW_REACH};
    uint64_t page = cb_align_down(address, PAGE);
    const struct cb_extent tries[] = {
        whole, cb_extent_within(whole, (struct cb_extent){page, page + PAGE})};
    for (size_t i = 0; i < CB_ARRAY_SIZE(tries) && whole.start < whole.end; i++) {
        ret->start = tries[i].start;
        ret->size = tries[i].end - tries[i].start;
        if (cb_read_process_memory(pid, ret->start, ret->bytes, ret->size))
            return true;
    }
    return false;
}

/**
 * A sweep that starts inside an instruction falls into step within a few. So take the earliest
 * start from which one reaches the sampled instruction.
 */
static struct cb_error *decode_window(const struct window *window, uint64_t address,
                                      struct cb_arrivals *ret)
{
    *ret = (struct cb_arrivals){0};
    for (size_t skipped = 0; window->start + skipped <= address; skipped++) {
        CB_CLEANUP(cb_code_deinit) struct cb_code code = {0};
        CB_TRY(cb_code_init(&code, window->start + skipped, window->bytes + skipped,
                            window->size - skipped));
        if (cb_code_index(&code, address) != CB_NO_INSTRUCTION) {
            cb_find_arrivals(&code, address, ret);
            break;
        }
    }
    return NULL;
}

/** Once the process has ended, the code is taken to be as it last was. */
static struct cb_error *find_generated_arrivals(struct timer_finder *timer,
                                                const struct cb_sample_event *sample,
                                                struct cb_arrivals **ret)
{
    if (timer->generated.count == MAX_GENERATED_PLACES) {
        cb_map_deinit(&timer->generated);
        cb_arena_deinit(&timer->generated_arena);
    }
    struct generated_place *place = cb_map_obtain(&timer->generated, sample->pid, sample->code,
                                                  &timer->generated_arena, sizeof(*place));
    CB_TRY_ALLOC(place);
    *ret = &place->arrivals;
    struct window window;
    if (!read_window((pid_t)sample->pid, sample->code, &window))
        return NULL;
    uint64_t hash = cb_hash_bytes(window.bytes, window.size);
    if (hash == place->hash)
        return NULL;
    place->hash = hash;
    return decode_window(&window, sample->code, *ret);
}

static struct cb_error *find(struct cb_address_finder *finder, const struct cb_sample_event *sample,
                             struct cb_frame at, struct cb_address_guess *ret)
{
    struct timer_finder *timer = (struct timer_finder *)finder;
    if (sample->header.size < sizeof(*sample) + SAMPLED_REGISTERS * sizeof(uint64_t))
        return NULL;
    struct cb_arrivals *arrivals;
    CB_TRY(at.module ? find_arrivals(timer, at, &arrivals)
                     : find_generated_arrivals(timer, sample, &arrivals));
    const uint64_t *sampled = sample->registers;
    struct cb_processor_state state = {
        .inputs = {sampled[AX], sampled[CX], sampled[DX], sampled[BX], sampled[SP], sampled[BP],
                   sampled[SI], sampled[DI], [CB_BIAS] = sample->code - at.address},
        .flags = sampled[FLAGS],
        .toss = cb_random(&timer->random_state),
        .pid = (pid_t)sample->pid,
    };
    memcpy(&state.inputs[8], &sampled[R8], 8 * sizeof(uint64_t));
    cb_guess_address(arrivals, &state, ret);
    return NULL;
}

struct cb_error *cb_timer_finder_create(struct cb_address_finder **ret)
{
    struct timer_finder *timer = calloc(1, sizeof(*timer));
    CB_TRY_ALLOC(timer);
    timer->finder.find = find;
    *ret = &timer->finder;
    return NULL;
}

void cb_timer_finder_destroy(struct cb_address_finder *finder)
{
    struct timer_finder *timer = (struct timer_finder *)finder;
    if (!timer)
        return;
    cb_map_for_each (entry, &timer->functions)
        cb_code_deinit(entry->value);
    cb_map_deinit(&timer->functions);
    cb_map_deinit(&timer->arrivals);
    cb_map_deinit(&timer->generated);
    cb_arena_deinit(&timer->generated_arena);
    cb_arena_deinit(&timer->arena);
    free(timer);
}
