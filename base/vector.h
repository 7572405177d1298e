/* SPDX-License-Identifier: MIT */
/** @file Growable arrays. A zeroed vector is empty. */
#ifndef CB_BASE_VECTOR_H
#define CB_BASE_VECTOR_H

#include "base/util.h"

#define CB_VECTOR(type)                                                                            \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count, capacity;                                                                    \
    }

/** Makes room for @p wanted items in all. False, with the vector unchanged, if memory ran out. */
#define cb_vector_reserve(vector, wanted)                                                          \
    ((wanted) <= (vector)->capacity ||                                                             \
     cb_vector_grow(&(vector)->items, &(vector)->capacity, (wanted), sizeof(*(vector)->items)))

/** Appends a value. False if memory ran out. */
#define cb_vector_push(vector, ...)                                                                \
    (cb_vector_reserve((vector), (vector)->count + 1)                                              \
         ? ((vector)->items[(vector)->count] = (__VA_ARGS__), (vector)->count++, true)             \
         : false)

/** Declares @p item as a pointer to each element in turn. */
#define cb_vector_for_each(item, vector)                                                           \
    for (__typeof__(*(vector)->items) *(item) = (vector)->items;                                   \
         (item) && (item) < (vector)->items + (vector)->count; (item)++)

#define cb_vector_sort(vector, compare)                                                            \
    ((vector)->count > 1                                                                           \
         ? qsort((vector)->items, (vector)->count, sizeof(*(vector)->items), (compare))            \
         : (void)0)

#define cb_vector_deinit(vector)                                                                   \
    (free((vector)->items), (vector)->items = NULL, (vector)->count = (vector)->capacity = 0)

/** A scope guard for any vector: `items` is its first member. */
#define CB_AUTO_VECTOR(type) CB_AUTO_FREE CB_VECTOR(type)

bool cb_vector_grow(void *items_variable, size_t *capacity, size_t wanted, size_t item_size);

#endif
