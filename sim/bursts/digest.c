/* SPDX-License-Identifier: MIT */
#include "sim/bursts/digest.h"

#include <math.h>

#include "base/hash.h"

/** More would add little to what the differences between bursts leave uncertain. */
#define MOST_COUNTED_MISSES 256
#define GLIMPSED_ACCESSES 768
/** The model is warm once it has brought this many times the lines that it holds. */
#define WARM_FILLS 2
/** An access that takes longer has met a page fault or an interrupt. */
#define LONGEST_ACCESS_NS 1500
/** The drift follows about this many hits. */
#define DRIFT_HITS 1024
/** With this many, an instruction's own hits count as much as all others. */
#define TRUSTED_HITS 16
/** Detail costs several times as much. Where the code is known, one burst in so many has it. */
#define BURSTS_FOR_DETAIL 4
/** The code is known if at most one miss in so many is at an instruction that never had detail. */
#define MISSES_FOR_A_STRANGER 16
#define FINDINGS_IN_AN_EVENT 1024

struct digestion {
    struct cb_digester *digester;
    const struct cb_burst *burst;
    cb_event_words *words;
    /** Misses count from this access on, one in `miss_step` of them; the glimpse begins there. */
    size_t first_counted, miss_step, first_glimpsed;
    size_t misses_to_skip;
    bool has_detail;
    size_t count;
    union {
        struct cb_burst_event event;
        char bytes[sizeof(struct cb_burst_event) +
                   FINDINGS_IN_AN_EVENT * sizeof(struct cb_burst_finding)];
    } out;
};

static struct cb_error *send(struct digestion *d, uint64_t cycles, bool is_last)
{
    d->out.event.task.header = (struct cb_event){CB_EVENT_BURST, 0, is_last, cycles};
    CB_TRY_ALLOC(!(d->count || is_last) ||
                 cb_add_event(d->words, &d->out,
                              sizeof(d->out.event) + d->count * sizeof(struct cb_burst_finding)));
    d->count = 0;
    return NULL;
}

/** Gives one without flags if the access is not to be counted. */
static struct cb_burst_finding describe(const struct cb_burst *burst, struct cb_access access,
                                        uint8_t flags)
{
    uint32_t point = cb_access_point(access.info);
    if (!point || point >= burst->point_count || burst->points[point].hint)
        return (struct cb_burst_finding){0};
    return (struct cb_burst_finding){access.address, burst->points[point].code,
                                     .info = access.info % (1 << CB_ACCESS_POINT_SHIFT),
                                     .flags = flags};
}

static bool read_times(const struct cb_digester *digester, struct cb_access_times times,
                       struct cb_burst_finding *finding)
{
    const struct cb_latencies *latencies = digester->latencies;
    finding->excess = (float)((times.end - times.translated) - latencies->hit);
    finding->walk = (float)((times.translated - times.start) - latencies->translation);
    return times.end != times.start &&
           times.end - times.start < LONGEST_ACCESS_NS * latencies->ticks_per_ns;
}

static void follow(struct cb_drift *drift, const struct cb_burst_finding *finding)
{
    drift->hits += drift->hits < DRIFT_HITS;
    drift->excess += (finding->excess - drift->excess) / (float)drift->hits;
    drift->walk += (finding->walk - drift->walk) / (float)drift->hits;
}

/** The processor's speed changes, and instructions differ, so hits show what to take off. */
static void allow_for_drift(struct cb_digester *digester, struct cb_burst_finding *finding)
{
    struct cb_drift *all = &digester->drift,
                    *own = &digester->drifts[cb_hash_slot(finding->code, CB_DRIFT_BITS)];
    if (own->code != finding->code)
        *own = (struct cb_drift){.code = finding->code};
    float most = (float)digester->latencies->jitter * 1.5F;
    if (finding->flags & CB_FOUND_TIMED_HIT && finding->excess < most && finding->walk < most) {
        follow(all, finding);
        follow(own, finding);
    }
    float trust = (float)own->hits / (float)(own->hits + TRUSTED_HITS);
    finding->excess -= trust * own->excess + (1 - trust) * all->excess;
    finding->walk -= all->walk;
}

/** @p miss is null for a hit. */
static struct cb_error *add_access(struct digestion *d, size_t index,
                                   const struct cb_burst_miss *miss, uint64_t cycles)
{
    const struct cb_burst *burst = d->burst;
    uint8_t flags = index >= d->first_glimpsed ? CB_FOUND_GLIMPSED : 0;
    if (miss && index >= d->first_counted && !d->misses_to_skip--) {
        d->misses_to_skip = d->miss_step - 1;
        flags |= CB_FOUND_MISS | (d->has_detail ? CB_FOUND_IN_DETAIL : 0) |
                 (miss->is_conflict ? CB_FOUND_CONFLICT : 0) |
                 (miss->is_in_stream ? CB_FOUND_IN_STREAM : 0);
    }
    struct cb_burst_finding finding = describe(burst, burst->accesses[index], flags);
    if (!finding.flags)
        return NULL;
    finding.used = miss ? miss->used : 0;
    if (index >= burst->first_timed && read_times(d->digester, burst->times[index], &finding)) {
        finding.flags |= miss ? CB_FOUND_TIMED_MISS : CB_FOUND_TIMED_HIT;
        allow_for_drift(d->digester, &finding);
    }
    if (d->count == FINDINGS_IN_AN_EVENT)
        CB_TRY(send(d, cycles, false));
    d->out.event.findings[d->count++] = finding;
    return NULL;
}

