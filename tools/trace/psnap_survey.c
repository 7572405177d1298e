/* SPDX-License-Identifier: MIT */
#include "tools/trace/psnap_survey.h"

#include "collect/rows.h"
#include "sim/state.h"
#include "tools/cli.h"
#include "tools/progress.h"
#include "tools/text.h"
#include "tools/trace/psnap_objects.h"
#include "trace/psnap/player.h"
#include "trace/psnap/psnap.h"
#include "trace/reader.h"

/** A simulation needs some, though none of its accesses reach them. */
#define IDLE_CACHES "L1=1K:1:64"
#define RECENT_INFO_BITS 12
#define NOTABLE_SHARE 0.005

struct survey {
    struct cb_recorder recorder;
    struct cb_expander expander;
    struct cb_psnap_text *text;
    struct cb_transcript *transcript;
    struct cb_simulation *simulation;
    struct cb_collector *collector;

    CB_VECTOR(const char *) wrappers;

    /** Of the latest block, and whether its main path has ended. */
    struct cb_psnap_player *player;
    bool is_again;
    /** From the info of each of its instructions that has not yet run to the instruction. */
    struct cb_map unmet;
    uint32_t met[1 << RECENT_INFO_BITS];
    /** By the number of an instruction less 1, one more than the id of its first object, or 0. */
    CB_VECTOR(uint32_t) first_objects;
    struct cb_pieces pieces;
    size_t processes;
    /** The share of accesses that the text gives to another row. */
    double displaced;
};

static struct survey *survey_of(struct cb_expander *expander)
{
    return (struct survey *)((char *)expander - offsetof(struct survey, expander));
}

static struct cb_text_block *latest_block(const struct survey *survey)
{
    return &survey->text->blocks.items[survey->text->blocks.count - 1];
}

static void *copy_of(const void *items, size_t size)
{
    return items && size ? memcpy(cb_or_die(calloc(1, size)), items, size) : NULL;
}

/** Makes a shallow copy a deep one. */
static void detach_term(struct cb_term *term)
{
    term->terms = copy_of(term->terms, term->term_count * sizeof(*term));
    for (uint32_t i = 0; term->terms && i < term->term_count; i++)
        detach_term(&term->terms[i]);
}

static void copy_model(const struct cb_psnap_model *model, struct cb_psnap_model *copy)
{
    cb_vector_for_each (original, &model->instructions) {
        struct cb_instruction instruction = *original;
        detach_term(&instruction.strides);
        detach_term(&instruction.history);
        instruction.walk = copy_of(original->walk, sizeof(*original->walk));
        cb_push_or_die(&copy->instructions, instruction);
    }
    cb_vector_for_each (path, &model->paths)
        cb_push_or_die(&copy->paths, *path);
    cb_vector_for_each (step, &model->steps)
        cb_push_or_die(&copy->steps, *step);
}

static struct cb_error *start_block(struct cb_expander *expander, const struct cb_decoder *decoder)
{
    struct survey *survey = survey_of(expander);
    const struct cb_psnap_model *model = cb_psnap_model_of(decoder);
    cb_push_or_die(&survey->text->blocks, (struct cb_text_block){0});
    struct cb_text_block *block = latest_block(survey);
    copy_model(model, &block->model);
    cb_succeed_or_die(cb_vector_reserve(&block->instructions, model->instructions.count));
    cb_vector_for_each (instruction, &model->instructions) {
        cb_push_or_die(&survey->first_objects, 0);
        struct cb_text_instruction *entry = &block->instructions.items[block->instructions.count++];
        *entry = (struct cb_text_instruction){.number = survey->first_objects.count};
        CB_TRY_ALLOC(cb_map_put(&survey->unmet, instruction->info, 0, entry));
    }
    survey->is_again = false;
    memset(survey->met, 0, sizeof(survey->met));
    CB_TRY_ALLOC(survey->player = cb_psnap_player_create(model, CB_PSNAP_WHOLE_RUN));
    return NULL;
}

/** As the decoder does, but this notices where the main path ends too soon. */
static struct cb_error *expand(struct cb_expander *expander, struct cb_access *accesses,
                               struct cb_batch *batch)
{
    struct survey *survey = survey_of(expander);
    for (size_t done = 0, played, given; done < batch->access_count; done += played) {
        size_t wanted = batch->access_count - done;
        CB_TRY(cb_psnap_play(survey->player, wanted, accesses + done, &played, &given));
        latest_block(survey)->again += survey->is_again ? played : 0;
        survey->is_again |= played < wanted;
    }
    return NULL;
}

