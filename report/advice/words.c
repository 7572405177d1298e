/* SPDX-License-Identifier: MIT */
#include "report/advice/words.h"

#include "base/text.h"
#include "report/advice/remedy_words.h"
#include "report/advice/time_words.h"
#include "report/ranking/streams.h"

#define NAMES_LISTED 6
/** A prefetch is issued some 16 rounds ahead, and is wasted in as many of each stream. */
#define LONG_STREAM 64

struct subject {
    const struct cb_profile *profile;
    const struct cb_row *row;
    const struct cb_advice *piece;
};

const char *cb_word_place(const struct cb_source_place *place)
{
    if (place->file && place->line)
        return cb_format("%s:%u", cb_base_name(place->file), place->line);
    return place->function ?: place->module ? cb_base_name(place->module) : NULL;
}

static const char *where(const struct cb_advice *piece)
{
    const char *place = cb_word_place(&piece->place);
    if (place && piece->callee)
        place = cb_format("%s (in %s)", place, piece->callee);
    return place ? cb_format(" %s %s", piece->place.line ? "at" : "in", place) : " in unknown code";
}

static const char *the_loop(const struct cb_advice *piece)
{
    return piece->loop.file && piece->loop.line && !piece->callee
               ? cb_format("the loop at %s", cb_word_place(&piece->loop))
               : cb_format("the loop%s", where(piece));
}

const char *cb_word_list(const cb_advice_names *names)
{
    size_t shown = names->count > NAMES_LISTED + 1 ? NAMES_LISTED : names->count;
    const char *text = "";
    for (size_t i = 0; i < shown; i++) {
        const char *joint = i + 1 == names->count ? " and " : ", ";
        text = cb_format("%s%s%s", text, i ? joint : "", names->items[i]);
    }
    return shown < names->count ? cb_format("%s and %zu more", text, names->count - shown) : text;
}

static const char *percent(double fraction)
{
    return cb_format("%.0f%%", 100 * fraction);
}

static const char *stride_text(const struct cb_advice *piece)
{
    return cb_format("%s B", cb_format_count(piece->stride < 0 ? -(uint64_t)piece->stride
                                                               : (uint64_t)piece->stride));
}

/** An amount in the piece's unit. Only misses are called misses. */
static const char *amount(const struct cb_advice *piece, uint64_t value)
{
    const char *number = cb_format_amount(value), *level = piece->level ?: "cache";
    if (piece->unit == CB_UNIT_STALLS)
        return cb_format("%s of sampled time", cb_format_duration(value));
    if (piece->unit == CB_UNIT_MISSES)
        return cb_format("%s %s miss%s", number, level, value == 1 ? "" : "es");
    if (piece->unit == CB_UNIT_MISS_SAMPLES)
        return cb_format("%s samples of %s misses", number, level);
    if (piece->unit == CB_UNIT_LATENCY)
        return cb_format("%s cycles of sampled latency", number);
    if (piece->unit == CB_UNIT_HITM)
        return cb_format("%s HITM samples", number);
    return cb_format("%s page faults", number);
}

const char *cb_word_share(const struct cb_advice *piece)
{
    return cb_format("%s of its %s", percent(cb_ratio(piece->explained, piece->total)),
                     amount(piece, piece->total));
}

static const char *line_use(const struct cb_advice *piece)
{
    return piece->line_use > 0
               ? cb_format(" %s of each line fetched is used.", percent(piece->line_use))
               : "";
}

static const char *field_use(const struct cb_advice *piece)
{
    if (piece->cold_fields.count)
        return cb_format(
            " Moving out what is seldom used (%s) would shrink each record to about %s.",
            cb_word_list(&piece->cold_fields), cb_format_bytes(piece->hot_bytes));
    return piece->all_fields
               ? cb_format(" %s fields are used, so splitting the record will not help.",
                           piece->all_fields == 2 ? "Both"
                                                  : cb_format("All %zu", piece->all_fields))
               : "";
}

static const char *quote_streams(const struct cb_advice *piece)
{
    if (!piece->streams)
        return "";
    const struct cb_stream_sums *sums = &piece->streams->sums;
    const struct cb_distribution *strides = &piece->streams->of[CB_STREAM_STRIDE];
    const char *lead = cb_format(" Regularity%s is %s", where(piece), cb_format_regularity(sums));
    if (2 * sums->predictable < sums->accesses || !strides->count)
        return cb_format("%s.", lead);
    return cb_format(
        "%s, in streams of mean length %s and stride %jd B%s%s.", lead,
        cb_format_count((uint64_t)(cb_mean_length(sums) + 0.5)), (intmax_t)strides->values->value,
        strides->distinct > 1
            ? cb_format(" (%s of them)", percent(cb_ratio(strides->values->streams, sums->streams)))
            : "",
        piece->kind == CB_ADVICE_IRREGULAR && piece->short_streams ? ": too short for a prefetcher"
                                                                   : "");
}