static struct cb_error *add_looks(struct digestion *d, uint64_t cycles)
{
    for (const struct cb_look_ahead *look = d->burst->looks;
         look < d->burst->looks + d->burst->look_count; look++) {
        struct cb_burst_finding finding = describe(d->burst, look->from, CB_FOUND_AHEAD);
        finding.lead = (int32_t)(look->address - finding.address);
        if (finding.flags && read_times(d->digester, look->times, &finding))
            d->out.event.findings[d->count++] = finding;
    }
    return send(d, cycles, true);
}

/** The first mark at which the model is warm; at the latest, a third of the way. */
static const struct cb_burst_mark *find_warm_mark(const struct digestion *d)
{
    const struct cb_first_level *level = &d->digester->level;
    size_t fills = WARM_FILLS * level->shape.size / CB_BURST_LINE,
           start = d->burst->access_count / 3;
    if (level->misses.count > fills)
        start = CB_MIN(start, level->misses.items[fills].access);
    const struct cb_burst_mark *mark = d->burst->marks;
    while (mark + 2 < d->burst->marks + d->burst->mark_count && mark->accesses < start)
        mark++;
    return mark;
}

/** False if the burst's counted part did no work. */
static bool weigh(struct digestion *d)
{
    const struct cb_burst *burst = d->burst;
    const struct cb_burst_mark *warm = find_warm_mark(d);
    uint32_t work = burst->marks[burst->mark_count - 1].work - warm->work;
    d->first_counted = CB_MIN(warm->accesses, burst->access_count);
    size_t counted = burst->access_count - d->first_counted, misses = 0;
    if (!work || !counted)
        return false;
    cb_vector_for_each (miss, &d->digester->level.misses)
        misses += miss->access >= d->first_counted;
    /* A step that is odd and differs from burst to burst keeps clear of the program's rhythm. */
    uint64_t *random_state = &d->digester->random_state;
    size_t step = misses / MOST_COUNTED_MISSES;
    d->miss_step = (step + cb_random_below(random_state, step + 1)) | 1;
    d->misses_to_skip = cb_random_below(random_state, d->miss_step);
    size_t glimpsed = CB_MIN(counted, GLIMPSED_ACCESSES);
    size_t timed = burst->access_count - CB_MIN(burst->first_timed, burst->access_count);
    d->first_glimpsed = burst->access_count - glimpsed;
    double weight = burst->work / work, accesses = weight * (double)counted;
    d->out.event = (struct cb_burst_event){{.pid = burst->pid, burst->tid},
                                           burst->nanoseconds,
                                           burst->cpu_ns,
                                           weight * (double)d->miss_step,
                                           accesses / (double)glimpsed,
                                           accesses / fmax((double)CB_MIN(timed, glimpsed), 1)};
    return true;
}

static bool *sighting_of(struct cb_digester *digester, const struct cb_burst *burst,
                         const struct cb_burst_miss *miss)
{
    uint64_t point = cb_access_point(burst->accesses[miss->access].info);
    return &digester
                ->has_had_detail[cb_hash_slot(cb_hash_add(burst->pid, point), CB_SIGHTING_BITS)];
}

/** A miss without detail takes after earlier ones of its instruction, so there have to be some. */
static bool wants_detail(struct cb_digester *digester, const struct cb_burst *burst)
{
    size_t strangers = 0;
    cb_vector_for_each (miss, &digester->level.misses)
        strangers += !*sighting_of(digester, burst, miss);
    if (strangers * MISSES_FOR_A_STRANGER <= digester->level.misses.count &&
        cb_random_below(&digester->random_state, BURSTS_FOR_DETAIL))
        return false;
    cb_vector_for_each (miss, &digester->level.misses)
        *sighting_of(digester, burst, miss) = true;
    return true;
}

void cb_digester_deinit(struct cb_digester *digester)
{
    cb_first_level_deinit(&digester->level);
    cb_miss_detailer_deinit(&digester->detailer);
}

struct cb_error *cb_digest_burst(struct cb_digester *digester, const struct cb_burst *burst,
                                 cb_event_words *words)
{
    CB_TRY(cb_first_level_run(&digester->level, burst));
    struct digestion d;
    d.has_detail = wants_detail(digester, burst);
    if (d.has_detail)
        CB_TRY(cb_add_miss_detail(&digester->detailer, &digester->level, burst));
    d.digester = digester;
    d.burst = burst;
    d.words = words;
    d.count = 0;
    if (!weigh(&d))
        return NULL;
    const struct cb_burst_miss *miss = digester->level.misses.items,
                               *misses_end = miss + digester->level.misses.count;
    size_t index = d.first_counted;
    uint64_t cycles = 0;
    for (size_t i = 1; i < burst->mark_count; i++) {
        struct cb_burst_mark mark = burst->marks[i];
        cycles = mark.cycles;
        for (size_t end = CB_MIN(mark.accesses, burst->access_count);; index++) {
            while (miss < misses_end && miss->access < index)
                miss++;
            size_t next_miss = miss < misses_end ? miss->access : SIZE_MAX;
            index = CB_MAX(index, CB_MIN(CB_MIN(next_miss, d.first_glimpsed), end));
            if (index >= end)
                break;
            CB_TRY(add_access(&d, index, index == next_miss ? miss : NULL, cycles));
        }
        CB_TRY(send(&d, cycles, false));
    }
    return add_looks(&d, cycles);
}
