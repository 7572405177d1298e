/* SPDX-License-Identifier: MIT */
/* The input is the argument of --event. */
#include "sampler/hardware/event_names.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CB_AUTO_FREE char *text = strndup((const char *)data, size);
    struct cb_event_name name;
    if (is_refused(cb_parse_event_name(text, &name)))
        return 0;
    REQUIRE(strlen(name.pmu) < sizeof(name.pmu) && strlen(name.body) < sizeof(name.body));
    const struct cb_pmu pmu = {.root = "/nonexistent", .name = "cpu"};
    struct perf_event_attr attributes = {0};
    if (name.form == CB_NAMES_TERMS)
        is_refused(cb_pmu_apply(&pmu, name.body, &attributes));
    return 0;
}
