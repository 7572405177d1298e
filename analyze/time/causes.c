/* SPDX-License-Identifier: MIT */
#include "analyze/time/causes.h"

#include "analyze/time/faults.h"

/** A schedule this close to the resource bound is all the unit's doing. */
#define NEARLY_BOUND 0.9
/** Slower code, such as a long `rep movs`, tells nothing of the code that is in no excerpt. */
#define USUAL_INSTRUCTION_CYCLES 3

static struct cb_error *add_time(cb_time_list *list, struct cb_profile_time time)
{
    CB_TRY_ALLOC(!(time.cycles > 0) || cb_vector_push(list, time));
    return NULL;
}

void cb_sum_regions(struct cb_time_model *model)
{
    cb_map_for_each (entry, &model->regions) {
        struct cb_timed_region *region = entry->value;
        *region =
            (struct cb_timed_region){region->loop, region->executions, .spins = region->spins};
    }
    cb_vector_for_each (block, &model->blocks) {
        struct cb_timed_region *region = block->region;
        double executions = block->row.executions;
        region->branches += block->mispredictions * block->misprediction_price;
        region->waiting += executions * block->bypass_price;
        if (!block->is_priced)
            continue;
        for (size_t i = 0; i < block->row.instructions; i++)
            cb_add_instruction_work(model->machine, &block->instructions[i].generic, executions,
                                    &region->work);
        cb_add_class_work(model->machine, CB_CLASS_TAKEN, executions * block->taken / block->steps,
                          &region->work);
        region->code += executions * block->price;
    }
    cb_map_for_each (entry, &model->accessors) {
        const struct cb_accessor *accessor = entry->value;
        for (unsigned i = 0; i < CB_SUPPLIERS; i++) {
            accessor->region->waiting += accessor->served[i] * accessor->prices[i];
            accessor->region->served[i] += accessor->served[i];
        }
    }
}

static double mean_instruction_cycles(const struct cb_time_model *model)
{
    double cycles = 0, instructions = 0;
    cb_vector_for_each (block, &model->blocks) {
        if (!block->is_priced || block->price > USUAL_INSTRUCTION_CYCLES * block->row.instructions)
            continue;
        cycles += block->row.executions * block->price;
        instructions += block->row.executions * block->row.instructions;
    }
    return instructions > 0 ? cycles / instructions : 1 / model->machine->width;
}

/** What is above a region's resource bound would go if its instructions did not wait for others. */
static struct cb_error *list_code(const struct cb_time_model *model, cb_time_list *list)
{
    double usual = mean_instruction_cycles(model);
    cb_vector_for_each (block, &model->blocks) {
        const struct cb_timed_region *region = block->region;
        const char *unit;
        double bound = cb_resource_bound(model->machine, &region->work, &unit);
        double share = bound < NEARLY_BOUND * region->code ? bound / region->code : 1;
        double executions = block->row.executions, cycles = executions * block->price;
        uint32_t at = block->row.location;
        const struct cb_profile_time times[] = {
            {at, CB_CAUSE_DEPENDENCES, NULL, cycles * (1 - share)},
            {at, CB_CAUSE_UNIT, unit, cycles * share},
            {at, CB_CAUSE_BRANCHES, NULL, block->mispredictions * block->misprediction_price},
            {at, CB_CAUSE_UNSEEN, NULL,
             block->is_priced ? 0 : executions * block->row.instructions * usual},
            {at, CB_CAUSE_BYPASS, NULL, executions * block->bypass_price}};
        for (size_t i = 0; i < CB_ARRAY_SIZE(times); i++)
            CB_TRY(add_time(list, times[i]));
    }
    return NULL;
}

static struct cb_error *list_misses(const struct cb_time_model *model, cb_time_list *list)
{
    cb_map_for_each (entry, &model->accessors) {
        const struct cb_accessor *accessor = entry->value;
        for (unsigned i = 0; i < CB_SUPPLIERS; i++) {
            struct cb_profile_time time = {accessor->location + 1, CB_CAUSE_LEVEL, NULL,
                                           accessor->served[i] * accessor->prices[i]};
            if (i > cb_memory_supplier(model))
                time.cause = i == CB_OTHER_CORE ? CB_CAUSE_SHARING : CB_CAUSE_WALKS;
            else
                time.name = i < cb_memory_supplier(model) ? model->geometry.units[i + 1].name
                                                          : CB_MEMORY_NAME;
            /* Starting any program has thousands that miss once or twice. */
            if (time.cycles >= 0.5)
                CB_TRY(add_time(list, time));
        }
    }
    return NULL;
}

static struct cb_error *list_faults(const struct cb_time_model *model, cb_time_list *list)
{
    struct cb_page_faults faults;
    CB_TRY(cb_count_faults(model, CB_ALL_OBJECTS, &faults));
    double cycles = faults.small * cb_fault_cycles(model->machine, false) +
                    faults.huge * cb_fault_cycles(model->machine, true);
    return add_time(list, (struct cb_profile_time){.cause = CB_CAUSE_FAULTS, .cycles = cycles});
}

struct cb_error *cb_list_time(const struct cb_time_model *model, cb_time_list *ret)
{
    return list_code(model, ret) ?: list_misses(model, ret) ?: list_faults(model, ret);
}
