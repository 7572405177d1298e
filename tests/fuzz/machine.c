/* SPDX-License-Identifier: MIT */
/* The input is a machine's description. What is accepted has to survive being written out. */
#include "machine/description.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CB_AUTO_FREE char *json = strndup((const char *)data, size);
    struct cb_machine machine;
    if (is_refused(cb_parse_machine(json, &machine)))
        return 0;
    CB_AUTO_FREE char *written = cb_format_machine(&machine);
    REQUIRE(written && !is_refused(cb_parse_machine(written, &machine)));
    return 0;
}
