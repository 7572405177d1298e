/* SPDX-License-Identifier: MIT */
#include "analyze/advice/code.h"

#include "analyze/advice/gains.h"
#include "analyze/advice/rules.h"
#include "analyze/time/suppose.h"

/** A bound limits a loop if it is this much above the other. */
#define CLEARLY_ABOVE 1.2
/** A loop computes with floats if so much of its instructions do. */
#define FLOAT_SHARE 0.2
#define NARROW_BITS 128
/** So many of a unit are as good as any number. */
#define PLENTY 64

typedef struct cb_error *finder(struct cb_time_analysis *time, const struct cb_hot_loop *loop,
                                struct cb_advice *ret);

static struct cb_error *find_streams(struct cb_time_analysis *time, const struct cb_hot_loop *loop,
                                     struct cb_advice *ret)
{
    struct cb_machine machine = *time->model.machine;
    if (loop->streams <= machine.streams || !machine.streams)
        return NULL;
    ret->followed_streams = machine.streams;
    machine.streams = loop->streams;
    double cycles;
    CB_TRY(cb_suppose_machine(time, loop, &machine, &cycles));
    cb_set_gain(time, CB_GAIN_ESTIMATE, cycles, ret);
    return NULL;
}

static const struct cb_generic_instruction *end_of(const struct cb_hot_loop *loop,
                                                   const struct cb_dependence *dependence)
{
    return &loop->round.instructions.items[dependence->to].timed->generic;
}

static struct cb_error *find_recurrence(struct cb_time_analysis *time,
                                        const struct cb_hot_loop *loop, struct cb_advice *ret)
{
    /* Where the chain is of misses, the advice on its object says what to do. */
    bool chases = false;
    ret->busy_class = CB_CLASS_NOTHING;
    cb_vector_for_each (dependence, &loop->bounds.cycle) {
        chases |= (*dependence)->kind == CB_ON_ADDRESS && end_of(loop, *dependence)->loads;
        enum cb_instruction_class class = end_of(loop, *dependence)->class;
        if (cb_is_float_class(class) || !ret->busy_class)
            ret->busy_class = class;
    }
    if (loop->bounds.recurrence < CLEARLY_ABOVE * loop->bounds.resource ||
        !loop->bounds.cycle.count || (chases && loop->region.waiting > loop->region.code))
        return NULL;
    double cycles;
    CB_TRY(cb_suppose_no_recurrence(time, loop, &cycles));
    cb_set_gain(time, CB_GAIN_AT_MOST, cycles, ret);
    return NULL;
}

/** Whether there are cheaper ways to do what such instructions do. */
static bool is_avoidable(enum cb_instruction_class class)
{
    return class == CB_CLASS_DIVIDE_32 || class == CB_CLASS_DIVIDE_64 || class == CB_CLASS_CALL ||
           class == CB_CLASS_CONVERT || class == CB_CLASS_SHUFFLE || class == CB_CLASS_PERMUTE ||
           class == CB_CLASS_TRANSFER ||
           (class >= CB_CLASS_FLOAT_DIVIDE_32 && cb_is_float_class(class)) ||
           class == CB_CLASS_LANE || class == CB_CLASS_ATOMIC || class == CB_CLASS_MICROCODED ||
           class == CB_CLASS_SYSTEM_CALL;
}

/** The class that takes most of a unit in the loop's round. */
static enum cb_instruction_class busiest_class(const struct cb_machine *machine,
                                               const struct cb_hot_loop *loop, unsigned unit)
{
    double cycles[CB_INSTRUCTION_CLASSES] = {0};
    enum cb_instruction_class busiest = CB_CLASS_NOTHING;
    cb_vector_for_each (instruction, &loop->round.instructions) {
        enum cb_instruction_class class = instruction->timed->generic.class;
        struct cb_unit_work work = {0};
        cb_add_class_work(machine, class, 1, &work);
        cycles[class] += work.units[unit];
        busiest = cycles[class] > cycles[busiest] ? class : busiest;
    }
    return busiest;
}

static bool has_narrow_floats(const struct cb_machine *machine, const struct cb_round *round)
{
    size_t floats = 0;
    cb_vector_for_each (instruction, &round->instructions) {
        const struct cb_generic_instruction *generic = &instruction->timed->generic;
        if (generic->vector_bits > NARROW_BITS || generic->class == CB_CLASS_CALL)
            return false;
        floats += cb_is_float_class(generic->class);
    }
    return machine->vector_bits > NARROW_BITS &&
           cb_ratio(floats, round->instructions.count) >= FLOAT_SHARE;
}

static struct cb_error *find_busy_unit(struct cb_time_analysis *time,
                                       const struct cb_hot_loop *loop, struct cb_advice *ret)
{
    struct cb_machine machine = *time->model.machine;
    if (!loop->round.instructions.count ||
        CLEARLY_ABOVE * loop->bounds.resource < loop->bounds.recurrence)
        return NULL;
    unsigned unit = 0;
    while (unit < machine.unit_count && strcmp(machine.units[unit].name, loop->bounds.unit) != 0)
        unit++;
    ret->busy_class =
        unit < machine.unit_count ? busiest_class(&machine, loop, unit) : CB_CLASS_NOTHING;
    if (is_avoidable(ret->busy_class)) {
        machine.units[unit].count *= PLENTY;
    } else if (has_narrow_floats(&machine, &loop->round) &&
               loop->rounds_per_entry >= machine.vector_bits / 32.0) {
        /* Vectors of twice the width do two rounds for the work of one. */
        ret->busy_class = CB_CLASS_VECTOR;
        machine.width *= 2;
        for (unsigned i = 0; i < machine.unit_count; i++)
            machine.units[i].count *= 2;
    } else {
        return NULL;
    }
    double cycles;
    CB_TRY(cb_suppose_machine(time, loop, &machine, &cycles));
    cb_set_gain(time, is_avoidable(ret->busy_class) ? CB_GAIN_AT_MOST : CB_GAIN_ESTIMATE, cycles,
                ret);
    return NULL;
}

struct cb_error *cb_advise_code(struct cb_time_analysis *time, cb_advice_pieces *ret)
{
    static const struct {
        enum cb_advice_kind kind;
        finder *find;
    } finders[] = {{CB_ADVICE_STREAMS, find_streams},
                   {CB_ADVICE_RECURRENCE, find_recurrence},
                   {CB_ADVICE_BUSY_UNIT, find_busy_unit}};
    cb_vector_for_each (loop, &time->loops) {
        if (cb_region_cycles(&loop->region) < CB_NOTABLE_GAIN * time->cycles)
            break;
        /* Without a line, it is most likely a library's, which the user cannot change. */
        if (!loop->place.line && cb_is_library(loop->place.module))
            continue;
        for (size_t i = 0; i < CB_ARRAY_SIZE(finders); i++) {
            struct cb_advice piece = {finders[i].kind, .unit = CB_UNIT_CYCLES, .place = loop->place,
                                      .loop = loop->place, .hot_loop = loop};
            CB_TRY(finders[i].find(time, loop, &piece));
            CB_TRY_ALLOC(piece.gain.share < CB_NOTABLE_GAIN || cb_vector_push(ret, piece));
        }
    }
    cb_vector_sort(ret, cb_compare_worth);
    return NULL;
}
