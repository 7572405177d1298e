/* SPDX-License-Identifier: MIT */
/** @file Membership in short lists of words, written as strings with spaces between them. */
#ifndef CB_SYMBOLIZE_WORDS_H
#define CB_SYMBOLIZE_WORDS_H

#include <strings.h>

#include "base/util.h"

static inline bool cb_find_word(const char *word, size_t length, const char *list,
                                int (*compare)(const char *, const char *, size_t))
{
    while (*list) {
        size_t listed = strcspn(list, " ");
        if (listed == length && compare(word, list, length) == 0)
            return true;
        list += listed + (list[listed] != '\0');
    }
    return false;
}

static inline bool cb_is_word_in(const char *word, const char *list)
{
    return cb_find_word(word, strlen(word), list, strncmp);
}

/** Whether containers conventionally grow through a method of this name. */
static inline bool cb_is_growth_word(const char *word, size_t length)
{
    return cb_find_word(word, length,
                        "resize reserve assign push push_back push_front pushback emplace "
                        "emplace_back emplace_front emplace_hint try_emplace insert "
                        "insert_or_assign append extend rehash grow growto grow_to expand reset "
                        "shrink_to_fit allocate reallocate alloc realloc setsize set_size",
                        strncasecmp);
}

#endif
