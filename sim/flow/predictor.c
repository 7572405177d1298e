/* SPDX-License-Identifier: MIT */
#include "sim/flow/predictor.h"

#define MOST_CONFIDENCE 3
/** A path begins with its excerpt. Up to this length, the longer guesses are missing. */
#define SHORTEST_FAIR_PATH 20

static const unsigned path_lengths[CB_PATH_LENGTHS] = {3, 8, 20, 48, 100};

/** The compiler works it out for each length, once the loop over those is unrolled. */
CB_FAST_PATH uint64_t golden_power(unsigned exponent)
{
    uint64_t power = 1;
#pragma GCC unroll 8
    for (uint64_t square = CB_GOLDEN; exponent; exponent >>= 1, square *= square)
        power *= exponent & 1 ? square : 1;
    return power;
}

/** The hashes are polynomials, so what came before the last @p length can be subtracted. */
CB_FAST_PATH uint64_t hash_of_last(const struct cb_branch_path *path, unsigned length)
{
    return path->hashes[path->length % CB_PATH_RING] -
           path->hashes[(path->length - length) % CB_PATH_RING] * golden_power(length);
}

static void train(struct cb_branch_guess *guess, uint32_t target)
{
    if (guess->target == target)
        guess->confidence += guess->confidence < MOST_CONFIDENCE;
    else if (guess->confidence)
        guess->confidence--;
    else
        guess->target = target;
}

bool cb_mispredicts(struct cb_branch_predictor *predictor, struct cb_branch_path *path,
                    const struct cb_run_edge *edge)
{
    struct cb_run_block *source = edge->source;
    uint64_t before = path->hashes[path->length++ % CB_PATH_RING];
    path->hashes[path->length % CB_PATH_RING] = before * CB_GOLDEN + source->key;
    if (!source->shape.has_choice)
        return false;

    struct cb_branch_guess *trusted = &source->guess, *longest = trusted, *vacant = NULL;
    uint16_t vacant_tag = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < CB_PATH_LENGTHS; i++) {
        if (path_lengths[i] > path->length)
            break;
        uint64_t hash = cb_hash_add(0, hash_of_last(path, path_lengths[i]));
        struct cb_branch_guess *guess = &predictor->guesses[i][hash >> (64 - CB_GUESS_TABLE_BITS)];
        if (guess->target && guess->tag == (uint16_t)hash) {
            longest = guess;
            trusted = guess->confidence ? guess : trusted;
            vacant = NULL;
        } else if (!vacant) {
            vacant = guess;
            vacant_tag = hash;
        }
    }
    uint32_t target = edge->target->key;
    /* A processor has seen the branch far more often than the excerpts have. */
    bool is_wrong = trusted->target && trusted->target != target;
    if (is_wrong && longest->target != target && vacant) {
        if (vacant->confidence)
            vacant->confidence--;
        else
            *vacant = (struct cb_branch_guess){target, vacant_tag, 0};
    }
    train(trusted, target);
    if (longest != trusted)
        train(longest, target);
    return is_wrong && path->length >= SHORTEST_FAIR_PATH;
}
