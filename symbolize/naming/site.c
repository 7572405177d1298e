/* SPDX-License-Identifier: MIT */
/** @file Picks the frame of a stack that names an allocation. */
#include <inttypes.h>

#include "symbolize/naming/known_code.h"
#include "symbolize/naming/namer_private.h"
#include "symbolize/transcript/question.h"

static uint64_t hash_handover(const struct cb_handover *given)
{
    const uint64_t words[] = {(uintptr_t)given->function,
                              (uintptr_t)given->class_name,
                              given->route,
                              given->out_argument,
                              (uintptr_t)given->symbol,
                              given->part.depth,
                              given->part.is_key,
                              cb_hash_string(given->record ?: ""),
                              given->in_container,
                              given->in_value,
                              given->in_first,
                              given->is_inner_node,
                              given->is_mapped,
                              (uintptr_t)given->pool_growth,
                              (uintptr_t)given->pool_class,
                              given->is_borrowed};
    uint64_t hash = 0;
    for (size_t i = 0; i < CB_ARRAY_SIZE(words); i++)
        hash = cb_hash_add(hash, words[i]);
    return hash;
}

struct cb_error *cb_verdict_on(struct cb_namer *namer, struct cb_frame frame,
                               const struct cb_frame_verdict *inner,
                               const struct cb_frame_verdict **ret)
{
    const struct cb_handover *given = inner ? &inner->handover : &(struct cb_handover){0};
    uint64_t key = cb_hash_add(hash_handover(given), (uintptr_t)frame.module);
    struct cb_frame_verdict *verdict = cb_map_get(&namer->verdicts, key, frame.address);
    if (!verdict) {
        CB_TRY_ALLOC(verdict = cb_arena_new(&namer->arena, struct cb_frame_verdict));
        CB_TRY(cb_judge_frame(namer, frame, given, verdict));
        CB_TRY_ALLOC(cb_map_put(&namer->verdicts, key, frame.address, verdict));
    }
    *ret = verdict;
    return NULL;
}

static bool is_in_runtime(struct cb_frame frame)
{
    return frame.module && frame.module->is_runtime;
}

/* The first function of the program, from the @p site outwards, that has a name. Otherwise null. */
static struct cb_error *nearest_named(struct cb_namer *namer, struct cb_question *question,
                                      size_t site, const char **ret)
{
    *ret = NULL;
    const struct cb_frame *frames = question->frames;
    size_t i = site;
    for (; i < question->frame_count && !*ret; i++) {
        const struct cb_chain *chain;
        CB_TRY(
            cb_chain_at(namer, (struct cb_frame){frames[i].module, frames[i].address - 1}, &chain));
        const struct cb_place *outermost = &chain->places[chain->count - 1];
        bool is_runtime = is_in_runtime(frames[i]) || cb_is_runtime_function(outermost->function);
        if (chain->has_name && (i == site || !is_runtime))
            *ret = outermost->function;
    }
    question->deciding = *ret ? CB_MAX(question->deciding, i) : SIZE_MAX;
    return NULL;
}

/* Says where a block without a variable came from. */
static struct cb_error *describe(struct cb_namer *namer, const struct cb_frame_verdict *verdict,
                                 struct cb_question *question, size_t site, const char **ret)
{
    struct cb_frame frame = question->frames[site];
    const struct cb_place *place = &verdict->place;
    const char *function = place->function;
    if (!place->line)
        CB_TRY(nearest_named(namer, question, site, &function));
    if ((*ret = cb_map_get(&namer->descriptions, (uintptr_t)verdict, (uintptr_t)function)))
        return NULL;

    struct cb_arena *arena = &namer->arena;
    const char *module = frame.module ? cb_base_name(frame.module->path) : "[generated code]";
    const char *where =
        place->line ? cb_arena_printf(arena, "%s:%u", cb_base_name(place->file), place->line)
                    : cb_arena_printf(arena, "%s+0x%" PRIx64, module, frame.address);
    *ret = where && function ? cb_arena_printf(arena, "%s (%s)", function, where) : where;
    if (*ret && verdict->handover.record)
        *ret = cb_arena_printf(arena, "%s from %s", verdict->handover.record, *ret);
    CB_TRY_ALLOC(*ret && cb_map_put(&namer->descriptions, (uintptr_t)verdict, (uintptr_t)function,
                                    (void *)*ret));
    return NULL;
}

/* For a block that was allocated inside the C library, under the call that @p verdict is on. */
static struct cb_error *label_library_block(struct cb_namer *namer,
                                            const struct cb_frame_verdict *verdict,
                                            const char **ret)
{
    const char *callee = verdict->callee;
    if (!callee || cb_hands_block_to_caller(callee) || (*ret = cb_runtime_block_label(callee)) ||
        (*ret = cb_map_get(&namer->descriptions, (uintptr_t)callee, 0)))
        return NULL;
    *ret = cb_arena_printf(&namer->arena, "%s buffer", callee + strspn(callee, "_"));
    CB_TRY_ALLOC(*ret && cb_map_put(&namer->descriptions, (uintptr_t)callee, 0, (void *)*ret));
    return NULL;
}

static bool is_in_c_library(struct cb_frame frame)
{
    return frame.module && cb_starts_with(cb_base_name(frame.module->path), "libc.so");
}

static struct cb_error *find_site(struct cb_namer *namer, struct cb_question *question,
                                  struct cb_site_name *ret)
{
    const struct cb_frame *frames = question->frames;
    const char *label = NULL;
    const struct cb_frame_verdict *chosen = NULL, *verdict = NULL;
    size_t index = 0;
    bool chosen_is_runtime = true;
    for (size_t i = 0; i < CB_MIN(question->frame_count, question->deciding); i++) {
        CB_TRY(cb_verdict_on(namer, frames[i], verdict, &verdict));
        label = verdict->label ?: label;
        bool is_runtime = is_in_runtime(frames[i]);
        if (!label && !is_runtime && i && is_in_c_library(frames[i - 1]) && chosen_is_runtime)
            CB_TRY(label_library_block(namer, verdict, &label));
        /*
         * A wrapper's name for the block is better than none, and any frame of the program than the
         * runtime's.
         */
        if (!chosen || verdict->name ||
            (!chosen->name && (verdict->is_site || (chosen_is_runtime && !is_runtime)))) {
            chosen = verdict;
            chosen_is_runtime = is_runtime;
            index = i;
        }
        if (verdict->is_site)
            question->deciding = i + 1;
    }
    if (!chosen) {
        *ret = (struct cb_site_name){.name = "[no stack]"};
        return NULL;
    }
    *ret = (struct cb_site_name){
        .name = label ?: chosen->name,
        .names_variable = !label && chosen->name,
        .place = chosen->place,
        .frame_index = index,
    };
    return ret->name ? NULL : describe(namer, chosen, question, index, &ret->name);
}

struct cb_error *cb_name_site(struct cb_namer *namer, const struct cb_frame *frames, size_t count,
                              struct cb_site_name *ret)
{
    struct cb_question question = cb_question_on_path(CB_ASK_SITE, frames, count);
    return CB_ASK(&question, ret, find_site(namer, &question, ret));
}
