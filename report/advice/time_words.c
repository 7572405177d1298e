/* SPDX-License-Identifier: MIT */
#include "report/advice/time_words.h"

#include "base/text.h"

const char *cb_word_gain(const struct cb_gain *gain)
{
    static const char *const bounds[] = {[CB_GAIN_ESTIMATE] = "About",
                                         [CB_GAIN_AT_MOST] = "At most",
                                         [CB_GAIN_AT_LEAST] = "At least",
                                         [CB_GAIN_ROUGH] = "Roughly"};
    if (!gain->kind)
        return NULL;
    const char *joint =
        gain->objects > 1 ? cb_format(", for the loop's %zu arrays together", gain->objects) : "";
    const char *whole = gain->is_of_part ? "the counted part's" : "the program's";
    if (gain->share >= CB_NOTABLE_GAIN)
        return cb_format("%s %.0f%% of %s time (%s)%s.", bounds[gain->kind],
                         100 * CB_MIN(gain->share, 0.99), whole, cb_format_seconds(gain->seconds),
                         joint);
    return cb_format("Under %.0f%% of %s time%s, %s.", 100 * CB_NOTABLE_GAIN, whole, joint,
                     gain->kind == CB_GAIN_AT_LEAST ? "but real cores may share more than was seen"
                                                    : "so it is hardly worth an edit");
}

const char *cb_name_hot_loop(const struct cb_hot_loop *loop)
{
    const struct cb_source_place *place = &loop->place;
    const char *where = place->line ? cb_word_place(place)
                                    : cb_format("%s+%#jx", cb_base_name(place->module ?: ""),
                                                (uintmax_t)loop->address);
    return cb_format("loop at %s%s%s", where, place->function ? " in " : "", place->function ?: "");
}

const char *cb_word_recurrence(const struct cb_hot_loop *loop)
{
    size_t counts[CB_INSTRUCTION_CLASSES] = {0};
    cb_vector_for_each (item, &loop->bounds.cycle) {
        const struct cb_generic_instruction *generic =
            &loop->round.instructions.items[(*item)->to].timed->generic;
        counts[CB_CLASS_LOAD] += (*item)->kind != CB_ON_OPERAND && generic->loads;
        counts[CB_CLASS_STORE] += (*item)->kind == CB_ON_STORE;
        counts[generic->class] += cb_computes(generic) && generic->class != CB_CLASS_MOVE &&
                                  generic->class != CB_CLASS_VECTOR_MOVE;
    }
    CB_AUTO_FREE cb_advice_names names = {0};
    for (int class = 0; class < CB_INSTRUCTION_CLASSES; class ++) {
        if (counts[class])
            cb_text_push(&names, cb_format("%zu %s", counts[class], cb_class_names[class]));
    }
    return cb_word_list(&names);
}

static const char *at_place(const struct cb_advice *piece)
{
    return cb_format("%s %s", piece->place.line ? "at" : "in",
                     cb_word_place(&piece->place) ?: "unknown code");
}

static void word_prefetch(const struct cb_profile *profile, const struct cb_advice *piece,
                          struct cb_advice_words *ret)
{
    const struct cb_hot_loop *loop = piece->hot_loop;
    ret->evidence = cb_format(
        "The %s waits %s for misses %s whose addresses it could know some rounds ahead.",
        cb_name_hot_loop(loop), cb_format_seconds(cb_ratio(piece->explained, profile->run.hertz)),
        at_place(piece));
    ret->suggestion = cb_format("Prefetch what the access %s will need %s later, as with "
                                "__builtin_prefetch.",
                                at_place(piece), cb_format_plural(piece->distance, "round"));
    if (loop->rounds_per_entry < 2 * (double)piece->distance)
        ret->suggestion = cb_format("%s The loop has about %.0f rounds at a time, so look past its "
                                    "end, into the next run of it.",
                                    ret->suggestion, loop->rounds_per_entry);
}

static void word_huge_pages(const struct cb_advice *piece, struct cb_advice_words *ret)
{
    ret->evidence = cb_format(
        "Its small pages cause an estimated %s page walks, most of all %s%s.",
        cb_format_amount(piece->total), at_place(piece),
        piece->pages ? cb_format(", and %s page faults", cb_format_amount(piece->pages)) : "");
    ret->suggestion =
        "Ask for huge pages: call madvise with MADV_HUGEPAGE on it before it is first "
        "written. With glibc 2.35 or later, GLIBC_TUNABLES=glibc.malloc.hugetlb=1 "
        "does that for the heap.";
}

