/* SPDX-License-Identifier: MIT */
/* Built twice, with another NAME: one copy is linked, and the other opened at run time. */
#include "tests/locals/programs/touch.h"

#ifndef ALIGNMENT
#define ALIGNMENT 16
#endif

static __thread _Alignas(ALIGNMENT) char NAME[ROOM];

void USE(size_t pages);
void USE(size_t pages)
{
    touch(NAME, pages);
}
