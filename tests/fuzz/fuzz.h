/* SPDX-License-Identifier: MIT */
/** @file What every fuzz target includes. seeds.py writes their first inputs. */
#ifndef CB_TESTS_FUZZ_H
#define CB_TESTS_FUZZ_H

#include <stdio.h>

#include "base/cursor.h"
#include "symbolize/module.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/** What has to hold for any input. */
#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, __LINE__, #condition);              \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

/** Consumes @p error, which has to say something, and must not come from a made-up size. */
static inline bool is_refused(struct cb_error *error)
{
    bool refused = error;
    REQUIRE(!error || (*error->message && error != &cb_out_of_memory));
    cb_error_destroy(error);
    return refused;
}

#define CONTENTS_ADDRESS 0x1000

/** A module with @p contents at CONTENTS_ADDRESS, as its code and as its .eh_frame. */
struct cb_module *module_around(struct cb_cursor contents, unsigned machine);

#endif
