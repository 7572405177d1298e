/* SPDX-License-Identifier: MIT */
#include "symbolize/naming/access_type.h"

#include "symbolize/code/origin.h"
#include "symbolize/dwarf/pointer_members.h"
#include "symbolize/dwarf/types.h"
#include "symbolize/naming/namer_private.h"
#include "symbolize/transcript/question.h"

enum {
    /** How many instructions one question may go back over, and through how many origins. */
    MOST_STEPS = 600,
    MOST_ORIGINS = 12
};

/** Both are indices of operations. */
struct backward_edge {
    uint64_t to, from;
};

struct cb_access_typer {
    struct cb_map answers;
    /** The function that was last asked about. */
    struct cb_module *module;
    uint64_t start;
    struct cb_flow_graph graph;
    /** In the order of where they lead. Those to each basic block begin with one from nowhere. */
    CB_VECTOR(struct backward_edge) edges;
};

struct walk {
    struct cb_access_typer *typer;
    struct cb_dwarf *dwarf;
    unsigned steps, origins;
    /** The joins that have been passed, each with the storage that was followed there. */
    struct passed_join {
        uint32_t operation;
        struct cb_storage storage;
    } joins[MOST_STEPS];
    size_t join_count;
};

/** A value is `offset` bytes past the start of a `type`, which is empty if unknown. */
struct pointer {
    struct cb_die type;
    int64_t offset;
    /** An unknown number was added; a loop has moved it by `offset`, or may have. */
    bool is_indexed, has_moved;
    struct cb_short_text label;
};

static void pointer_deinit(struct pointer *pointer)
{
    cb_die_deinit(&pointer->type);
}

#define AUTO_POINTER CB_CLEANUP(pointer_deinit) struct pointer

void cb_access_typer_destroy(struct cb_access_typer *typer)
{
    if (!typer)
        return;
    cb_map_deinit(&typer->answers);
    cb_flow_graph_deinit(&typer->graph);
    cb_vector_deinit(&typer->edges);
    free(typer);
}

static bool is_array(const struct cb_field *field)
{
    return field && field->type && strchr(field->type, '[');
}

/** Where @p pointer is within one element, or -1 if it has left its type. */
static int64_t offset_in_element(const struct pointer *pointer, const struct cb_layout *layout)
{
    int64_t offset = pointer->offset, size = layout->size;
    const struct cb_field *tail = layout->open_ended ? &layout->fields[layout->field_count - 1]
                                                     : cb_last_array_of_one(layout);
    /* Such records make no arrays, so an index is the tail's, with some elements folded into it. */
    if (tail && tail->size && pointer->is_indexed && offset < tail->offset &&
        !is_array(offset >= 0 ? cb_layout_field_at(layout, offset) : NULL))
        return tail->offset + (tail->size - (tail->offset - offset) % tail->size) % tail->size;
    if (offset >= 0 && (offset < size || tail))
        return offset;
    bool is_in_array = pointer->is_indexed || pointer->has_moved || !layout->field_count;
    return is_in_array && size ? (offset % size + size) % size : -1;
}

/** A record says more than a member of it, and a derived class more than its base. */
static uint64_t merit(const struct walk *walk, const struct pointer *pointer)
{
    const struct cb_layout *layout = cb_layout_of_type(walk->dwarf, pointer->type);
    if (!layout || offset_in_element(pointer, layout) < 0)
        return 0;
    if (layout->field_count)
        return 4 + (uint64_t)layout->size;
    return 1 + (cb_type_pointer_kind(pointer->type) != 0) + (pointer->label.length != 0);
}

/** Takes @p other, to keep it in @p best or to release it. */
static void keep_better(const struct walk *walk, struct pointer *best, struct pointer other)
{
    if (merit(walk, &other) > merit(walk, best)) {
        pointer_deinit(best);
        *best = other;
    } else {
        pointer_deinit(&other);
    }
}

/** What has been added to a value on its way to the access. */
struct shift {
    int64_t offset;
    bool is_indexed, has_moved;
};

static struct pointer pointer_in(const struct walk *walk, struct cb_die holder, uint64_t offset,
                                 struct shift shift)
{
    struct pointer pointer = {.offset = shift.offset, shift.is_indexed, shift.has_moved};
    pointer.type = cb_pointee_at(walk->dwarf, holder, offset, &pointer.label);
    return pointer;
}

