/* SPDX-License-Identifier: MIT */
/** @file The descriptions that are built in, from the files in presets/. */
#ifndef CB_MACHINE_PRESETS_H
#define CB_MACHINE_PRESETS_H

#include <stddef.h>

/** The JSON of the preset of this name in any letter case, or null. */
const char *cb_find_machine_preset(const char *name);
/** In alphabetical order, and null after the last. */
const char *cb_machine_preset_name(size_t index);

#define CB_PRESET_LIST_SIZE 256
/** For messages: the names, with commas between them. Returns @p ret. */
const char *cb_list_machine_presets(char ret[CB_PRESET_LIST_SIZE]);

#endif
