/* SPDX-License-Identifier: MIT */
#include "collect/results/accessed_types.h"

#include "symbolize/naming/access_type.h"

/** Reading the code takes time, so it is done only for rows and instructions with these shares. */
#define LEAST_SHARE_OF_RUN 0.001
#define LEAST_SHARE_OF_INSTRUCTION 0.0001
/** Of its row: what a type needs to get a row of its own, and to have the whole pool's size. */
#define LEAST_SHARE_OF_TYPE 0.02
#define WHOLE_SHARE 0.9
/** A block that is no larger than a record and this holds it once, with a header or a short tail.
 */
#define LARGEST_EXTRA 128

struct candidate {
    struct cb_access_type type;
    uint64_t hash;
    double weight;
    /** Its index among the rows. */
    size_t row;
};

struct typed_location {
    const struct cb_weighted_location *at;
    uint64_t hash;
    uint32_t field;
};

struct survey {
    CB_VECTOR(struct typed_location) locations;
    CB_VECTOR(struct candidate) candidates;
    double weight;
    /** The least and greatest size of the members' blocks; 0 if they are no allocations. */
    uint64_t smallest, largest;
    /** Nothing but its types can tell what the row is. */
    bool is_nameless;
};

static void survey_deinit(struct survey *survey)
{
    cb_vector_deinit(&survey->locations);
    cb_vector_deinit(&survey->candidates);
}

void cb_accessed_types_deinit(struct cb_accessed_types *types)
{
    cb_vector_deinit(&types->locations);
}

static bool is_nameless(const struct cb_object *object)
{
    /* The heap of a language's runtime has a note that says so. */
    return object->origin == CB_ORIGIN_ANONYMOUS || object->note ||
           object->id == CB_OBJECT_UNTRACKED_HEAP || object->id == CB_OBJECT_UNTRACKED_ANONYMOUS;
}

static bool may_hold_records(const struct cb_object *object)
{
    /* A variable's declared type is right, unless it is only bytes. */
    if (object->origin == CB_ORIGIN_VARIABLE || object->origin == CB_ORIGIN_LOCAL)
        return object->layout;
    return object->origin == CB_ORIGIN_ALLOCATION || is_nameless(object) ||
           (object->origin == CB_ORIGIN_LABEL && object->kind == CB_KIND_MMAP);
}

static int compare_locations(const void *left, const void *right)
{
    const struct cb_weighted_location *a = left, *b = right;
    return CB_COMPARE(a->object, b->object) ?: CB_COMPARE(a->location, b->location);
}

static struct cb_error *list_locations(struct cb_accessed_types *types)
{
    double totals[UINT8_MAX + 1] = {0};
    unsigned metrics = 0;
    cb_map_for_each (entry, &types->tally->counts) {
        const struct cb_profile_count *count = entry->value;
        metrics += count->amount.value && !(totals[(uint8_t)count->key.metric] > 0);
        totals[(uint8_t)count->key.metric] += (double)count->amount.value;
    }
    cb_map_for_each (entry, &types->tally->counts) {
        const struct cb_profile_count *count = entry->value;
        double share = count->amount.value ? (double)count->amount.value /
                                                 totals[(uint8_t)count->key.metric] / metrics
                                           : 0;
        CB_TRY_ALLOC(cb_vector_push(
            &types->locations,
            (struct cb_weighted_location){count->key.object, count->key.location, share}));
    }
    cb_vector_sort(&types->locations, compare_locations);
    size_t kept = 0;
    cb_vector_for_each (next, &types->locations) {
        if (kept && !compare_locations(&types->locations.items[kept - 1], next))
            types->locations.items[kept - 1].weight += next->weight;
        else
            types->locations.items[kept++] = *next;
    }
    types->locations.count = kept;
    types->is_listed = true;
    return NULL;
}

static struct cb_error *add_member(const struct cb_accessed_types *types,
                                   const struct cb_object *member, struct survey *survey)
{
    size_t low = 0, high = types->locations.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (types->locations.items[middle].object < member->id)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < types->locations.count && types->locations.items[low].object == member->id;
         low++) {
        survey->weight += types->locations.items[low].weight;
        CB_TRY_ALLOC(cb_vector_push(&survey->locations,
                                    (struct typed_location){.at = &types->locations.items[low]}));
    }
    survey->is_nameless |= is_nameless(member);
    if (member->path) {
        survey->smallest = CB_MIN(survey->smallest ?: UINT64_MAX, member->least_block);
        survey->largest = CB_MAX(survey->largest, member->greatest_block);
    }
    return NULL;
}

