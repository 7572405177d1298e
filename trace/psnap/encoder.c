/* SPDX-License-Identifier: MIT */
/* Learns a model from accesses. */
#include "base/map.h"
#include "trace/psnap/folder.h"
#include "trace/psnap/psnap.h"
#include "trace/psnap/scatter.h"
#include "trace/psnap/storage.h"

/** The most terms in a pattern or a history. */
#define LARGEST_PATTERN 500
/** A history that has overflowed once is kept between half of this and this. */
#define LARGEST_MIXED_HISTORY 40
/** So many terms with so few accesses each are no pattern. */
#define RANDOM_TERMS 140
#define RANDOM_TERM_LENGTH 3

/* A block ends at any of these, which leave room for one more batch. */
#define MOST_INSTRUCTIONS (1u << 17)
#define MOST_SCATTERS (1u << 14)
#define MOST_TERMS (CB_PSNAP_MAX_PARTS / 4)
#define MOST_STEPS (CB_PSNAP_MAX_PARTS / 2)

#define RECENT_INFO_BITS 12

struct learner {
    uint32_t info;
    /** One more than its place on the trail, or 0. */
    uint32_t place;
    uint64_t start, address;
    /** How many accesses came before its latest. */
    uint64_t time;
    uint64_t accesses;
    struct cb_folder strides, history;
    /** Null while its strides have a pattern. */
    struct cb_scatter *scatter;
    uint32_t latest_path;
};

struct encoder {
    struct cb_encoder base;
    CB_VECTOR(struct learner) learners;
    /** The instructions so far without the loops that they have closed. Each is on it once. */
    CB_VECTOR(struct cb_path_step) trail;
    /** It gets its instructions and its main path at the end. */
    struct cb_psnap_model model;
    /** Each gives one more than an index. */
    struct cb_map by_info, paths_by_hash;
    uint32_t recent_infos[1 << RECENT_INFO_BITS];
    struct cb_recent_accesses recent;
    uint64_t time;
    size_t terms, scatters;
};

static void start_afresh(struct encoder *encoder)
{
    cb_vector_for_each (learner, &encoder->learners) {
        cb_folder_deinit(&learner->strides);
        cb_folder_deinit(&learner->history);
        free(learner->scatter);
    }
    cb_vector_deinit(&encoder->learners);
    cb_vector_deinit(&encoder->trail);
    cb_psnap_model_deinit(&encoder->model);
    cb_map_deinit(&encoder->by_info);
    cb_map_deinit(&encoder->paths_by_hash);
    *encoder = (struct encoder){.base = encoder->base};
}

static struct cb_error *find_learner(struct encoder *encoder, const struct cb_access *access,
                                     uint32_t *number)
{
    if ((*number = (uintptr_t)cb_map_get(&encoder->by_info, access->info, 0)))
        return NULL;
    struct learner fresh = {.info = access->info, .start = access->address};
    CB_TRY_ALLOC(cb_vector_push(&encoder->learners, fresh));
    *number = encoder->learners.count;
    CB_TRY_ALLOC(cb_map_put(&encoder->by_info, access->info, 0, (void *)(uintptr_t)*number));
    return NULL;
}

static struct cb_error *note_new_stride(struct encoder *encoder, struct learner *learner,
                                        uint64_t address)
{
    struct cb_folder *strides = &learner->strides;
    encoder->terms -= strides->size;
    bool random = strides->size > RANDOM_TERMS &&
                  learner->accesses < (uint64_t)strides->size * RANDOM_TERM_LENGTH;
    if (random || strides->size > LARGEST_PATTERN) {
        CB_TRY_ALLOC(learner->scatter = calloc(1, sizeof(*learner->scatter)));
        encoder->scatters++;
    } else {
        CB_TRY_ALLOC(cb_folder_start_run(strides, (int64_t)(address - learner->address), 1));
    }
    if (random)
        cb_folder_deinit(strides);
    encoder->terms += strides->size;
    return NULL;
}

CB_FAST_PATH struct cb_error *note_address(struct encoder *encoder, uint32_t index,
                                           uint64_t address)
{
    struct learner *learners = encoder->learners.items, *learner = &learners[index];
    if (!learner->scatter &&
        !cb_folder_extend_run(&learner->strides, (int64_t)(address - learner->address), 1))
        CB_TRY(note_new_stride(encoder, learner, address));
    if (learner->scatter) {
        cb_scatter_note_step(learner->scatter, learner->address, address);
        cb_scatter_note_company(learner->scatter, index, address,
                                learners[learner->scatter->follow.leader].address,
                                &encoder->recent);
    }
    return NULL;
}

CB_FAST_PATH struct cb_error *add_to_history(struct encoder *encoder, struct cb_folder *history,
                                             uint32_t path, uint64_t weight)
{
    if (cb_folder_extend_run(history, path, weight))
        return NULL;
    encoder->terms -= history->size;
    CB_TRY_ALLOC(cb_folder_start_run(history, path, weight));
    if (history->size - history->mixed > (history->mixed ? LARGEST_MIXED_HISTORY : LARGEST_PATTERN))
        CB_TRY_ALLOC(cb_folder_mix(history, LARGEST_MIXED_HISTORY / 2));
    encoder->terms += history->size;
    return NULL;
}

static bool is_path(const struct cb_psnap_model *model, uint32_t index,
                    const struct cb_path_step *steps, size_t count)
{
    return index && model->paths.items[index].count == count &&
           memcmp(&model->steps.items[model->paths.items[index].first], steps,
                  count * sizeof(*steps)) == 0;
}