static void end_block(struct cb_expander *expander)
{
    struct survey *survey = survey_of(expander);
    cb_psnap_player_destroy(CB_TAKE(survey->player));
    cb_map_deinit(&survey->unmet);
    survey->unmet = (struct cb_map){0};
}

static struct cb_error *find_place(const struct survey *survey, const struct cb_process *process,
                                   uint64_t code, struct cb_text_instruction *instruction)
{
    struct cb_frame frame = cb_frame_at(&survey->collector->modules, process, code, NULL);
    if (instruction->place.function || !frame.module)
        return NULL;
    CB_TRY(cb_name_code(survey->collector->namer, frame, &instruction->place));
    instruction->place = cb_brief_place(instruction->place);
    return NULL;
}

static struct cb_error *meet(struct survey *survey, const struct cb_sim_process *simulated,
                             struct cb_process *process, const struct cb_access *access)
{
    uint32_t point = cb_access_point(access->info);
    /* A mix can bring an access forward, to before its point is defined. */
    if (point >= simulated->points.count)
        return NULL;
    survey->met[cb_hash_slot(access->info, RECENT_INFO_BITS)] = access->info;
    struct cb_text_instruction *instruction = cb_map_remove(&survey->unmet, access->info, 0);
    if (!instruction)
        return NULL;
    struct cb_index_entry entry;
    CB_TRY(cb_attribute_and_index(survey->collector, process, access->address, &entry));
    survey->first_objects.items[instruction->number - 1] = entry.number;
    return find_place(survey, process, simulated->points.items[point].code, instruction);
}

static struct cb_error *take_accesses(struct cb_recorder *recorder, uint32_t pid,
                                      const struct cb_access *accesses, size_t count)
{
    struct survey *survey = (struct survey *)recorder;
    const struct cb_sim_process *simulated = cb_map_get(&survey->simulation->processes, pid, 0);
    struct cb_process *process = cb_find_thread(&survey->collector->tasks, simulated->tid)->process;
    for (const struct cb_access *access = accesses; access < accesses + count; access++) {
        if (cb_unlikely(survey->met[cb_hash_slot(access->info, RECENT_INFO_BITS)] != access->info))
            CB_TRY(meet(survey, simulated, process, access));
    }
    return cb_pieces_note(&survey->pieces, survey->collector, process, accesses, count);
}

static struct cb_error *ignore_process(struct cb_recorder *recorder, uint32_t pid)
{
    (void)recorder, (void)pid;
    return NULL;
}

/** Names an instruction even if a mix makes all its accesses come before this, or none. */
static struct cb_error *take_event(struct cb_recorder *recorder, uint32_t pid,
                                   const struct cb_event *event)
{
    struct survey *survey = (struct survey *)recorder;
    const struct cb_process *process = cb_find_process(&survey->collector->tasks, pid);
    if (event->type != CB_EVENT_POINT || !process)
        return NULL;
    for (uint32_t kind = 0; kind < 1 << CB_ACCESS_POINT_SHIFT; kind++) {
        struct cb_text_instruction *instruction =
            cb_map_get(&survey->unmet, event->value << CB_ACCESS_POINT_SHIFT | kind, 0);
        if (instruction)
            CB_TRY(find_place(survey, process, ((const struct cb_point_event *)event)->code,
                              instruction));
    }
    return NULL;
}

static void ignore_instructions(struct cb_recorder *recorder, uint64_t count)
{
    (void)recorder, (void)count;
}

static struct cb_error *set_up(struct survey *survey, const struct cb_trace_facts *facts)
{
    survey->recorder = (struct cb_recorder){ignore_process, ignore_process, take_accesses,
                                            take_event, ignore_instructions};
    survey->expander = (struct cb_expander){start_block, expand, end_block, NULL, NULL};
    struct cb_simulation_options options = {.recorder = &survey->recorder};
    CB_TRY(cb_parse_geometry(IDLE_CACHES, NULL, &options.geometry));
    CB_TRY(cb_simulation_create(&options, &survey->simulation));
    CB_TRY_ALLOC(survey->transcript = cb_transcript_create(CB_TRANSCRIPT_READ));
    cb_vector_for_each (fact, &facts->all) {
        if (strcmp(fact->key, CB_FACT_WRAPPER) == 0)
            cb_push_or_die(&survey->wrappers, fact->value);
    }
    struct cb_collector_options naming = {.wrappers = survey->wrappers.items,
                                          .wrapper_count = survey->wrappers.count,
                                          .own_counts = cb_simulation_counts(survey->simulation),
                                          .transcript = survey->transcript};
    CB_TRY(cb_collector_create(&naming, &survey->collector));
    cb_simulation_use(survey->simulation, survey->collector);
    return NULL;
}