static struct candidate *find_candidate(const struct survey *survey, uint64_t hash)
{
    cb_vector_for_each (candidate, &survey->candidates) {
        if (candidate->hash == hash)
            return candidate;
    }
    return NULL;
}

static struct cb_error *ask_instruction(const struct cb_tally *tally, struct survey *survey,
                                        struct typed_location *location)
{
    struct cb_access_type type;
    CB_TRY(cb_access_type_at(tally->objects->namer,
                             tally->locations.items[location->at->location].frame, &type));
    const struct cb_layout *layout = type.layout;
    if (!layout || !(layout->field_count || type.label) ||
        (survey->largest && !layout->open_ended && layout->size > survey->largest))
        return NULL;
    location->hash = layout->field_count ? cb_hash_layout(layout) : cb_hash_string(type.label);
    location->field = type.field;
    struct candidate *candidate = find_candidate(survey, location->hash);
    if (candidate)
        candidate->weight += location->at->weight;
    else
        CB_TRY_ALLOC(
            cb_vector_push(&survey->candidates,
                           (struct candidate){type, location->hash, location->at->weight, 0}));
    return NULL;
}

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return CB_COMPARE(b->weight, a->weight) ?: CB_COMPARE(a->hash, b->hash);
}

/** The record that each block holds once. The others are then members of it, or its tail. */
static const struct candidate *find_sole_record(const struct survey *survey)
{
    const struct candidate *outermost = NULL;
    cb_vector_for_each (candidate, &survey->candidates) {
        const struct cb_layout *layout = candidate->type.layout;
        if (layout->field_count && (!outermost || layout->size > outermost->type.layout->size))
            outermost = candidate;
    }
    const struct cb_layout *layout = outermost ? outermost->type.layout : NULL;
    return layout && (layout->size <= survey->smallest || layout->open_ended) && survey->largest &&
                   survey->largest <= layout->size + LARGEST_EXTRA
               ? outermost
               : NULL;
}

static void choose_rows(struct survey *survey, bool keeps_pools_whole, struct cb_typed_rows *ret)
{
    cb_vector_sort(&survey->candidates, compare_candidates);
    struct candidate *candidates = survey->candidates.items;
    size_t count = 0;
    bool has_records = false;
    for (; count < CB_MIN(survey->candidates.count, CB_MOST_ACCESSED_TYPES) &&
           candidates[count].weight >= LEAST_SHARE_OF_TYPE * survey->weight;
         count++)
        has_records |= candidates[count].type.layout->field_count != 0;
    survey->candidates.count = has_records || survey->is_nameless ? count : 0;
    if (!survey->candidates.count)
        return;
    const struct candidate *sole = find_sole_record(survey);
    if (sole) {
        *candidates = *sole;
        survey->candidates.count = 1;
        ret->items[ret->count++] = (struct cb_typed_row){candidates->type.layout, NULL, true};
        return;
    }
    if (keeps_pools_whole)
        return;
    /* Names must not hang on shares, or two runs could not be compared. So even one type is split
     * off. */
    ret->items[ret->count++] = (struct cb_typed_row){.has_size = true};
    cb_vector_for_each (candidate, &survey->candidates) {
        struct cb_access_type type = candidate->type;
        ret->items[candidate->row = ret->count++] =
            (struct cb_typed_row){type.layout, type.label ?: type.layout->name,
                                  candidate->weight >= WHOLE_SHARE * survey->weight};
    }
}

struct cb_error *cb_type_by_accesses(struct cb_accessed_types *types,
                                     struct cb_object *const *members, size_t count, uint32_t row,
                                     struct cb_typed_rows *ret)
{
    ret->count = 0;
    struct cb_tally *tally = types->tally;
    if (!may_hold_records(members[0]))
        return NULL;
    if (!types->is_listed)
        CB_TRY(list_locations(types));
    CB_CLEANUP(survey_deinit) struct survey survey = {0};
    for (size_t i = 0; i < count; i++) {
        if (members[i]->sampled)
            CB_TRY(add_member(types, members[i], &survey));
    }
    if (survey.weight < LEAST_SHARE_OF_RUN)
        return NULL;
    cb_vector_for_each (location, &survey.locations) {
        if (location->at->weight >= LEAST_SHARE_OF_INSTRUCTION * survey.weight)
            CB_TRY(ask_instruction(tally, &survey, location));
    }
    choose_rows(&survey, tally->keeps_pools_whole, ret);
    cb_vector_for_each (location, &survey.locations) {
        const struct candidate *candidate = find_candidate(&survey, location->hash);
        if (ret->count)
            CB_TRY(cb_tally_redirect(tally, location->at->object, location->at->location,
                                     row + (candidate ? candidate->row : 0),
                                     candidate ? location->field : 0));
    }
    return NULL;
}