static struct cb_error *add_steps(struct cb_psnap_model *model, const struct cb_path_step *steps,
                                  size_t count, struct cb_path *ret)
{
    *ret = (struct cb_path){model->steps.count, count};
    for (size_t i = 0; i < count; i++)
        CB_TRY_ALLOC(cb_vector_push(&model->steps, steps[i]));
    return NULL;
}

static struct cb_error *find_path(struct encoder *encoder, const struct cb_path_step *steps,
                                  size_t count, uint32_t *ret)
{
    struct cb_psnap_model *model = &encoder->model;
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++)
        hash = cb_hash_add(hash, (uint64_t)steps[i].instruction << 1 | steps[i].loops);
    *ret = (uintptr_t)cb_map_get(&encoder->paths_by_hash, hash, 0);
    if (is_path(model, *ret, steps, count))
        return NULL;
    struct cb_path path;
    CB_TRY(add_steps(model, steps, count, &path));
    *ret = model->paths.count;
    CB_TRY_ALLOC(cb_vector_push(&model->paths, path) &&
                 cb_map_put(&encoder->paths_by_hash, hash, 0, (void *)(uintptr_t)*ret));
    return NULL;
}

/** Takes all but the first @p kept off the trail, which is when their loops have been left. */
CB_FAST_PATH struct cb_error *shorten_trail(struct encoder *encoder, size_t kept)
{
    while (encoder->trail.count > kept) {
        struct cb_path_step step = encoder->trail.items[--encoder->trail.count];
        struct learner *learner = &encoder->learners.items[step.instruction];
        learner->place = 0;
        if (step.loops)
            CB_TRY(add_to_history(encoder, &learner->history, CB_PSNAP_EXIT, 0));
    }
    return NULL;
}

CB_FAST_PATH struct cb_error *close_loop(struct encoder *encoder, struct learner *head)
{
    struct cb_path_step *steps = &encoder->trail.items[head->place - 1];
    size_t count = encoder->trail.count - (head->place - 1);
    steps->loops = false;
    if (!is_path(&encoder->model, head->latest_path, steps, count))
        CB_TRY(find_path(encoder, steps, count, &head->latest_path));
    steps->loops = true;
    CB_TRY(add_to_history(encoder, &head->history, head->latest_path, encoder->time - head->time));
    return shorten_trail(encoder, head->place);
}

static struct cb_error *add(struct cb_encoder *base, const struct cb_access *accesses, size_t count)
{
    struct encoder *encoder = (struct encoder *)base;
    CB_TRY_ALLOC(encoder->model.paths.count ||
                 cb_vector_push(&encoder->model.paths, (struct cb_path){0}));
    for (const struct cb_access *access = accesses; access < accesses + count; access++) {
        uint32_t *number = &encoder->recent_infos[cb_hash_slot(access->info, RECENT_INFO_BITS)];
        if (cb_unlikely(!*number || encoder->learners.items[*number - 1].info != access->info))
            CB_TRY(find_learner(encoder, access, number));
        uint32_t index = *number - 1;
        struct learner *learner = &encoder->learners.items[index];
        if (learner->accesses++)
            CB_TRY(note_address(encoder, index, access->address));
        if (learner->place) {
            CB_TRY(close_loop(encoder, learner));
        } else {
            CB_TRY_ALLOC(cb_vector_push(&encoder->trail, (struct cb_path_step){index, false}));
            learner->place = encoder->trail.count;
        }
        learner->address = access->address;
        learner->time = encoder->time++;
        encoder->recent.ring[encoder->recent.next++ % CB_RECENT_ACCESSES] =
            (struct cb_recent_access){access->address, index};
    }
    return NULL;
}

static uint64_t room(const struct cb_encoder *base)
{
    const struct encoder *encoder = (const struct encoder *)base;
    bool full = encoder->learners.count >= MOST_INSTRUCTIONS ||
                encoder->scatters >= MOST_SCATTERS || encoder->terms >= MOST_TERMS ||
                encoder->model.steps.count >= MOST_STEPS;
    return full ? 0 : CB_MAX_BLOCK_ACCESSES - encoder->time;
}

static struct cb_error *finish_instruction(struct learner *learner, struct cb_instruction *ret)
{
    CB_TRY_ALLOC(cb_folder_finish(&learner->strides, &ret->strides) &&
                 cb_folder_finish(&learner->history, &ret->history));
    if (!learner->scatter)
        return NULL;
    CB_TRY_ALLOC(ret->walk = malloc(sizeof(*ret->walk)));
    cb_scatter_finish(learner->scatter, ret->walk);
    return NULL;
}

static struct cb_error *flush(struct cb_encoder *base, struct cb_bytes *streams)
{
    struct encoder *encoder = (struct encoder *)base;
    struct cb_psnap_model *model = &encoder->model;
    CB_TRY(add_steps(model, encoder->trail.items, encoder->trail.count, model->paths.items));
    CB_TRY(shorten_trail(encoder, 0));
    cb_vector_for_each (learner, &encoder->learners) {
        struct cb_instruction instruction = {learner->info, .start = learner->start};
        CB_TRY_ALLOC(cb_vector_push(&model->instructions, instruction));
        CB_TRY(
            finish_instruction(learner, &model->instructions.items[model->instructions.count - 1]));
    }
    CB_TRY(cb_psnap_store(model, streams));
    start_afresh(encoder);
    return NULL;
}

static void destroy(struct cb_encoder *base)
{
    start_afresh((struct encoder *)base);
    free(base);
}

struct cb_encoder *cb_psnap_encoder_create(void)
{
    struct encoder *encoder = calloc(1, sizeof(*encoder));
    if (encoder)
        encoder->base = (struct cb_encoder){room, add, flush, destroy};
    return (struct cb_encoder *)encoder;
}