/** Takes the best of the variables that are in @p storage before the instruction at @p address. */
static void ask_variables(const struct walk *walk, uint64_t address, struct cb_storage storage,
                          struct shift shift, struct pointer *best)
{
    for (struct cb_dwarf_scope *scope = cb_dwarf_scope_at(walk->dwarf, address); scope;
         scope = cb_dwarf_scope_caller(scope)) {
        for (const struct cb_local *local = cb_dwarf_scope_locals(walk->dwarf, scope); local;
             local = local->next) {
            for (size_t i = 0; i < local->location_count; i++) {
                const struct cb_dwarf_location *location = &local->locations[i];
                unsigned reg = location->reg;
                uint64_t start = 0;
                if (!cb_extents_contain(&location->code, 1, address) || location->indirect ||
                    (local->scope->range_count && !cb_dwarf_scope_contains(local->scope, address)))
                    continue;
                bool is_in_memory = location->kind != CB_IN_REGISTER;
                if ((is_in_memory && !cb_locate_in_memory(walk->typer->module, scope, location,
                                                          address, &reg, &start)) ||
                    reg != storage.reg)
                    continue;
                CB_AUTO_DIE type = cb_local_type(local);
                uint64_t offset = storage.offset - start;
                if (is_in_memory && !storage.is_slot && !start && !location->piece_size &&
                    reg != CB_DWARF_RSP)
                    keep_better(walk, best,
                                (struct pointer){cb_local_type(local),
                                                 shift.offset,
                                                 shift.is_indexed,
                                                 shift.has_moved,
                                                 {0}});
                else if (is_in_memory == storage.is_slot &&
                         offset < (location->piece_size ?: cb_type_size(type, false)))
                    keep_better(walk, best,
                                pointer_in(walk, type, location->piece_offset + offset, shift));
            }
        }
    }
}

static struct pointer follow(struct walk *walk, uint32_t operation, struct cb_storage storage,
                             struct shift shift);

static struct pointer variable_at(const struct walk *walk, uint64_t address, struct shift shift)
{
    const struct cb_variable *variable = cb_module_variable_at(walk->typer->module, address);
    CB_AUTO_DIE die = variable && variable->symbol
                          ? cb_dwarf_variable_at(walk->dwarf, variable->address)
                          : (struct cb_die){0};
    return (struct pointer){cb_die_type(die),
                            shift.offset + (int64_t)(variable ? address - variable->address : 0),
                            shift.is_indexed,
                            shift.has_moved,
                            {0}};
}

static struct pointer follow_sum(struct walk *walk, uint32_t operation, struct cb_address_sum sum,
                                 struct shift shift)
{
    shift.is_indexed |= sum.is_indexed;
    if (sum.bases[0] == CB_NO_REGISTER && sum.bases[1] == CB_NO_REGISTER)
        return variable_at(walk, sum.constant, shift);
    shift.offset = (int64_t)((uint64_t)shift.offset + (uint64_t)sum.constant);
    struct pointer best = {0};
    for (int i = 0; i < 2 && !best.type.handle; i++) {
        if (sum.bases[i] != CB_NO_REGISTER && sum.bases[i] != CB_DWARF_RSP)
            best = follow(walk, operation, (struct cb_storage){.reg = sum.bases[i]}, shift);
    }
    return best;
}

static bool is_slot(const struct cb_access_typer *typer, uint32_t operation,
                    struct cb_address_sum sum)
{
    struct cb_unwind_rule rule = {0};
    if (sum.bases[0] == CB_DWARF_RBP)
        cb_unwind_rule_at(typer->module, typer->graph.code.operations.items[operation].address,
                          &rule);
    return !sum.is_indexed &&
           (sum.bases[0] == CB_DWARF_RSP || (rule.known && rule.base == CB_DWARF_RBP));
}