static struct cb_error *apply(struct survey *survey, const struct cb_trace_item *item)
{
    struct cb_simulation *simulation = survey->simulation;
    struct cb_sim_process *process = cb_map_get(&simulation->processes, item->pid, 0);
    switch (item->kind) {
    case CB_TRACE_NAMES:
        return cb_transcript_add(survey->transcript, item->names);
    case CB_TRACE_START_PROCESS:
        survey->processes++;
        return cb_simulation_start_process(simulation, item->pid, &process);
    case CB_TRACE_BATCH:
        return cb_simulation_apply(simulation, process, &item->batch);
    case CB_TRACE_END_PROCESS:
        return cb_simulation_end_process(simulation, process);
    default:
        return NULL;
    }
}

static struct cb_error *play_through(struct survey *survey, struct cb_trace_source *source)
{
    CB_AUTO_FREE struct cb_batch_room *room = cb_or_die(calloc(1, sizeof(*room)));
    cb_trace_reader_expand_with(source, &survey->expander);
    struct cb_progress progress = cb_progress_start(false);
    struct cb_error *error = NULL;
    for (struct cb_trace_item item = {0}; !error && item.kind != CB_TRACE_DONE;) {
        error = source->next(source, room, &item) ?: apply(survey, &item);
        cb_progress_show(&progress, survey->simulation->status.accesses);
    }
    cb_progress_end(&progress);
    end_block(&survey->expander);
    cb_trace_reader_expand_with(source, NULL);
    return error;
}

static struct cb_error *name_objects(struct survey *survey)
{
    struct cb_objects *objects = &survey->collector->objects;
    cb_map_for_each (entry, &survey->pieces.all)
        objects->all.items[entry->second >> 1]->sampled = true;
    CB_AUTO_FREE struct cb_profile_object *rows =
        cb_or_die(calloc(objects->all.count, sizeof(*rows)));
    CB_TRY(cb_rows_describe(objects, rows));
    survey->displaced = cb_pieces_settle(&survey->pieces, objects, rows, survey->text);
    cb_vector_for_each (block, &survey->text->blocks) {
        for (size_t i = 0; i < block->instructions.count; i++) {
            struct cb_text_instruction *instruction = &block->instructions.items[i];
            uint32_t first = survey->first_objects.items[instruction->number - 1];
            const char *name =
                first && first - 1 != CB_OBJECT_PROFILER ? rows[first - 1].name : NULL;
            const struct cb_text_object *holder =
                cb_holder_of(survey->text, block->model.instructions.items[i].start);
            if (name && holder && strcmp(name, holder->name) != 0)
                instruction->displaced = cb_format("%s", name);
        }
    }
    return NULL;
}

static struct cb_error *note_losses(const struct survey *survey, struct cb_trace_facts *facts)
{
    if (survey->displaced >= NOTABLE_SHARE)
        CB_TRY(cb_trace_facts_add(
            facts, CB_FACT_NOTE,
            cb_format("Several objects had the same addresses in turn, so the text gives about "
                      "%.0f%% of the accesses to another row than the trace does.",
                      100 * survey->displaced)));
    if (survey->processes > 1 || survey->simulation->most_threads > 1)
        CB_TRY(cb_trace_facts_add(facts, CB_FACT_NOTE,
                                  "The run had several threads or processes, and its text is "
                                  "replayed as one thread."));
    if (survey->collector->marked)
        CB_TRY(cb_trace_facts_add(facts, CB_FACT_NOTE,
                                  "The program started or stopped counting through cacheblame.h, "
                                  "but in its text all accesses count."));
    return NULL;
}

struct cb_error *cb_survey_psnap(struct cb_trace_source *source, struct cb_psnap_text *text)
{
    CB_AUTO_FREE struct survey *survey = cb_or_die(calloc(1, sizeof(*survey)));
    survey->text = text;
    struct cb_error *error = set_up(survey, &source->facts);
    if (!error) {
        struct cb_error *damage = play_through(survey, source);
        error = name_objects(survey) ?: note_losses(survey, &source->facts);
        if (damage)
            cb_error_destroy(error);
        error = damage ?: error;
    }
    cb_simulation_destroy(survey->simulation);
    cb_collector_destroy(survey->collector);
    cb_transcript_destroy(survey->transcript);
    cb_pieces_deinit(&survey->pieces);
    cb_vector_deinit(&survey->first_objects);
    cb_vector_deinit(&survey->wrappers);
    return error;
}
