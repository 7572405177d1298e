/* SPDX-License-Identifier: MIT */
#include "trace/psnap/turns.h"

struct cb_error *cb_psnap_turns_init(struct cb_psnap_turns *turns,
                                     const struct cb_psnap_block *block, uint32_t loop)
{
    *turns = (struct cb_psnap_turns){.turn = block->turns.items};
    uint32_t earlier = 0;
    cb_vector_for_each (model, &block->threads) {
        uint32_t head = loop == CB_PSNAP_WHOLE_RUN ? loop : loop - earlier;
        earlier += model->instructions.count;
        CB_TRY_ALLOC(cb_vector_push(&turns->players, NULL));
        if (loop == CB_PSNAP_WHOLE_RUN || head < model->instructions.count)
            CB_TRY_ALLOC(turns->players.items[turns->players.count - 1] =
                             cb_psnap_player_create(model, head));
    }
    return NULL;
}

void cb_psnap_turns_deinit(struct cb_psnap_turns *turns)
{
    cb_vector_for_each (player, &turns->players)
        cb_psnap_player_destroy(*player);
    cb_vector_deinit(&turns->players);
    *turns = (struct cb_psnap_turns){0};
}

struct cb_error *cb_psnap_play_turn(struct cb_psnap_turns *turns, size_t count,
                                    struct cb_access *accesses, size_t *played_ret,
                                    size_t *given_ret)
{
    if (turns->played == turns->turn->accesses) {
        turns->turn++;
        turns->played = 0;
    }
    *played_ret = count = CB_MIN(count, turns->turn->accesses - turns->played);
    *given_ret = 0;
    turns->played += count;
    struct cb_psnap_player *player = turns->players.items[turns->turn->thread];
    if (player)
        CB_TRY(cb_psnap_play(player, count, accesses, played_ret, given_ret));
    return *played_ret == count ? NULL : cb_error_create("a thread's paths end before its turns");
}
