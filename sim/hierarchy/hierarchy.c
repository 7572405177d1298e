/* SPDX-License-Identifier: MIT */
#include "sim/hierarchy/core.h"
#include "sim/hierarchy/directory.h"

#define PIECE_BITS 6
#define MAX_UNSENT_WRITES 16384
#define UNSENT_HASH_BITS 12

/**
 * What the running thread has written. The other threads stand still, so their caches need to hear
 * of it only when one of them runs.
 */
struct unsent_writes {
    size_t count;
    /** By a hash of a piece's number: where in `pieces` it may be. A piece may be there twice. */
    uint16_t guesses[1 << UNSENT_HASH_BITS];
    /** 64 bytes of memory, and a mask of those written. */
    struct written_piece {
        uint64_t number, bytes;
    } pieces[MAX_UNSENT_WRITES];
};

struct cb_hierarchy {
    struct cb_hierarchy_setup *setup;
    const struct cb_engine *engine;
    struct cb_unit shared;
    CB_VECTOR(struct cb_core *) cores, unseated;
    struct cb_core *running;
    /** Null until there is a second core. */
    struct cb_directory *directory;
    struct unsent_writes *unsent;
};

void cb_hierarchy_setup_deinit(struct cb_hierarchy_setup *setup)
{
    cb_scout_deinit(&setup->scout);
    cb_map_deinit(&setup->evictions);
    cb_vector_deinit(&setup->findings);
    free(CB_TAKE(setup->scratch.lines));
    free(CB_TAKE(setup->scratch.list));
    free(CB_TAKE(setup->scratch.passages));
}

static void destroy_core(struct cb_hierarchy *hierarchy, struct cb_core *core)
{
    /* Nearest first, since a line tells the next level about itself as it leaves. */
    for (unsigned i = 0; i < hierarchy->setup->geometry.unit_count; i++) {
        struct cb_unit *unit = core->units[i];
        if (!unit || unit == &hierarchy->shared)
            continue;
        hierarchy->engine->deinit_unit(core, i, unit);
        cb_map_free_values(&unit->lost.lines);
        free(unit);
    }
    free(core);
}

static bool seat_core(struct cb_hierarchy *hierarchy, struct cb_core *core)
{
    if (hierarchy->cores.count && !hierarchy->directory) {
        hierarchy->unsent = hierarchy->unsent ?: calloc(1, sizeof(*hierarchy->unsent));
        if (!hierarchy->unsent ||
            !(hierarchy->directory = calloc(1, sizeof(*hierarchy->directory))))
            return false;
    }
    /* A prefetcher brings in lines without a miss. */
    if (hierarchy->directory && !hierarchy->setup->geometry.prefetcher)
        core->seat = cb_directory_seat(hierarchy->directory, core);
    return core->seat || cb_vector_push(&hierarchy->unseated, core);
}

static void unseat_core(struct cb_hierarchy *hierarchy, struct cb_core *core)
{
    if (core->seat)
        *core->seat = NULL;
    cb_vector_for_each (other, &hierarchy->unseated) {
        if (*other == core)
            *other = hierarchy->unseated.items[--hierarchy->unseated.count];
    }
}

static struct cb_core *create_core(struct cb_hierarchy *hierarchy, uint32_t thread)
{
    struct cb_core *core = calloc(1, sizeof(*core));
    if (!core)
        return NULL;
    core->setup = hierarchy->setup;
    core->thread = thread;
    const struct cb_geometry *geometry = &hierarchy->setup->geometry;
    bool complete = true;
    for (unsigned i = 0; i < geometry->unit_count && complete; i++) {
        if (!cb_unit_is_private(geometry, i)) {
            core->units[i] = &hierarchy->shared;
        } else if ((complete = (core->units[i] = calloc(1, sizeof(struct cb_unit))))) {
            core->units[i]->shape = &geometry->units[i];
            complete = hierarchy->engine->init_unit(hierarchy->setup, i, core->units[i]);
        }
    }
    if (complete && seat_core(hierarchy, core) && cb_vector_push(&hierarchy->cores, core))
        return core;
    unseat_core(hierarchy, core);
    destroy_core(hierarchy, core);
    return NULL;
}