static void word_streams(const struct cb_advice *piece, struct cb_advice_words *ret)
{
    ret->evidence = cb_format("It goes on with %u streams at once, and the prefetchers follow %u.",
                              piece->hot_loop->streams, piece->followed_streams);
    ret->suggestion =
        cb_format("Split the loop into several with at most %u streams each, or merge "
                  "arrays that it uses together into one array of records.",
                  piece->followed_streams);
}

static void word_recurrence(const struct cb_advice *piece, struct cb_advice_words *ret)
{
    const struct cb_hot_loop *loop = piece->hot_loop;
    ret->evidence = cb_format("Each round waits for the one before, through a chain of %s. That "
                              "takes %.1f cycles, where the %s would allow %.1f.",
                              cb_word_recurrence(loop), loop->bounds.recurrence, loop->bounds.unit,
                              loop->bounds.resource);
    double latency = 0, in_memory = 0;
    bool is_chase = false;
    cb_vector_for_each (dependence, &loop->bounds.cycle) {
        latency += (*dependence)->latency;
        in_memory += (*dependence)->kind == CB_ON_STORE ? (*dependence)->latency : 0;
        is_chase |= (*dependence)->kind == CB_ON_ADDRESS;
    }
    ret->suggestion =
        "Work on several independent chains in one loop, such as several rows or keys.";
    if (2 * in_memory > latency)
        ret->suggestion = "The chain goes through memory. Keep the value in a local variable "
                          "(`restrict` may let the compiler do that), or update several copies in "
                          "turn.";
    else if (!is_chase && loop->bounds.cycle.count <= 2 && cb_is_float_class(piece->busy_class))
        ret->suggestion = "If it is a sum or the like, keep several partial results and join them "
                          "after the loop, which changes the rounding. Otherwise, work on several "
                          "independent chains in one loop.";
}

static const char *suggest_for_unit(enum cb_instruction_class class)
{
    switch (class) {
    case CB_CLASS_VECTOR:
        return "Its arithmetic uses at most 128 bits of the vector units. Vectorise it more "
               "widely: "
               "build with -O3 -march=native, and have the compiler say what hinders it. The gain "
               "is "
               "for twice the width.";
    case CB_CLASS_DIVIDE_32:
    case CB_CLASS_DIVIDE_64:
        return "Divide less: use a constant or a power of two as the divisor, or count instead of "
               "taking remainders.";
    case CB_CLASS_FLOAT_DIVIDE_32:
    case CB_CLASS_FLOAT_DIVIDE_64:
        return "Divide less: multiply by a reciprocal that is worked out once, which changes the "
               "rounding.";
    case CB_CLASS_FLOAT_ROOT_32:
    case CB_CLASS_FLOAT_ROOT_64:
        return "Take fewer roots: compare squares, or use single precision or wider vectors.";
    case CB_CLASS_CALL:
        return "Let the compiler inline what the loop calls, as with -flto.";
    case CB_CLASS_LANE:
        return "Store the data so that it can be loaded in order, without gathers.";
    case CB_CLASS_ATOMIC:
        return "Use fewer atomic instructions: work on a local copy, and publish it seldom.";
    case CB_CLASS_MICROCODED:
    case CB_CLASS_SYSTEM_CALL:
        return "Do the same work in fewer and larger steps, or outside the loop.";
    default:
        return "Keep the data in one type and layout, so that it needs no conversion or shuffle.";
    }
}

static void word_busy_unit(const struct cb_advice *piece, struct cb_advice_words *ret)
{
    const struct cb_hot_loop *loop = piece->hot_loop;
    ret->evidence = cb_format(
        "A round has %.1f cycles of work for the %s%s.", loop->bounds.resource, loop->bounds.unit,
        piece->busy_class == CB_CLASS_VECTOR
            ? ""
            : cb_format(", most of it %s", cb_class_names[piece->busy_class]));
    ret->suggestion = suggest_for_unit(piece->busy_class);
}

struct cb_advice_words cb_word_time_advice(const struct cb_profile *profile,
                                           const struct cb_advice *piece)
{
    struct cb_advice_words words = {.gain = cb_word_gain(&piece->gain)};
    if (piece->kind == CB_ADVICE_PREFETCH)
        word_prefetch(profile, piece, &words);
    else if (piece->kind == CB_ADVICE_HUGE_PAGES)
        word_huge_pages(piece, &words);
    else if (piece->kind == CB_ADVICE_STREAMS)
        word_streams(piece, &words);
    else if (piece->kind == CB_ADVICE_RECURRENCE)
        word_recurrence(piece, &words);
    else
        word_busy_unit(piece, &words);
    return words;
}
