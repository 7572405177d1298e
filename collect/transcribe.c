/* SPDX-License-Identifier: MIT */
/** @file Asks ahead what a replay may ask, so that the transcript has the answers. */
#include "collect/state.h"

struct cb_error *cb_collector_transcribe(struct cb_collector *collector)
{
    cb_vector_for_each (location, &collector->tally.locations) {
        struct cb_place place;
        CB_TRY(cb_name_code(collector->namer, location->frame, &place));
    }
    return NULL;
}
