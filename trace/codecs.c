/* SPDX-License-Identifier: MIT */
#include "trace/codecs.h"

const struct cb_codec *const cb_codecs[] = {
    NULL,
};

const struct cb_codec *cb_find_codec(const char *name)
{
    const struct cb_codec *const *codec = cb_codecs;
    while (*codec && strcmp((*codec)->name, name) != 0)
        codec++;
    return *codec;
}