static const struct cb_engine *choose_engine(const struct cb_hierarchy_setup *setup)
{
    _Static_assert(CB_MAX_LRU_WAYS == CB_MAX_STAMPED_WAYS,
                   "the batch engine has both kinds of set");
    const struct cb_geometry *geometry = &setup->geometry;
    bool plain = setup->kernel && cb_stamped_sets_can_run() && !geometry->prefetcher;
    /* The detail engine leaves the TLB to the general one. */
    unsigned units = setup->detail ? geometry->level_count : geometry->unit_count;
    for (const struct cb_shape *shape = geometry->units; shape < geometry->units + units; shape++)
        plain &= shape->policy == CB_LRU && !shape->write_through &&
                 shape->ways <= CB_MAX_LRU_WAYS && (!setup->detail || shape->line_bits == 6);
    return !plain ? &cb_general_engine : setup->detail ? &cb_detail_engine : &cb_batch_engine;
}

struct cb_hierarchy *cb_hierarchy_create(struct cb_hierarchy_setup *setup)
{
    struct cb_hierarchy *hierarchy = calloc(1, sizeof(*hierarchy));
    if (!hierarchy)
        return NULL;
    unsigned last = setup->geometry.level_count - 1;
    hierarchy->setup = setup;
    hierarchy->engine = choose_engine(setup);
    hierarchy->shared.shape = &setup->geometry.units[last];
    if (hierarchy->engine->init_unit(setup, last, &hierarchy->shared))
        return hierarchy;
    cb_hierarchy_destroy(hierarchy);
    return NULL;
}

void cb_hierarchy_destroy(struct cb_hierarchy *hierarchy)
{
    if (!hierarchy)
        return;
    cb_vector_for_each (core, &hierarchy->cores)
        destroy_core(hierarchy, *core);
    hierarchy->engine->deinit_unit(NULL, hierarchy->setup->geometry.level_count - 1,
                                   &hierarchy->shared);
    cb_vector_deinit(&hierarchy->cores);
    cb_vector_deinit(&hierarchy->unseated);
    free(hierarchy->directory);
    free(hierarchy->unsent);
    free(hierarchy);
}

/** As cb_line_mask, for the bytes of a piece that lie in the line. */
static uint64_t written_in(struct written_piece piece, uint64_t line, unsigned line_bits)
{
    if (cb_likely(line_bits == PIECE_BITS))
        return piece.bytes;
    uint64_t mask = 0;
    for (uint64_t bytes = piece.bytes; bytes; bytes &= bytes - 1) {
        uint64_t address = (piece.number << PIECE_BITS) + __builtin_ctzll(bytes);
        mask |= address >> line_bits == line ? cb_line_mask(line, line_bits, address, address) : 0;
    }
    return mask;
}

/** Applies the writes to a piece to another thread's caches. */
static struct cb_error *send_to(struct cb_hierarchy *hierarchy, struct cb_core *core,
                                struct written_piece piece)
{
    if (!core || core == hierarchy->running)
        return NULL;
    uint64_t start = piece.number << PIECE_BITS, first = start + __builtin_ctzll(piece.bytes),
             last = start + 63 - __builtin_clzll(piece.bytes);
    for (unsigned i = 0; i + 1 < hierarchy->setup->geometry.level_count; i++) {
        struct cb_unit *unit = core->units[i];
        unsigned bits = unit->shape->line_bits;
        for (uint64_t line = first >> bits; line <= last >> bits; line++) {
            /* A piece may have several lines, not all of them written. */
            if (bits < PIECE_BITS && !written_in(piece, line, bits))
                continue;
            bool removed = hierarchy->engine->invalidate(core, i, line);
            CB_TRY_ALLOC((!removed && !unit->lost.lines.count) ||
                         cb_lost_lines_note(&unit->lost, unit->shape, line,
                                            written_in(piece, line, bits), removed));
        }
    }
    return NULL;
}

