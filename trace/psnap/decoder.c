/* SPDX-License-Identifier: MIT */
#include "trace/psnap/player.h"
#include "trace/psnap/psnap.h"
#include "trace/psnap/storage.h"

struct decoder {
    struct cb_decoder base;
    struct cb_psnap_model model;
    struct cb_psnap_player *player;
};

static void unload(struct decoder *decoder)
{
    cb_psnap_player_destroy(CB_TAKE(decoder->player));
    cb_psnap_model_deinit(&decoder->model);
}

static struct cb_error *load(struct cb_decoder *base, const struct cb_cursor *streams,
                             uint64_t access_count)
{
    (void)access_count;
    struct decoder *decoder = (struct decoder *)base;
    unload(decoder);
    CB_TRY(cb_psnap_load(streams, &decoder->model));
    CB_TRY_ALLOC(decoder->player = cb_psnap_player_create(&decoder->model, CB_PSNAP_WHOLE_RUN));
    return NULL;
}

/* Mixes may strand the last rounds of loops that are within each other. The start makes that up. */
static struct cb_error *take(struct cb_decoder *base, size_t count, struct cb_decoded *out)
{
    for (size_t done = 0, played, given; done < count; done += given)
        CB_TRY(cb_psnap_play(((struct decoder *)base)->player, count - done, out->accesses + done,
                             &played, &given));
    return NULL;
}

static void destroy(struct cb_decoder *base)
{
    unload((struct decoder *)base);
    free(base);
}

static struct cb_decoder *create_decoder(void)
{
    struct decoder *decoder = calloc(1, sizeof(*decoder));
    if (decoder)
        decoder->base = (struct cb_decoder){load, take, destroy};
    return (struct cb_decoder *)decoder;
}

const struct cb_codec cb_psnap_codec = {
    .name = "psnap", .lossy = true, .create_decoder = create_decoder};

const struct cb_psnap_model *cb_psnap_model_of(const struct cb_decoder *decoder)
{
    return &((const struct decoder *)decoder)->model;
}
