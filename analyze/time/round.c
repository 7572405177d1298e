/* SPDX-License-Identifier: MIT */
#include "analyze/time/round.h"

#include "base/hash.h"

/** The stores that loads read from are those of the median of this many rounds. */
#define SAMPLED_ROUNDS 31

const char *const cb_dependence_names[CB_DEPENDENCE_KINDS] = {"operand", "address", "store"};

/** The steps from one execution of the loop's commonest basic block up to the next. */
struct passage {
    const struct cb_timed_excerpt *timed;
    size_t step, step_count, access, access_count;
};

struct path {
    size_t count;
    /** The latest ones, since the first of an excerpt do not know the stores before them. */
    struct passage passages[SAMPLED_ROUNDS];
};

struct search {
    const struct cb_timed_block *anchor;
    struct cb_arena arena;
    /** By a hash of their steps. */
    struct cb_map paths;
    const struct path *commonest;
    size_t rounds;
};

static void search_deinit(struct search *search)
{
    cb_arena_deinit(&search->arena);
    cb_map_deinit(&search->paths);
}

void cb_round_deinit(struct cb_round *round)
{
    cb_vector_deinit(&round->instructions);
    cb_vector_deinit(&round->dependences);
}

static struct cb_error *add_passage(struct search *search, uint64_t hash, struct passage passage)
{
    struct path *path = cb_map_obtain(&search->paths, hash, 0, &search->arena, sizeof(*path));
    CB_TRY_ALLOC(path);
    path->passages[path->count++ % SAMPLED_ROUNDS] = passage;
    if (!search->commonest || path->count > search->commonest->count)
        search->commonest = path;
    return NULL;
}

static struct cb_error *find_passages(struct search *search, const struct cb_timed_excerpt *timed)
{
    struct passage passage = {0};
    uint64_t hash = 0;
    size_t length = 0;
    for (size_t i = 0, access = 0; i < timed->excerpt.steps.count; i++) {
        const struct cb_excerpt_step *step = &timed->excerpt.steps.items[i];
        if (timed->blocks[i] == search->anchor) {
            search->rounds += passage.timed != NULL;
            if (passage.timed && length <= CB_LONGEST_ROUND)
                CB_TRY(add_passage(search, hash, passage));
            passage = (struct passage){timed, i, .access = access};
            hash = length = 0;
        }
        hash = cb_hash_add(hash, (uint64_t)step->key << 16 | step->access_count);
        length += timed->blocks[i]->row.instructions;
        passage.step_count++;
        passage.access_count += step->access_count;
        access += step->access_count;
    }
    return NULL;
}

static int compare_distances(const void *left, const void *right)
{
    return CB_COMPARE(*(const unsigned *)left, *(const unsigned *)right);
}

/** In accesses, or UINT32_MAX if most of the passages have no store for that access. */
static unsigned usual_store_distance(const struct path *path, size_t access)
{
    unsigned distances[SAMPLED_ROUNDS];
    size_t count = CB_MIN(path->count, SAMPLED_ROUNDS);
    for (size_t i = 0; i < count; i++) {
        const struct passage *passage = &path->passages[i];
        distances[i] =
            passage->timed->excerpt.accesses.items[passage->access + access].store ?: UINT32_MAX;
    }
    qsort(distances, count, sizeof(*distances), compare_distances);
    return distances[count / 2];
}

static const struct cb_generic_instruction *generic_at(const struct cb_round *round, size_t index)
{
    return &round->instructions.items[index].timed->generic;
}

static struct cb_error *add_dependence(const struct cb_machine *machine, struct cb_round *round,
                                       struct cb_dependence dependence)
{
    const struct cb_generic_instruction *from = generic_at(round, dependence.from);
    dependence.latency += cb_computes(from) ? machine->classes[from->class].latency : 0;
    CB_TRY_ALLOC(cb_vector_push(&round->dependences, dependence));
    return NULL;
}

static struct cb_error *add_register_dependences(const struct cb_machine *machine,
                                                 struct cb_round *round)
{
    /* One more than the index of the latest writer. The first pass leaves the last round's. */
    uint32_t writers[CB_REGISTERS] = {0};
    for (size_t pass = 0, count = round->instructions.count; pass < 2 * count; pass++) {
        uint32_t to = pass % count;
        const struct cb_generic_instruction *generic = generic_at(round, to);
        for (unsigned i = 0; i < CB_REGISTERS; i++) {
            uint64_t bit = UINT64_C(1) << i;
            struct cb_dependence dependence = {CB_ON_OPERAND, writers[i] - 1, to, writers[i] > to,
                                               .register_bit = bit};
            if (generic->addressing & bit)
                dependence.kind = CB_ON_ADDRESS;
            if (generic->addressing & bit && generic->loads)
                dependence.latency = machine->classes[cb_load_class(generic)].latency;
            if (pass >= count && writers[i] && (generic->reads | generic->addressing) & bit)
                CB_TRY(add_dependence(machine, round, dependence));
            if (generic->writes & bit)
                writers[i] = to + 1;
        }
    }
    return NULL;
}

