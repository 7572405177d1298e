/* SPDX-License-Identifier: MIT */
#include "collect/preload/unwind.h"

#include <errno.h>
#include <sys/syscall.h>

#include "base/hash.h"
#include "collect/preload/channel.h"
#include "collect/preload/frame_rule.h"

#define RULE_TABLE_BITS 14
#define RULE_PROBES 4
#define PROBE_PAGE 4096

uint32_t cb_unload_count;

/** Shared by all threads without a lock: `check` is the key XOR the rule, so a torn pair fails. */
static struct {
    uint64_t check, rule;
} rule_table[(1 << RULE_TABLE_BITS) + RULE_PROBES];

/** Stack pages that are known to be readable. */
static CB_THREAD_LOCAL struct cb_span readable;

static union cb_frame_rule find_rule(uintptr_t return_address)
{
    uint64_t key = return_address ^ (uint64_t)cb_load_relaxed(&cb_unload_count) << 48;
    size_t home = cb_hash_slot(key, RULE_TABLE_BITS), victim = home + key % RULE_PROBES;
    for (size_t i = home; i < home + RULE_PROBES; i++) {
        uint64_t check = cb_load_relaxed(&rule_table[i].check);
        union cb_frame_rule rule = {.packed = cb_load_relaxed(&rule_table[i].rule)};
        if ((check ^ rule.packed) == key)
            return rule;
        if (!check) {
            victim = i;
            break;
        }
    }
    union cb_frame_rule rule = {0};
    cb_tracer_pause(true);
    int saved_errno = errno;
    if (cb_learn_frame_rule(return_address, &rule)) {
        cb_store_relaxed(&rule_table[victim].rule, rule.packed);
        cb_store_relaxed(&rule_table[victim].check, key ^ rule.packed);
    }
    errno = saved_errno;
    cb_tracer_pause(false);
    return rule;
}

static bool probe_page(uintptr_t page)
{
    /* The kernel reads the mask before it rejects the operation, so this changes nothing. */
    int saved_errno = errno;
    bool found =
        syscall(SYS_rt_sigprocmask, -1, page, NULL, sizeof(uint64_t)) < 0 && errno == EINVAL;
    errno = saved_errno;
    if (!found)
        return false;
    if (page == readable.end)
        readable.end += PROBE_PAGE;
    return true;
}

/** Hand-written code may have wrong unwind information, which must not crash the program. */
static bool load_word(uintptr_t address, uintptr_t *ret)
{
    if (address % sizeof(*ret))
        return false;
    /* Grow the known span over a large frame, so that it is probed only once. */
    while (address >= readable.end && address - readable.end < (1 << 20) &&
           probe_page(readable.end))
        continue;
    if (!cb_span_has(readable, address) && !probe_page(cb_align_down(address, PROBE_PAGE)))
        return false;
    *ret = *(const uintptr_t *)address;
    return true;
}

static void note_stack_page(uintptr_t stack_pointer)
{
    uintptr_t page = cb_align_down(stack_pointer, PROBE_PAGE);
    if (cb_span_has(readable, page))
        return;
    struct cb_span known = readable;
    readable = (struct cb_span){page, page + PROBE_PAGE};
    if (known.start - page > 16 * PROBE_PAGE)
        return;
    while (readable.end < known.start && probe_page(readable.end))
        continue;
    if (readable.end == known.start)
        readable.end = known.end;
}

/** Moves @p frame to its caller, and says where the return address was. */
static bool step(struct cb_caller *frame, uintptr_t *slot_ret)
{
    union cb_frame_rule rule = find_rule(frame->return_address & CB_CODE_ADDRESS_MASK);
    if (rule.base == CB_FRAME_OUTERMOST)
        return false;
    uintptr_t top = rule.base == CB_FRAME_FROM_SP ? frame->stack_pointer : frame->frame_pointer;
    top += rule.top_offset;
    if (rule.base == CB_FRAME_REALIGNED && !load_word(top, &top))
        return false;
    *slot_ret = top + rule.return_offset;
    if (top <= frame->stack_pointer || *slot_ret < frame->stack_pointer ||
        !load_word(*slot_ret, &frame->return_address))
        return false;
    frame->stack_pointer = top;
    if (rule.base == CB_FRAME_REALIGNED)
        return load_word(frame->frame_pointer, &frame->frame_pointer);
    return !rule.frame_pointer_offset ||
           load_word(top + rule.frame_pointer_offset, &frame->frame_pointer);
}

void cb_unwind(const struct cb_caller *caller, struct cb_unwound *ret)
{
    note_stack_page(caller->stack_pointer);
    struct cb_caller frame = *caller;
    uint32_t count = 0;
    uintptr_t slot;
    while (count < CB_ARRAY_SIZE(ret->offsets) && step(&frame, &slot) && frame.return_address &&
           slot - caller->stack_pointer <= UINT32_MAX) {
        ret->offsets[count] = slot - caller->stack_pointer;
        ret->return_addresses[count++] = frame.return_address;
    }
    ret->count = count;
}
