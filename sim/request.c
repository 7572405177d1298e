/* SPDX-License-Identifier: MIT */
#include "sim/request.h"

#include <strings.h>

#include "base/text.h"
#include "sim/behind_filter.h"

#define DEFAULT_PAGE 4096
#define LEAST_BLOCK 8
#define LARGEST_BLOCK (1u << 30)

static struct cb_error *parse_distance(char *text, int64_t *ret)
{
    text += strspn(text, " ");
    bool back = *text == '-';
    text += back || *text == '+';
    uint64_t bytes = 0;
    if (strcmp(text, "0") != 0)
        CB_TRY(cb_parse_size("size", text, &bytes));
    if (bytes > CB_MAX_MOVE_BYTES)
        return cb_error_create("the size '%s' is far too large", text);
    *ret = back ? -(int64_t)bytes : (int64_t)bytes;
    return NULL;
}

static struct cb_error *parse_padding(char *text, struct cb_move *move)
{
    char *plus = strchr(text, '+');
    if (!plus)
        return cb_error_create("give the size of a row and of its padding, as in grid=4096+64");
    *plus = '\0';
    CB_TRY(cb_parse_size("size of a row", text, &move->row));
    CB_TRY(parse_distance(plus + 1, &move->bytes));
    if (move->bytes < 0 || (uint64_t)move->bytes / CB_MAX_PADDING_FACTOR > move->row)
        return cb_error_create("a padding must be from 0 to %d times its row",
                               CB_MAX_PADDING_FACTOR);
    return NULL;
}

struct cb_error *cb_add_moves(struct cb_move_list *moves, const char *text, bool pads)
{
    const char *option = pads ? "--pad" : "--move";
    for (char *rest = (char *)cb_format("%s", text); rest;) {
        char *name = rest + strspn(rest, " "), *equals = strchr(name, '=');
        if (!equals || equals == name)
            return cb_error_create("%s needs a name and a size, as in %s, not '%s'", option,
                                   pads ? "grid=4096+64" : "grid=64", text);
        if (moves->count == CB_MAX_MOVES)
            return cb_error_create("there can be at most %d moves and paddings", CB_MAX_MOVES);
        rest = equals + 1;
        char *size = strsep(&rest, ",");
        do
            *equals-- = '\0';
        while (*equals == ' ');
        struct cb_move *move = &moves->items[moves->count++];
        move->object = name;
        struct cb_error *error =
            pads ? parse_padding(size, move) : parse_distance(size, &move->bytes);
        if (error)
            return cb_error_wrap(error, "%s %s", option, text);
    }
    return NULL;
}

/** Each size is a power of two, and so one bit of @p sizes. */
static struct cb_error *add_sizes(const char *text, uint64_t *sizes)
{
    for (char *rest = (char *)cb_format("%s", text); rest;) {
        char *word = strsep(&rest, ",");
        uint64_t size;
        CB_TRY(cb_parse_size("block size", word, &size));
        if (size < LEAST_BLOCK || size > LARGEST_BLOCK || size & (size - 1))
            return cb_error_create("--reuse-block needs a power of two from %d to 1G, not '%s'",
                                   LEAST_BLOCK, word);
        *sizes |= size;
    }
    return NULL;
}

static struct cb_error *refuse_sizes(uint64_t sizes)
{
    const char *list = "";
    for (; sizes; sizes &= sizes - 1)
        list = cb_format("%s%s%ju", list, *list ? ", " : "", (uintmax_t)(sizes & -sizes));
    return cb_error_create("--reuse measures at most %d block sizes in a run, and the caches' "
                           "lines, the page and --reuse-block make more: %s",
                           CB_MAX_BLOCK_SIZES, list);
}

static struct cb_error *settle_reuse(const struct cb_sim_request *request,
                                     struct cb_batch_traits traits, struct cb_sim_options *options)
{
    if (request->moves.count)
        return cb_error_create("--reuse measures the addresses that the program uses, so it does "
                               "not go with --move or --pad");
    const struct cb_geometry *geometry = &options->geometry;
    uint64_t sizes = 0;
    if (request->reuse_sizes)
        CB_TRY(add_sizes(request->reuse_sizes, &sizes));
    for (unsigned unit = 0; unit < geometry->unit_count; unit++)
        sizes |= 1ULL << geometry->units[unit].line_bits;
    if (geometry->unit_count == geometry->level_count)
        sizes |= DEFAULT_PAGE;
    if (__builtin_popcountll(sizes) > CB_MAX_BLOCK_SIZES)
        return refuse_sizes(sizes);
    if (traits.filter)
        return cb_error_create("--reuse needs every access, and this trace has only those that "
                               "missed its filter; record without `--codec atc` for that");
    struct cb_reuse_options *reuse = &options->reuse;
    for (; sizes; sizes &= sizes - 1)
        reuse->block_bits[reuse->size_count++] = __builtin_ctzll(sizes);
    reuse->sampled = request->samples_reuse;
    reuse->follows_scopes = traits.have_block_marks && !reuse->sampled;
    return NULL;
}

struct cb_error *cb_settle_sim_options(const struct cb_sim_request *request, const char *swept,
                                       struct cb_batch_traits traits, struct cb_sim_options *ret)
{
    *ret = (struct cb_sim_options){
        .detail = request->detail, .streams = request->streams, .moves = request->moves};
    const char *spec = swept ?: request->spec;
    CB_TRY(cb_choose_machine(request->machine, spec, &ret->machine));
    if (!spec && request->machine)
        spec = ret->machine.cache;
    struct cb_error *error =
        cb_parse_geometry(spec ?: "host", CB_HOST_CACHE_FOLDER, &ret->geometry);
    if (error)
        return cb_error_wrap(error, "%s",
                             swept  ? "--sweep"
                             : spec ? "--cache"
                                    : "give --cache, since this host's caches cannot be simulated");
    if (spec == ret->machine.cache)
        ret->geometry.origin = ret->machine.name;
    ret->geometry.prefetcher |= request->prefetch;
    ret->geometry.seed = request->seed;
    if (traits.filter)
        CB_TRY(cb_settle_behind_filter(traits.filter, ret));
    return request->reuse ? settle_reuse(request, traits, ret) : NULL;
}

struct cb_error *cb_find_level_metric(const struct cb_geometry *geometry, const char *level,
                                      size_t *ret)
{
    const char *names = "";
    for (unsigned unit = 0; unit < geometry->unit_count; unit++) {
        *ret = cb_miss_metric(geometry, unit);
        if (strcasecmp(level, geometry->units[unit].name) == 0)
            return NULL;
        names = cb_format("%s%s%s", names, unit ? ", " : "", geometry->units[unit].name);
    }
    return cb_error_create("there is no level '%s'; there are %s", level, names);
}
