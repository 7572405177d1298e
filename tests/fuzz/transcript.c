/* SPDX-License-Identifier: MIT */
/** @file The names of a trace. What was added before any damage must be safe to ask about. */
#include "tests/fuzz/fuzz.h"

#include "symbolize/transcript.h"
#include "tests/unit/ask_everything.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static FILE *out;
    REQUIRE(out || (out = fopen("/dev/null", "we")));
    struct cb_transcript *transcript = cb_transcript_create(CB_TRANSCRIPT_READ);
    struct cb_namer *namer;
    REQUIRE(transcript && !cb_namer_create(NULL, 0, &namer));
    is_refused(cb_transcript_add(transcript, cb_cursor_over(data, size)));
    for (uint64_t occurrence = 0; occurrence < 2; occurrence++) {
        struct cb_module *module = cb_transcript_mapped_module(transcript, "/a", occurrence, NULL);
        if (!module)
            continue;
        ask_about_module(out, namer, module);
        for (uint64_t address = 0, start, end; address < 8; address++) {
            ask_about_address(out, namer, (struct cb_frame){module, address});
            REQUIRE(!cb_module_function_bounds(module, address, &start, &end));
        }
    }
    cb_namer_destroy(namer);
    cb_transcript_destroy(transcript);
    return 0;
}
