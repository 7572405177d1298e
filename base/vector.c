/* SPDX-License-Identifier: MIT */
#include "base/vector.h"

bool cb_vector_grow(void *items_variable, size_t *capacity, size_t wanted, size_t item_size)
{
    size_t grown = CB_MAX(CB_MAX(wanted, *capacity * 2), 4);
    void *items;
    memcpy(&items, items_variable, sizeof(items));
    items = reallocarray(items, grown, item_size);
    if (!items)
        return false;
    memcpy(items_variable, &items, sizeof(items));
    *capacity = grown;
    return true;
}