static struct pointer follow_load(struct walk *walk, uint32_t operation, struct cb_address_sum sum,
                                  struct shift shift)
{
    if (is_slot(walk->typer, operation, sum))
        return follow(walk, operation, (struct cb_storage){sum.bases[0], true, sum.constant},
                      shift);
    AUTO_POINTER holder = follow_sum(walk, operation, sum, (struct shift){0});
    const struct cb_layout *layout = cb_layout_of_type(walk->dwarf, holder.type);
    int64_t offset = layout ? offset_in_element(&holder, layout) : -1;
    if (offset < 0)
        return (struct pointer){0};
    struct pointer loaded = pointer_in(walk, holder.type, offset, shift);
    if (!loaded.label.length && holder.label.length) {
        loaded.label = holder.label;
        cb_short_text_append(&loaded.label, "[]");
    }
    return loaded;
}

static struct pointer follow_origin(struct walk *walk, uint32_t operation,
                                    struct cb_storage storage, struct cb_value_origin origin,
                                    struct shift shift)
{
    if (origin.kind == CB_FROM_CALL) {
        CB_AUTO_DIE function = cb_dwarf_function_at(walk->dwarf, origin.sum.constant);
        CB_AUTO_DIE result = cb_die_type(function);
        return pointer_in(walk, result, 0, shift);
    }
    if (origin.kind == CB_FROM_SUM) {
        shift.has_moved |= origin.sum.bases[0] == storage.reg && origin.sum.constant;
        return follow_sum(walk, operation, origin.sum, shift);
    }
    shift.is_indexed |= origin.kind == CB_ADDED_FROM_SUM;
    struct pointer loaded = follow_load(walk, operation, origin.sum, shift);
    return loaded.type.handle || origin.kind != CB_ADDED_FROM_SUM
               ? loaded
               : follow(walk, operation, storage, shift);
}

/** Takes the best that is known of @p storage after @p operation, and returns whether to go on. */
static bool pass_back_over(struct walk *walk, uint32_t operation, struct cb_storage storage,
                           struct shift shift, struct pointer *best)
{
    struct cb_value_origin origin = cb_value_origin(
        walk->typer->module, &walk->typer->graph.code.operations.items[operation], storage);
    if (origin.kind != CB_KEPT && origin.kind != CB_OVERWRITTEN && walk->origins < MOST_ORIGINS) {
        walk->origins++;
        keep_better(walk, best, follow_origin(walk, operation, storage, origin, shift));
        walk->origins--;
    }
    return origin.kind == CB_KEPT;
}

static bool has_passed(struct walk *walk, uint32_t operation, struct cb_storage storage)
{
    for (const struct passed_join *join = walk->joins; join < walk->joins + walk->join_count;
         join++) {
        if (join->operation == operation && join->storage.reg == storage.reg &&
            join->storage.is_slot == storage.is_slot && join->storage.offset == storage.offset)
            return true;
    }
    walk->joins[walk->join_count++] = (struct passed_join){operation, storage};
    return false;
}

/** Where paths join, the first that tells anything counts. @p edge is the last that leads there. */
static struct pointer follow_edges(struct walk *walk, const struct backward_edge *edge,
                                   struct cb_storage storage, struct shift shift)
{
    struct pointer found = {0};
    for (; !found.type.handle && edge->from != CB_NO_INDEX; edge--) {
        if (pass_back_over(walk, edge->from, storage, shift, &found))
            found = follow(walk, edge->from, storage, shift);
    }
    return found;
}

/** What @p storage points to before @p operation. */
static struct pointer follow(struct walk *walk, uint32_t operation, struct cb_storage storage,
                             struct shift shift)
{
    const struct cb_access_typer *typer = walk->typer;
    const struct backward_edge *edge = cb_vector_floor(&typer->edges, operation);
    struct pointer best = {0};
    for (; edge && walk->steps++ < MOST_STEPS; operation--) {
        if (!best.type.handle)
            ask_variables(walk, typer->graph.code.operations.items[operation].address, storage,
                          shift, &best);
        if (operation == edge->to && !has_passed(walk, operation, storage))
            keep_better(walk, &best, follow_edges(walk, edge, storage, shift));
        if (operation == edge->to || !pass_back_over(walk, operation - 1, storage, shift, &best))
            break;
    }
    return best;
}

static int compare_edges(const void *left, const void *right)
{
    const struct backward_edge *a = left, *b = right;
    return CB_COMPARE(a->to, b->to) ?: CB_COMPARE(b->from, a->from);
}

