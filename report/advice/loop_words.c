/* SPDX-License-Identifier: MIT */
/* A loop's advice as sentences. The fix is worded as for an object, and the evidence names them
 * all. */
#include "base/text.h"
#include "report/advice/remedy_words.h"

/** What the loop does to the objects. */
static const char *tell_cause(const struct cb_advice *sum)
{
    static const char *const chases[CB_CHAINS] = {"where it follows pointers",
                                                  "where it seems to follow hash chains",
                                                  "where it seems to descend a tree"};
    static const char *const causes[CB_ADVICE_KINDS] = {
        [CB_ADVICE_CONFLICT] = "whose lines evict each other from a few sets",
        [CB_ADVICE_STRIDE] = "which it walks with a large stride, as down the columns of a matrix",
        [CB_ADVICE_LINE_USE] = "of whose lines it uses only a part",
        [CB_ADVICE_IRREGULAR] = "where it jumps about",
        [CB_ADVICE_NEVER_READ] = "which it writes",
        [CB_ADVICE_STREAMING] = "which it fetches in order",
        [CB_ADVICE_LATE_REUSE] = "which it reuses too late"};
    return sum->kind == CB_ADVICE_CHASING ? chases[sum->chain] : causes[sum->kind];
}

struct cb_advice_words cb_word_loop_advice(const struct cb_profile *profile,
                                           const struct cb_loop_piece *piece)
{
    const struct cb_advice *sum = &piece->sum;
    struct cb_advice_words words = cb_word_advice(profile, piece->leader, sum);
    const char *names = cb_word_list(&piece->names);
    if (sum->kind == CB_ADVICE_FALSE_SHARING) {
        words.evidence =
            cb_format("Threads falsely share the lines of %s, most of all here.", names);
        return words;
    }
    if (sum->kind == CB_ADVICE_PREFETCH) {
        words.evidence = cb_format("%s They are in %s.", words.evidence, names);
        return words;
    }
    words.evidence = cb_format("%s are in %s, %s.", cb_word_share(sum), names, tell_cause(sum));
    if (sum->kind == CB_ADVICE_NEVER_READ)
        words.evidence = cb_format("%s %s", words.evidence, cb_word_missing_reads(sum));
    cb_word_remedy(sum, &words);
    return words;
}