static struct cb_error *send_piece(struct cb_hierarchy *hierarchy, struct written_piece piece)
{
    cb_vector_for_each (core, &hierarchy->unseated)
        CB_TRY(send_to(hierarchy, *core, piece));
    const struct cb_directory *directory = hierarchy->directory;
    size_t entry = cb_directory_entry(piece.number << PIECE_BITS);
    for (size_t group = 0; group < directory->groups; group++) {
        for (uint64_t bits = directory->entries[group][entry]; bits; bits &= bits - 1)
            CB_TRY(send_to(hierarchy, directory->seats[64 * group + __builtin_ctzll(bits)], piece));
    }
    return NULL;
}

static struct cb_error *send_writes(struct cb_hierarchy *hierarchy)
{
    struct unsent_writes *unsent = hierarchy->unsent;
    while (unsent && unsent->count)
        CB_TRY(send_piece(hierarchy, unsent->pieces[--unsent->count]));
    return NULL;
}

CB_FAST_PATH struct cb_error *note_write(struct cb_hierarchy *hierarchy,
                                         const struct cb_access *access)
{
    struct unsent_writes *unsent = hierarchy->unsent;
    uint64_t last = cb_access_last(access);
    for (uint64_t number = access->address >> PIECE_BITS; number <= last >> PIECE_BITS; number++) {
        uint16_t *guess = &unsent->guesses[cb_hash_slot(number, UNSENT_HASH_BITS)];
        if (*guess >= unsent->count || unsent->pieces[*guess].number != number) {
            if (unsent->count == MAX_UNSENT_WRITES)
                CB_TRY(send_writes(hierarchy));
            *guess = unsent->count++;
            unsent->pieces[*guess] = (struct written_piece){number, 0};
        }
        unsent->pieces[*guess].bytes |= cb_line_mask(number, PIECE_BITS, access->address, last);
    }
    return NULL;
}

static struct cb_error *note_writes(struct cb_hierarchy *hierarchy,
                                    const struct cb_access *accesses, size_t count)
{
    if (hierarchy->cores.count == 1 || hierarchy->setup->geometry.level_count == 1)
        return NULL;
    for (size_t first = 0; first < count; first += 64) {
        /* A branch on each access's kind would be mispredicted. */
        uint64_t writes = 0;
        for (size_t i = CB_MIN(count - first, 64); i--;)
            writes = 2 * writes + !!(accesses[first + i].info & CB_ACCESS_WRITES);
        for (; writes; writes &= writes - 1)
            CB_TRY(note_write(hierarchy, &accesses[first + __builtin_ctzll(writes)]));
    }
    return NULL;
}

static struct cb_core **find_core(struct cb_hierarchy *hierarchy, uint32_t thread)
{
    cb_vector_for_each (core, &hierarchy->cores) {
        if ((*core)->thread == thread)
            return core;
    }
    return NULL;
}

static struct cb_error *switch_core(struct cb_hierarchy *hierarchy, uint32_t thread)
{
    if (hierarchy->running && hierarchy->running->thread == thread)
        return NULL;
    CB_TRY(send_writes(hierarchy));
    struct cb_core **known = find_core(hierarchy, thread);
    CB_TRY_ALLOC(hierarchy->running = known ? *known : create_core(hierarchy, thread));
    return NULL;
}

struct cb_error *cb_hierarchy_scout(struct cb_hierarchy *hierarchy, uint32_t thread,
                                    const struct cb_access *accesses, size_t count,
                                    size_t *piece_ret)
{
    CB_TRY(switch_core(hierarchy, thread));
    struct cb_unit *first = hierarchy->running->units[0];
    bool is_sent =
        hierarchy->engine->scout &&
        hierarchy->setup->geometry.units->line_bits >= CB_LEAST_SCOUTED_LINE_BITS &&
        cb_scout_send(&hierarchy->setup->scout, hierarchy->engine->scout, first, accesses, count);
    *piece_ret = is_sent ? CB_SCOUTED_PIECE : count;
    return NULL;
}

struct cb_error *cb_hierarchy_run(struct cb_hierarchy *hierarchy, uint32_t thread,
                                  const struct cb_access *accesses, size_t count,
                                  struct cb_cell *const *cells)
{
    CB_TRY(switch_core(hierarchy, thread));
    struct cb_core *core = hierarchy->running;
    hierarchy->setup->findings.count = 0;
    CB_TRY(hierarchy->engine->run(core, accesses, count, cells));
    for (size_t i = 0; core->seat && i < hierarchy->setup->findings.count; i++)
        cb_directory_note(hierarchy->directory, core->seat - hierarchy->directory->seats,
                          &accesses[hierarchy->setup->findings.items[i].access]);
    return note_writes(hierarchy, accesses, count);
}