static const char *quote(const char *word)
{
    return cb_quote_words((char *[]){(char *)word, NULL});
}

/** The run again, with the objects moved. */
static const char *command_to_move(const struct subject *subject)
{
    const struct cb_profile *profile = subject->profile;
    const char *text = cb_has_bursts(profile) ? "cacheblame sim -o moved.db"
                                              : cb_format("cacheblame sim -o moved.db --cache %s",
                                                          quote(profile->run.cache));
    if (*profile->run.within)
        text = cb_format("%s --within %s", text, quote(profile->run.within));
    if (profile->run.skip)
        text = cb_format("%s --skip %ju", text, (uintmax_t)profile->run.skip);
    if (profile->run.skips_to_start)
        text = cb_format("%s --skip start", text);
    if (strcmp(profile->run.tracer, "valgrind") == 0 && !cb_is_replayed(profile))
        text = cb_format("%s --tracer valgrind", text);
    if (profile->run.limit)
        text = cb_format("%s --limit %ju", text, (uintmax_t)profile->run.limit);
    cb_vector_for_each (move, &subject->piece->moves) {
        const char *row = move->row ? cb_format("%ju+", (uintmax_t)move->row) : "";
        text = cb_format("%s --%s %s", text, move->row ? "pad" : "move",
                         quote(cb_format("%s=%s%ju", move->object, row, (uintmax_t)move->bytes)));
    }
    const char *trace = profile->run.trace;
    if (cb_is_replayed(profile))
        return cb_format("%s --trace %s", text,
                         strcmp(trace, CB_STANDARD_INPUT) ? quote(trace) : "-");
    return cb_format("%s -- %s", text, profile->run.command);
}

static void word_conflict(const struct subject *subject, struct cb_advice_words *ret)
{
    const struct cb_advice *piece = subject->piece;
    const char *lead = cb_format("%s are conflicts", cb_word_share(piece));
    uintmax_t padding = piece->padding, ways = piece->ways;
    if (piece->stride) {
        ret->evidence =
            cb_format("%s with itself: %s steps %s, which reaches %s of the %s.", lead,
                      the_loop(piece), stride_text(piece), cb_format_count(piece->sets_reached),
                      cb_format_plural(piece->sets, "set"));
        ret->suggestion = cb_format("Pad each row of %s by %ju B.", stride_text(piece), padding);
    } else if (piece->objects.count < 2) {
        ret->evidence = cb_format("%s with itself: %s walks more parts of it at once than fit in "
                                  "the %ju ways of a set.%s",
                                  lead, the_loop(piece), ways, line_use(piece));
        ret->suggestion = cb_format("Pad each of its rows or blocks by %ju B.", padding);
    } else {
        ret->evidence = cb_format("%s: %s evict each other in %s.", lead,
                                  cb_word_list(&piece->objects), the_loop(piece));
        if (piece->aligned > 1)
            ret->evidence = cb_format("%s %zu of them start in the same set, which has %s.",
                                      ret->evidence, piece->aligned, cb_format_plural(ways, "way"));
        ret->suggestion = cb_format("Stagger these %zu arrays: start the second %ju B later, the "
                                    "next %ju B, and so on. Or split the loop.",
                                    piece->objects.count, padding, 2 * padding);
    }
    if (piece->moves.count && !subject->profile->run.trace_nameless)
        ret->check = command_to_move(subject);
}

static void word_stride(const struct subject *subject, struct cb_advice_words *ret)
{
    const struct cb_advice *piece = subject->piece;
    ret->evidence =
        cb_format("%s come with a large stride: %s steps %s at a time.%s", cb_word_share(piece),
                  the_loop(piece), stride_text(piece), line_use(piece));
    ret->suggestion =
        piece->objects.count
            ? cb_format("Tile %s and the one around it. It walks %s in order, so merely "
                        "exchanging them may move the misses there.",
                        the_loop(piece), cb_word_list(&piece->objects))
            : cb_format("Exchange %s with the one around it, or transpose the array.",
                        the_loop(piece));
    if (piece->streams && cb_mean_length(&piece->streams->sums) >= LONG_STREAM)
        ret->suggestion =
            cb_format("%s Failing that, the streams are long enough to prefetch.", ret->suggestion);
}

