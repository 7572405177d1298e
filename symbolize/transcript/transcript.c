/* SPDX-License-Identifier: MIT */
#include "symbolize/transcript.h"

struct cb_transcript {
    enum cb_transcript_mode mode;
    struct cb_bytes fresh;
};

struct cb_transcript *cb_transcript_create(enum cb_transcript_mode mode)
{
    struct cb_transcript *transcript = calloc(1, sizeof(*transcript));
    if (transcript)
        transcript->mode = mode;
    return transcript;
}

void cb_transcript_destroy(struct cb_transcript *transcript)
{
    if (transcript)
        cb_bytes_deinit(&transcript->fresh);
    free(transcript);
}

bool cb_transcript_is_read(const struct cb_transcript *transcript)
{
    return transcript && transcript->mode == CB_TRANSCRIPT_READ;
}

struct cb_error *cb_transcript_take(struct cb_transcript *transcript, struct cb_bytes *piece)
{
    cb_bytes_append(piece, transcript->fresh.items, transcript->fresh.count);
    transcript->fresh.count = 0;
    CB_TRY_ALLOC(!piece->failed);
    return NULL;
}

struct cb_error *cb_transcript_add(struct cb_transcript *transcript, struct cb_cursor piece)
{
    cb_bytes_append(&transcript->fresh, piece.next, piece.left);
    CB_TRY_ALLOC(!transcript->fresh.failed);
    return NULL;
}
