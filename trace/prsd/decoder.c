/* SPDX-License-Identifier: MIT */
/* Loading checks a whole block and decodes its irregular addresses, so taking cannot fail. */
#include "trace/prsd/descriptor.h"
#include "trace/prsd/irregular.h"
#include "trace/prsd/prsd.h"

/* Rounds are filled in a point at a time, so as many as stay in the first cache. */
#define ACCESSES_AT_ONCE 2048

/** The section that a point is in. */
struct point {
    uint64_t address, stride;
    /** The irregular addresses that come before the next descriptor. */
    const uint64_t *irregular;
    uint32_t gap;
    uint32_t info;
};

/** The descriptor that a point is in, or comes to after its gap. */
struct nest {
    struct cb_prsd prsd;
    struct cb_prsd_walk walk;
};

/** Zeroed between blocks. */
struct block {
    struct cb_prsd_grammar grammar;
    struct cb_prsd_column *columns;
    struct point *points;
    struct nest *nests;
    /** For each point, the accesses to come in its section. */
    uint32_t *left;
    uint64_t *irregular;
    struct cb_prsd_loop loop;
    /** How far the loop's round has come. */
    uint32_t position;
};

struct decoder {
    struct cb_decoder interface;
    struct block block;
};

static void block_deinit(struct block *block)
{
    cb_prsd_grammar_deinit(&block->grammar);
    free(block->columns);
    free(block->points);
    free(block->nests);
    free(block->left);
    free(block->irregular);
    *block = (struct block){0};
}

static struct cb_error *load_points(struct block *block, struct cb_cursor in, uint32_t *count_ret)
{
    uint64_t count = cb_cursor_uleb(&in);
    if (!count || count > CB_PRSD_MAX_POINTS || count > in.left)
        return cb_error_create("the number of access points is impossible");
    block->columns = calloc(count, sizeof(*block->columns));
    block->points = calloc(count, sizeof(*block->points));
    block->nests = calloc(count, sizeof(*block->nests));
    block->left = calloc(count, sizeof(*block->left));
    CB_TRY_ALLOC(block->columns && block->points && block->nests && block->left);
    uint64_t info = 0;
    for (uint32_t i = 0; i < count; i++) {
        info += cb_cursor_sleb(&in);
        in.overrun |= info > UINT32_MAX;
        block->points[i].info = info;
    }
    if (in.overrun || in.left)
        return cb_error_create("the table of access points is malformed");
    *count_ret = count;
    return NULL;
}

/** What the descriptors leave of each point's accesses is irregular. */
static struct cb_error *load_descriptors(struct block *block, struct cb_cursor in)
{
    size_t irregular = 0;
    for (uint32_t i = 0; i < block->grammar.point_count; i++) {
        struct cb_prsd_column *column = &block->columns[i];
        column->descriptors = in;
        uint64_t accesses = block->grammar.access_counts[i], described = 0, gaps = 0;
        struct cb_prsd prsd = {0};
        for (uint32_t gap; cb_prsd_read(&in, &prsd, &gap);) {
            described += cb_prsd_accesses(&prsd);
            gaps += gap;
            if (described + gaps > accesses)
                return cb_error_create("a point's descriptors have more accesses than it makes");
        }
        column->irregular_count = accesses - described;
        irregular += column->irregular_count;
    }
    if (in.overrun || in.left)
        return cb_error_create("the descriptors are malformed");
    if (irregular > CB_PRSD_MAX_IRREGULAR)
        return cb_error_create("too many accesses are irregular");
    uint64_t *next = block->irregular = malloc(CB_MAX(irregular, 1) * sizeof(*next));
    CB_TRY_ALLOC(next);
    for (uint32_t i = 0; i < block->grammar.point_count; i++) {
        block->points[i].irregular = block->columns[i].irregular = next;
        next += block->columns[i].irregular_count;
    }
    return NULL;
}

static void next_descriptor(struct block *block, uint32_t index)
{
    struct cb_prsd_column *column = &block->columns[index];
    struct point *point = &block->points[index];
    struct nest *nest = &block->nests[index];
    if (cb_prsd_read(&column->descriptors, &nest->prsd, &point->gap))
        nest->walk.start = nest->prsd.start;
    else
        point->gap = column->irregular + column->irregular_count - point->irregular;
}

static struct cb_error *load(struct cb_decoder *decoder, const struct cb_cursor *streams,
                             uint64_t access_count)
{
    struct block *block = &((struct decoder *)decoder)->block;
    block_deinit(block);
    if (access_count > CB_PRSD_MAX_ACCESSES)
        return cb_error_create("it has more accesses than a block of prsd can");
    for (int i = CB_PRSD_STREAMS; i < CB_CODEC_STREAMS; i++) {
        if (streams[i].left)
            return cb_error_create("it has a stream that prsd does not use");
    }
    uint32_t point_count = 0;
    CB_TRY(load_points(block, streams[CB_PRSD_POINTS], &point_count));
    CB_TRY(
        cb_prsd_grammar_read(&block->grammar, streams[CB_PRSD_ORDER], point_count, access_count));
    CB_TRY(load_descriptors(block, streams[CB_PRSD_DESCRIPTORS]));
    CB_TRY(cb_prsd_code_irregular(&block->grammar, block->columns,
                                  cb_coder_reading(streams[CB_PRSD_IRREGULAR])));
    for (uint32_t i = 0; i < point_count; i++)
        next_descriptor(block, i);
    cb_prsd_grammar_rewind(&block->grammar);
    return NULL;
}

