/* SPDX-License-Identifier: MIT */
#include "trace/prsd/predictor.h"

struct cb_prsd_predictor {
    struct cb_odds widths[128];
    uint64_t last[];
};

struct cb_prsd_predictor *cb_prsd_predictor_create(uint32_t point_count)
{
    return calloc(1, sizeof(struct cb_prsd_predictor) + point_count * sizeof(uint64_t));
}

void cb_prsd_predictor_destroy(struct cb_prsd_predictor *predictor)
{
    free(predictor);
}

void cb_prsd_code_address(struct cb_prsd_predictor *predictor, struct cb_coder *coder,
                          uint32_t point, uint64_t *address)
{
    uint64_t change = coder->out ? *address ^ predictor->last[point] : 0;
    unsigned width =
        cb_code_tree(coder, predictor->widths, 7, change ? 64 - __builtin_clzll(change) : 0);
    *address = predictor->last[point] ^= cb_code_plain(coder, CB_MIN(width, 64), change);
}