static struct cb_error *read_function(struct cb_access_typer *typer, struct cb_module *module,
                                      uint64_t start, uint64_t end)
{
    if (typer->module == module && typer->start == start)
        return NULL;
    struct cb_flow_graph *graph = &typer->graph;
    cb_flow_graph_deinit(graph);
    typer->module = NULL;
    typer->edges.count = 0;
    CB_TRY(cb_flow_graph_init(graph, module, start, end));
    cb_vector_for_each (block, &graph->blocks) {
        CB_TRY_ALLOC(
            cb_vector_push(&typer->edges, (struct backward_edge){block->first, CB_NO_INDEX}));
        for (uint32_t i = block->first_edge; i < block->end_edge; i++)
            CB_TRY_ALLOC(cb_vector_push(
                &typer->edges,
                (struct backward_edge){graph->blocks.items[graph->successors.items[i]].first,
                                       block->end - 1}));
    }
    cb_vector_sort(&typer->edges, compare_edges);
    typer->module = module;
    typer->start = start;
    return NULL;
}

/** An index may have had a part of an array's offset folded into it, and then hides the field. */
static uint32_t field_key(const struct cb_layout *layout, const struct pointer *pointer,
                          int64_t offset)
{
    const struct cb_field *field =
        cb_layout_field_at(layout, CB_MIN(offset, layout->size - !layout->open_ended));
    if (!field || !field->type)
        return 0;
    for (size_t i = 0; pointer->is_indexed && !is_array(field) && i < layout->field_count; i++) {
        if (is_array(&layout->fields[i]))
            return 0;
    }
    return field->offset + 1;
}

static struct cb_error *find_access_type(struct cb_namer *namer, struct cb_frame frame,
                                         struct cb_access_type *ret)
{
    struct cb_access_typer *typer = namer->access_typer;
    struct cb_dwarf *dwarf = cb_module_dwarf(frame.module);
    struct cb_dwarf_scope *scope = dwarf ? cb_dwarf_scope_at(dwarf, frame.address) : NULL;
    uint64_t start, end;
    if (!scope || cb_dwarf_scope_is_fortran(dwarf, scope) ||
        !cb_module_function_bounds(frame.module, frame.address, &start, &end))
        return NULL;
    CB_TRY(read_function(typer, frame.module, start, end));
    uint32_t operation = cb_operation_at(&typer->graph.code, frame.address);
    struct cb_address_sum sum;
    if (operation == CB_NO_INDEX ||
        !cb_accessed_sum(frame.module, &typer->graph.code.operations.items[operation], &sum) ||
        is_slot(typer, operation, sum))
        return NULL;
    struct walk walk = {typer, dwarf, .steps = 0};
    AUTO_POINTER pointer = follow_sum(&walk, operation, sum, (struct shift){0});
    if (!merit(&walk, &pointer))
        return NULL;
    ret->layout = cb_layout_of_type(dwarf, pointer.type);
    ret->field = field_key(ret->layout, &pointer, offset_in_element(&pointer, ret->layout));
    if (!ret->layout->field_count && pointer.label.length)
        CB_TRY_ALLOC(ret->label = cb_arena_strdup(&namer->arena, pointer.label.chars));
    return NULL;
}

static struct cb_error *remember_access_type(struct cb_namer *namer, struct cb_frame frame,
                                             struct cb_access_type *ret)
{
    CB_TRY_ALLOC(namer->access_typer ||
                 (namer->access_typer = calloc(1, sizeof(*namer->access_typer))));
    struct cb_map *answers = &namer->access_typer->answers;
    struct cb_access_type *known = cb_map_get(answers, (uintptr_t)frame.module, frame.address);
    if (!known) {
        CB_TRY_ALLOC(known = cb_arena_new(&namer->arena, struct cb_access_type));
        if (frame.module)
            CB_TRY(find_access_type(namer, frame, known));
        CB_TRY_ALLOC(cb_map_put(answers, (uintptr_t)frame.module, frame.address, known));
    }
    *ret = *known;
    return NULL;
}

struct cb_error *cb_access_type_at(struct cb_namer *namer, struct cb_frame frame,
                                   struct cb_access_type *ret)
{
    struct cb_question question = cb_question_at(CB_ASK_ACCESS_TYPE, frame, NULL);
    return CB_ASK(&question, ret, remember_access_type(namer, frame, ret));
}