static void word_line_use(const struct subject *subject, struct cb_advice_words *ret)
{
    const struct cb_advice *piece = subject->piece;
    if (!piece->fields.count) {
        ret->evidence =
            cb_format("%s come in order but skip data: %s steps %s at a time.%s",
                      cb_word_share(piece), the_loop(piece), stride_text(piece), line_use(piece));
        ret->suggestion = cb_format("Keep what %s uses in an array of its own.", the_loop(piece));
        return;
    }
    ret->evidence =
        cb_format("%s fetch cold fields too. Only %s of each %s %s are used often: %s.%s",
                  cb_word_share(piece), cb_format_bytes(piece->hot_bytes),
                  cb_format_bytes(subject->row->type_size), subject->row->type_name ?: "record",
                  cb_word_list(&piece->fields), line_use(piece));
    ret->suggestion =
        piece->reorder
            ? cb_format("Reorder the fields, so that %s lie side by side.",
                        cb_word_list(&piece->fields))
            : cb_format("Split the record: keep %s together, and move %s to a second array.",
                        cb_word_list(&piece->fields), cb_word_list(&piece->cold_fields));
}

static void word_false_sharing(const struct subject *subject, struct cb_advice_words *ret)
{
    const struct cb_advice *piece = subject->piece;
    const char *threads = cb_format("thread%s %s", piece->threads.count == 1 ? "" : "s",
                                    cb_word_list(&piece->threads));
    const char *fields =
        piece->fields.count ? cb_format(", on %s", cb_word_list(&piece->fields)) : "";
    if (piece->unit == CB_UNIT_HITM) {
        ret->evidence = cb_format("%s look like false sharing%s: other threads store beside the "
                                  "field that is read, and not to it. Seen in %s%s.",
                                  cb_word_share(piece), where(piece), threads, fields);
    } else {
        ret->evidence = cb_format("%s are false sharing%s: another thread wrote other bytes of the "
                                  "line. Seen in %s%s.",
                                  cb_format("%s of its %s", cb_format_amount(piece->explained),
                                            amount(piece, piece->total)),
                                  where(piece), threads, fields);
        ret->saving = cb_format("Could save about %s here, and more on real cores.",
                                amount(piece, piece->saving));
    }
    ret->suggestion = cb_format("Give what each thread writes a line of its own (align it to %ju "
                                "B), or work on a local copy and store it once.",
                                (uintmax_t)piece->padding);
}

static void word_chasing(const struct subject *subject, struct cb_advice_words *ret)
{
    const struct cb_advice *piece = subject->piece;
    const char *jumps =
        piece->jumps > 0
            ? cb_format(", and %s of the steps go past the next cache line", percent(piece->jumps))
            : "";
    ret->evidence =
        cb_format("%s %s from following pointers: in %s each address waits for the "
                  "load before%s.%s%s",
                  cb_word_share(piece), piece->unit == CB_UNIT_STALLS ? "comes" : "come",
                  the_loop(piece), jumps, line_use(piece), field_use(piece));
    ret->suggestion = "Store the nodes in the order in which they are visited, or several to a "
                      "node, or in an array.";
    if (piece->chain == CB_CHAIN_HASH) {
        ret->evidence =
            cb_format("%s These look like hash chains: they start at scattered buckets, "
                      "and the loop makes about %.1f rounds for each.",
                      ret->evidence, piece->rounds);
        ret->suggestion = "Use open addressing, or keep the keys or their hashes in the buckets. "
                          "Failing that, lower the load factor, or look up several keys at a time "
                          "and prefetch their buckets and nodes.";
    } else if (piece->chain == CB_CHAIN_TREE) {
        ret->evidence =
            cb_format("%s This looks like the descent of a tree: the loop chooses among "
                      "the links of each node.",
                      ret->evidence);
        ret->suggestion =
            "Use wider nodes with several keys each, as a B-tree has, or a hash table "
            "if the order of the keys does not matter. Failing that, look up several "
            "keys at a time and prefetch their next nodes.";
    }
}

static void word_irregular(const struct subject *subject, struct cb_advice_words *ret)
{
    const struct cb_advice *piece = subject->piece;
    const char *steps = piece->jumps > 0.5 || !(piece->jumps > 0)
                            ? cb_format("%s of the steps%s go past the next cache line",
                                        percent(piece->jumps), where(piece))
                            : cb_format("the access%s jumps after about %.0f short steps",
                                        where(piece), 1 / piece->jumps);
    ret->evidence = cb_format("%s %s: %s.%s%s", cb_word_share(piece),
                              piece->short_streams ? "come in short streams" : "have no stride",
                              steps, line_use(piece), field_use(piece));
    ret->suggestion =
        "Sort or group the accesses by address, or shrink the data. Failing that, prefetch.";
    if (piece->short_streams)
        ret->suggestion = "Make the streams longer: store side by side what is visited in turn. "
                          "Failing that, prefetch the start of the next stream.";
}