/** @p owners has the instruction of each access. Earlier rounds are taken to have the same path. */
static struct cb_error *add_store_dependences(const struct cb_machine *machine,
                                              const struct path *path, const uint32_t *owners,
                                              struct cb_round *round)
{
    const struct passage *passage = &path->passages[(path->count - 1) % SAMPLED_ROUNDS];
    for (size_t i = 0, count = passage->access_count; i < count; i++) {
        size_t back = usual_store_distance(path, i);
        if (back == UINT32_MAX)
            continue;
        size_t distance = back > i ? (back - i + count - 1) / count : 0;
        uint32_t from = owners[i + distance * count - back];
        const struct cb_generic_instruction *store = generic_at(round, from);
        unsigned facts = passage->timed->excerpt.accesses.items[passage->access + i].facts;
        double delay =
            cb_forwarding_delay(machine, generic_at(round, owners[i]),
                                store->is_local && !store->vector_bits, facts & CB_FACT_STRADDLES);
        if (store->stores && (distance || from < owners[i]))
            CB_TRY(add_dependence(
                machine, round,
                (struct cb_dependence){CB_ON_STORE, from, owners[i], distance, .latency = delay}));
    }
    return NULL;
}

static int compare_dependences(const void *left, const void *right)
{
    const struct cb_dependence *a = left, *b = right;
    return CB_COMPARE(a->to, b->to) ?: CB_COMPARE(a->from, b->from) ?: CB_COMPARE(a->kind, b->kind)
               ?: CB_COMPARE(a->register_bit, b->register_bit);
}

static struct cb_error *lay_out(const struct cb_machine *machine, const struct path *path,
                                struct cb_round *round)
{
    const struct passage *passage = path->passages;
    const struct cb_excerpt *excerpt = &passage->timed->excerpt;
    uint32_t owners[CB_MOST_EXCERPT_ACCESSES] = {0};
    for (size_t i = passage->step, access = 0; i < passage->step + passage->step_count; i++) {
        const struct cb_timed_block *block = passage->timed->blocks[i];
        for (size_t end = access + excerpt->steps.items[i].access_count; access < end; access++)
            owners[access] = round->instructions.count +
                             excerpt->accesses.items[passage->access + access].position;
        for (size_t position = 0; position < block->row.instructions; position++) {
            struct cb_round_instruction instruction = {&block->instructions[position], block};
            CB_TRY_ALLOC(cb_vector_push(&round->instructions, instruction));
            cb_add_instruction_work(machine, &instruction.timed->generic, 1, &round->work);
        }
        cb_add_class_work(machine, CB_CLASS_TAKEN, excerpt->steps.items[i].is_taken != 0,
                          &round->work);
    }
    CB_TRY(add_register_dependences(machine, round));
    CB_TRY(add_store_dependences(machine, path, owners, round));
    cb_vector_sort(&round->dependences, compare_dependences);
    return NULL;
}

struct cb_error *cb_round_init(const struct cb_time_model *model,
                               const struct cb_timed_region *loop, struct cb_round *ret)
{
    CB_CLEANUP(search_deinit) struct search search = {0};
    cb_vector_for_each (block, &model->blocks) {
        if (block->region == loop && block->steps > 0 && !cb_is_conditional(block) &&
            (!search.anchor || block->row.location < search.anchor->row.location))
            search.anchor = block;
    }
    if (!search.anchor)
        return NULL;
    cb_vector_for_each (timed, &model->excerpts)
        CB_TRY(find_passages(&search, timed));
    if (!search.commonest)
        return NULL;
    ret->share = cb_ratio(search.commonest->count, search.rounds);
    return lay_out(model->machine, search.commonest, ret);
}

/** Marks what the marked instructions depend on. Returns whether that added any. */
static bool widen_slice(const struct cb_round *round, bool *slice)
{
    bool grew = false;
    for (size_t i = round->dependences.count; i--;) {
        const struct cb_dependence *dependence = &round->dependences.items[i];
        grew |= slice[dependence->to] && !slice[dependence->from];
        slice[dependence->from] |= slice[dependence->to];
    }
    return grew;
}

enum cb_foresight cb_foresight_of(const struct cb_round *round, const struct cb_accessor *accessor)
{
    bool slice[CB_LONGEST_ROUND] = {0};
    enum cb_foresight foresight = CB_UNFORESEEABLE;
    cb_vector_for_each (dependence, &round->dependences) {
        if (dependence->kind == CB_ON_ADDRESS &&
            round->instructions.items[dependence->to].timed->accessor == accessor) {
            slice[dependence->from] = true;
            foresight = CB_COMPUTED;
        }
    }
    while (widen_slice(round, slice))
        continue;
    for (size_t i = 0; i < round->instructions.count; i++) {
        const struct cb_round_instruction *instruction = &round->instructions.items[i];
        const struct cb_accessor *source = instruction->timed->accessor;
        if (!slice[i])
            continue;
        if (cb_is_conditional(instruction->block) ||
            generic_at(round, i)->class == CB_CLASS_SELECT ||
            generic_at(round, i)->class == CB_CLASS_DOUBLE_SELECT || source == accessor ||
            (source && source->chases))
            return CB_UNFORESEEABLE;
        if (source)
            foresight = CB_LOOKED_UP;
    }
    return foresight;
}