struct cb_error *cb_hierarchy_bypass(struct cb_hierarchy *hierarchy, uint32_t thread,
                                     const struct cb_access *stores, size_t count)
{
    CB_TRY(switch_core(hierarchy, thread));
    const struct cb_geometry *geometry = &hierarchy->setup->geometry;
    for (unsigned level = 0; level < geometry->level_count; level++) {
        unsigned bits = geometry->units[level].line_bits;
        uint64_t latest = CB_NO_LINE;
        for (const struct cb_access *store = stores; store < stores + count; store++) {
            for (uint64_t line = store->address >> bits; line <= cb_access_last(store) >> bits;
                 line++) {
                if (line != latest)
                    hierarchy->engine->invalidate(hierarchy->running, level, latest = line);
            }
        }
    }
    return note_writes(hierarchy, stores, count);
}

struct cb_error *cb_hierarchy_end_thread(struct cb_hierarchy *hierarchy, uint32_t thread)
{
    struct cb_core **core = find_core(hierarchy, thread);
    if (!core)
        return NULL;
    CB_TRY(send_writes(hierarchy));
    hierarchy->running = NULL;
    unseat_core(hierarchy, *core);
    destroy_core(hierarchy, *core);
    *core = hierarchy->cores.items[--hierarchy->cores.count];
    return NULL;
}

void cb_hierarchy_disown_lines(struct cb_hierarchy *hierarchy)
{
    void (*disown)(struct cb_unit *) = hierarchy->engine->disown;
    if (!disown)
        return;
    disown(&hierarchy->shared);
    cb_vector_for_each (core, &hierarchy->cores) {
        for (unsigned i = 0; i < hierarchy->setup->geometry.unit_count; i++) {
            if ((*core)->units[i] != &hierarchy->shared)
                disown((*core)->units[i]);
        }
    }
}

void cb_hierarchies_deinit(struct cb_hierarchies *hierarchies)
{
    cb_map_for_each (entry, &hierarchies->all)
        cb_hierarchy_destroy(entry->value);
    cb_map_deinit(&hierarchies->all);
    cb_hierarchy_setup_deinit(&hierarchies->setup);
}

struct cb_hierarchy *cb_hierarchy_of(struct cb_hierarchies *hierarchies, uint32_t pid,
                                     unsigned copy)
{
    struct cb_hierarchy *hierarchy = cb_map_get(&hierarchies->all, pid, copy);
    if (!hierarchy && (hierarchy = cb_hierarchy_create(&hierarchies->setup)) &&
        !cb_map_put(&hierarchies->all, pid, copy, hierarchy))
        cb_hierarchy_destroy(CB_TAKE(hierarchy));
    return hierarchy;
}

struct cb_error *cb_hierarchies_bypass(struct cb_hierarchies *hierarchies, uint32_t pid,
                                       uint32_t tid, const struct cb_access *stores, size_t count)
{
    struct cb_hierarchy *hierarchy;
    for (unsigned copy = 0; (hierarchy = cb_map_get(&hierarchies->all, pid, copy)); copy++)
        CB_TRY(cb_hierarchy_bypass(hierarchy, tid, stores, count));
    return NULL;
}

struct cb_error *cb_hierarchies_end_thread(struct cb_hierarchies *hierarchies, uint32_t pid,
                                           uint32_t tid)
{
    struct cb_hierarchy *hierarchy;
    for (unsigned copy = 0; (hierarchy = cb_map_get(&hierarchies->all, pid, copy)); copy++)
        CB_TRY(cb_hierarchy_end_thread(hierarchy, tid));
    return NULL;
}

void cb_hierarchies_end_process(struct cb_hierarchies *hierarchies, uint32_t pid)
{
    struct cb_hierarchy *hierarchy;
    for (unsigned copy = 0; (hierarchy = cb_map_remove(&hierarchies->all, pid, copy)); copy++)
        cb_hierarchy_destroy(hierarchy);
}
