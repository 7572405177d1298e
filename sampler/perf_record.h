/* SPDX-License-Identifier: MIT */
/** @file Turns the kernel's records into the collector's events. */
#ifndef CB_SAMPLER_PERF_RECORD_H
#define CB_SAMPLER_PERF_RECORD_H

#include <linux/perf_event.h>

#include "base/cursor.h"
#include "base/event.h"
#include "sampler/meaning.h"

/** The bits of rbp and rsp in sample_regs_user. Only x86-64's stacks are unwound. */
#ifdef __x86_64__
#define CB_STACK_REGISTERS (1ULL << 6 | 1ULL << 7)
#else
#define CB_STACK_REGISTERS 0ULL
#endif
/** PERF_FORMAT_LOST, which older headers lack. */
#define CB_FORMAT_LOST (1U << 4)
/** The most of a sample's stack that is kept, in bytes. */
#define CB_MAX_SAMPLED_STACK 1024

/** No event is larger than its record by more than this. */
#define CB_EVENT_GROWTH sizeof(struct cb_sample_event)

static inline struct cb_cursor cb_perf_body(const struct perf_event_header *record)
{
    return cb_cursor_over(record + 1, record->size - sizeof(*record));
}

/** The id of the event that a sample came from, if it was recorded with PERF_SAMPLE_IDENTIFIER. */
uint64_t cb_perf_sample_id(const struct perf_event_header *record);

#define CB_ANY_CPU UINT32_MAX

/** Where and when a record was made. What the attributes leave out is 0, or CB_ANY_CPU. */
struct cb_perf_stamp {
    uint32_t pid, tid, cpu;
    uint64_t time, id;
};

struct cb_perf_stamp cb_perf_stamp_of(const struct perf_event_attr *attributes,
                                      const struct perf_event_header *record);

/**
 * Decodes a record made under @p attributes into @p ret, with the kernel's time. A sample's weight
 * is its PERF_SAMPLE_PERIOD, or 0, and it is not yet scored. False if the record is malformed, or
 * of no interest.
 */
bool cb_perf_decode(const struct perf_event_attr *attributes, const struct cb_meaning *meaning,
                    const struct perf_event_header *record, struct cb_event *ret);

/**
 * Sets the code address if it is valid, the data address, the traits and the latency from the data
 * of PERF_SAMPLE_RAW, after its size. False, with the sample unchanged, if it is too short.
 */
bool cb_decode_ibs_registers(const void *raw, size_t size, enum cb_ibs_generation generation,
                             struct cb_sample_event *sample);

/**
 * Decodes the next record, and skips padding and damage before it. False when no more are left; a
 * record without its end is given only if @p accept_unended.
 *
 * The sample's times are the timer's ticks, or 0. Its tid is that of a context packet, or 0; its
 * pid and weight are 0.
 */
bool cb_spe_next_sample(struct cb_cursor *bytes, const struct cb_meaning *meaning,
                        bool accept_unended, struct cb_sample_event *ret);

#endif
