/* SPDX-License-Identifier: MIT */
#include "machine/presets.h"

#include <stdio.h>

#include "base/util.h"

static const struct {
    const char *name, *json;
} presets[] = {
#include "preset_rows.inc"
};

const char *cb_find_machine_preset(const char *name)
{
    for (size_t i = 0; i < CB_ARRAY_SIZE(presets); i++) {
        if (strcasecmp(name, presets[i].name) == 0)
            return presets[i].json;
    }
    return NULL;
}

const char *cb_machine_preset_name(size_t index)
{
    return index < CB_ARRAY_SIZE(presets) ? presets[index].name : NULL;
}

const char *cb_list_machine_presets(char ret[CB_PRESET_LIST_SIZE])
{
    *ret = '\0';
    for (size_t i = 0; i < CB_ARRAY_SIZE(presets); i++) {
        size_t used = strlen(ret);
        snprintf(ret + used, CB_PRESET_LIST_SIZE - used, "%s%s", i ? ", " : "", presets[i].name);
    }
    return ret;
}
