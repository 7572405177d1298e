/* SPDX-License-Identifier: MIT */
/* A library whose array is called TABLE, and of which it touches COUNT pages. */
#include "arrays.h"

static char TABLE PAGES(40);

void *work(void)
{
    touch(TABLE, COUNT, PAGE);
    return TABLE;
}
