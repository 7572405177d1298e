/* SPDX-License-Identifier: MIT */
/* The input is a perf.data file, which goes through the importer and the collector to a profile. */
#include "tests/fuzz/fuzz.h"
#include "tests/import/from_memory.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size)
        is_refused(import_from_memory((void *)data, size));
    return 0;
}