/** Finds again the RSDs that were too short to be worth a descriptor. Gives the length. */
CB_FAST_PATH uint32_t begin_undescribed(struct point *point)
{
    const uint64_t *addresses = point->irregular;
    uint32_t length = 1;
    point->address = addresses[0];
    if (point->gap >= CB_PRSD_SHORTEST_SECTION) {
        point->stride = addresses[1] - addresses[0];
        while (length + 1 < point->gap &&
               addresses[length + 1] - addresses[length] == point->stride)
            length++;
        length += length > 1;
    }
    point->irregular += length;
    point->gap -= length;
    return length;
}

CB_FAST_PATH uint32_t begin_described(struct block *block, uint32_t index)
{
    struct nest *nest = &block->nests[index];
    struct point *point = &block->points[index];
    uint32_t length = nest->prsd.lengths[0];
    point->address = nest->walk.start;
    point->stride = nest->prsd.strides[0];
    /* Each access of a pair is a section by itself. */
    if (length == 2) {
        length = 1;
        nest->walk.indexes[0] ^= 1;
        if (nest->walk.indexes[0])
            return length;
        point->address += point->stride;
    }
    if (!cb_prsd_step(&nest->prsd, &nest->walk))
        next_descriptor(block, index);
    return length;
}

/** Gives the accesses of @p points one by one, from index @p done of the batch. */
CB_FAST_PATH void take_points(struct block *block, const uint32_t *points, uint32_t count,
                              struct cb_decoded *out, size_t done)
{
    uint32_t *left = block->left;
    struct point *all = block->points;
    struct cb_access *accesses = out->accesses + done;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t index = points[i], length = left[index];
        struct point *point = &all[index];
        if (!length) {
            length = point->gap ? begin_undescribed(point) : begin_described(block, index);
            if (out->sections)
                out->sections[out->section_count++] =
                    (struct cb_section){done + i, length, length > 1 ? (int64_t)point->stride : 0};
        }
        left[index] = length - 1;
        uint64_t address = point->address;
        point->address = address + point->stride;
        accesses[i] = (struct cb_access){address, point->info};
    }
}

/** Gives whole rounds for as long as no point comes to a new section. Returns their number. */
static uint32_t take_rounds(struct block *block, struct cb_access *accesses, size_t room)
{
    struct cb_prsd_loop loop = block->loop;
    uint32_t most = CB_MAX(CB_MIN(ACCESSES_AT_ONCE, room) / loop.length, 1);
    loop.rounds = CB_MIN(loop.rounds, most);
    uint16_t uses[CB_PRSD_LONGEST_BODY];
    uint32_t rounds = cb_prsd_take_rounds(&block->grammar, loop, block->left, uses);
    if (!rounds)
        return 0;
    for (uint32_t i = 0; i < loop.length; i++) {
        struct point *point = &block->points[loop.points[i]];
        struct cb_access access = {point->address, point->info};
        uint64_t step = point->stride * uses[i];
        point->address += point->stride;
#pragma GCC unroll 4
        for (size_t at = i; at < (size_t)rounds * loop.length; at += loop.length) {
            accesses[at] = access;
            access.address += step;
        }
    }
    for (uint32_t i = 0; i < loop.length; i++) {
        struct point *point = &block->points[loop.points[i]];
        point->address += (rounds - 1) * point->stride;
    }
    return rounds;
}

static struct cb_error *take(struct cb_decoder *decoder, size_t count, struct cb_decoded *out)
{
    struct block *block = &((struct decoder *)decoder)->block;
    struct cb_prsd_loop *loop = &block->loop;
    struct cb_decoded batch = {out->accesses, out->sections, 0};
    for (size_t done = 0; done < count;) {
        if (!loop->rounds)
            *loop = cb_prsd_grammar_next(&block->grammar);
        if (loop->rounds >= CB_PRSD_FEWEST_ROUNDS && !block->position &&
            count - done >= loop->length) {
            uint32_t rounds = take_rounds(block, batch.accesses + done, count - done);
            loop->rounds -= rounds;
            done += (size_t)rounds * loop->length;
            if (rounds)
                continue;
        }
        uint32_t part = CB_MIN(loop->length - block->position, count - done);
        take_points(block, loop->points + block->position, part, &batch, done);
        done += part;
        block->position += part;
        if (block->position == loop->length) {
            block->position = 0;
            loop->rounds--;
        }
    }
    out->section_count = batch.section_count;
    return NULL;
}

static void destroy(struct cb_decoder *decoder)
{
    block_deinit(&((struct decoder *)decoder)->block);
    free(decoder);
}

static struct cb_decoder *create_decoder(void)
{
    struct decoder *decoder = calloc(1, sizeof(*decoder));
    if (!decoder)
        return NULL;
    decoder->interface = (struct cb_decoder){load, take, destroy};
    return &decoder->interface;
}

const struct cb_codec cb_prsd_codec = {
    .name = "prsd",
    .knows_sections = true,
    .create_decoder = create_decoder,
};