const char *cb_word_missing_reads(const struct cb_advice *piece)
{
    return piece->saw_all_hits
               ? "The data is written and never read by any instruction. What system calls such as "
                 "write and send read is not seen."
               : "The data seems to be written and never read: no read of it missed, and none was "
                 "among the sampled hits. A rare read that hits shows only with `sim --detail`, "
                 "and "
                 "what system calls such as write and send read is not seen.";
}

static void word_never_read(const struct subject *subject, struct cb_advice_words *ret)
{
    const struct cb_advice *piece = subject->piece;
    ret->evidence = cb_format("%s are stores, most of all%s. %s", cb_word_share(piece),
                              where(piece), cb_word_missing_reads(piece));
    ret->suggestion = "If nothing needs the data, remove the stores. If only a system call does, "
                      "pass it on in parts that fit in the cache.";
}

static void word_streaming(const struct subject *subject, struct cb_advice_words *ret)
{
    const struct cb_advice *piece = subject->piece;
    ret->evidence = cb_format(
        "%s are plain streaming, most of all%s: it is fetched in order, %s times "
        "over.%s%s",
        cb_word_share(piece), where(piece), cb_format_count((uint64_t)(piece->passes + 0.5)),
        line_use(piece), field_use(piece));
    ret->suggestion =
        "A prefetcher hides the wait, but not the traffic. Do more in each pass (fuse "
        "or block the loops), or use smaller elements.";
}

static void word_late_reuse(const struct subject *subject, struct cb_advice_words *ret)
{
    ret->evidence = cb_format("%s are reuses that come too late.", cb_word_share(subject->piece));
}

static void word_first_use(const struct subject *subject, struct cb_advice_words *ret)
{
    const struct cb_advice *piece = subject->piece;
    ret->evidence = cb_format("%s are first uses, which miss in any cache.", cb_word_share(piece));
    ret->saving = piece->saving ? cb_format("Another order could save at most %s.",
                                            amount(piece, piece->saving))
                                : "No other order would save any.";
}

static void word_reallocation(const struct subject *subject, struct cb_advice_words *ret)
{
    const struct cb_advice *piece = subject->piece;
    ret->evidence = cb_format("%s for %s: it is allocated %s, %s in all, and gets fresh pages.",
                              amount(piece, piece->total), cb_format_plural(piece->pages, "page"),
                              cb_format_plural(subject->row->blocks, "time"),
                              cb_format_bytes(subject->row->allocated));
    ret->suggestion = "Allocate it once, and reuse it.";
    if (subject->row->kind == CB_KIND_HEAP)
        ret->suggestion = "Allocate it once, and reuse it. Or have malloc keep the pages: with "
                          "glibc, raise MALLOC_MMAP_THRESHOLD_ and MALLOC_TRIM_THRESHOLD_.";
}

struct cb_advice_words cb_word_advice(const struct cb_profile *profile, const struct cb_row *row,
                                      const struct cb_advice *piece)
{
    static void (*const word[CB_ADVICE_KINDS])(const struct subject *, struct cb_advice_words *) = {
        [CB_ADVICE_FALSE_SHARING] = word_false_sharing,
        [CB_ADVICE_CONFLICT] = word_conflict,
        [CB_ADVICE_STRIDE] = word_stride,
        [CB_ADVICE_LINE_USE] = word_line_use,
        [CB_ADVICE_CHASING] = word_chasing,
        [CB_ADVICE_IRREGULAR] = word_irregular,
        [CB_ADVICE_NEVER_READ] = word_never_read,
        [CB_ADVICE_STREAMING] = word_streaming,
        [CB_ADVICE_REALLOCATION] = word_reallocation,
        [CB_ADVICE_LATE_REUSE] = word_late_reuse,
        [CB_ADVICE_FIRST_USE] = word_first_use};
    if (piece->kind >= CB_ADVICE_PREFETCH)
        return cb_word_time_advice(profile, piece);
    const char *joint = piece->joint_saving ? cb_format(", and %s in all these arrays",
                                                        cb_format_amount(piece->joint_saving))
                                            : "";
    struct cb_advice_words words = {.saving = cb_format("Could save %s %s%s.",
                                                        piece->bound ? "at most" : "about",
                                                        amount(piece, piece->saving), joint)};
    word[piece->kind](&(struct subject){profile, row, piece}, &words);
    cb_word_remedy(piece, &words);
    words.gain = cb_word_gain(&piece->gain);
    words.evidence = cb_format("%s%s", words.evidence, quote_streams(piece));
    return words;
}
