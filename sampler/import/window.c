/* SPDX-License-Identifier: MIT */
#include "sampler/import/window.h"

void cb_window_deinit(struct cb_window *window)
{
    cb_vector_for_each (held, &window->held)
        free(held->event);
    cb_vector_deinit(&window->held);
}

static int compare_held(const void *a, const void *b)
{
    const struct cb_held_event *first = a, *second = b;
    return CB_COMPARE(first->time, second->time) ?: CB_COMPARE(first->arrival, second->arrival);
}

static size_t cost_of(const struct cb_event *event)
{
    return event->size + sizeof(struct cb_held_event);
}

static struct cb_error *release_down_to(struct cb_window *window, size_t kept_bytes)
{
    cb_vector_sort(&window->held, compare_held);
    struct cb_held_event *held = window->held.items;
    struct cb_error *error = NULL;
    for (; !error && window->used > kept_bytes; held++, window->held.count--) {
        window->used -= cost_of(held->event);
        error = window->release(window, held);
        free(held->event);
    }
    if (window->held.count)
        memmove(window->held.items, held, window->held.count * sizeof(*held));
    return error;
}

struct cb_error *cb_window_add(struct cb_window *window, const struct cb_event *event,
                               const struct cb_recorded_event *origin, uint32_t cpu)
{
    CB_TRY_ALLOC(cb_vector_reserve(&window->held, window->held.count + 1));
    struct cb_event *copy = malloc(event->size);
    CB_TRY_ALLOC(copy);
    memcpy(copy, event, event->size);
    window->held.items[window->held.count++] =
        (struct cb_held_event){event->time, window->arrivals++, copy, origin, cpu};
    window->used += cost_of(event);
    return window->used > window->capacity ? release_down_to(window, window->capacity / 2) : NULL;
}

struct cb_error *cb_window_release_all(struct cb_window *window)
{
    return release_down_to(window, 0);
}
