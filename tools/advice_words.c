/* SPDX-License-Identifier: MIT */
#include "tools/advice_words.h"

#include "tools/text.h"

struct cb_advice_words cb_word_advice(const struct cb_row *row, const struct cb_advice *piece)
{
    return (struct cb_advice_words){
        .evidence = cb_format("%s page faults for %s: it is allocated %s times, %s in all.",
                              cb_format_count(piece->total), cb_format_plural(piece->pages, "page"),
                              cb_format_count(row->blocks), cb_format_bytes(row->allocated)),
        .suggestion = "Allocate it once and reuse it.",
        .saving = cb_format("Could save about %s faults.", cb_format_amount(piece->saving)),
    };
}
