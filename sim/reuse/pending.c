/* SPDX-License-Identifier: MIT */
#include "sim/reuse/pending.h"

#include "collect/attribute.h"

struct cb_error *cb_take_ticket(const struct cb_reuse_run *part, const struct cb_reuse_cell *cell,
                                const struct cb_access *access, struct cb_ticket *ret)
{
    struct cb_thread *thread = part->run->thread;
    size_t waiting = thread->pending.count;
    struct cb_pending_sample *last = waiting ? &thread->pending.items[waiting - 1] : NULL;
    uint64_t address = access->address, size = cb_access_size(access->info);
    /* Valgrind runs a string instruction a byte at a time, so a run within a line shares one. */
    bool shares = last && last->counter == part->thread && last->location == cell->id &&
                  address - last->address <= last->weight &&
                  !((address ^ last->address) >> part->reuse->options.block_bits[0]);
    *ret = (struct cb_ticket){waiting - shares, !shares};
    if (shares) {
        last->weight = address + size - last->address;
        return NULL;
    }
    struct cb_pending_sample sample = {.address = address,
                                       .weight = size,
                                       .location = cell->id,
                                       .fallback = cell->object,
                                       .metric = waiting,
                                       .for_reuse = true,
                                       .counter = part->thread};
    return cb_add_pending(part->run->simulation->collector, thread, &sample);
}

struct cb_pending_reuse *cb_open_pending(struct cb_reuse_thread *thread, struct cb_ticket ticket)
{
    /* A number that is given again shows that the samples from it on have been settled. */
    size_t count = thread->pending.count;
    while (ticket.is_new && count && thread->pending.items[count - 1].ticket >= ticket.number)
        count--;
    thread->pending.count = count;
    thread->unsettled = CB_MIN(thread->unsettled, count);
    if (!cb_vector_reserve(&thread->pending, count + 1))
        return NULL;
    thread->pending.items[count] = (struct cb_pending_reuse){.ticket = ticket.number};
    return &thread->pending.items[count];
}

void cb_keep_pending(struct cb_reuse_thread *thread)
{
    struct cb_pending_reuse *opened = &thread->pending.items[thread->pending.count];
    if (thread->pending.count && opened[-1].ticket == opened->ticket &&
        memcmp(opened - 1, opened, offsetof(struct cb_pending_reuse, weight)) == 0)
        opened[-1].weight += opened->weight;
    else
        thread->pending.count++;
}

struct cb_error *cb_move_pending(struct cb_reuse_thread *thread, uint32_t ticket,
                                 struct cb_reuse_cell *cell, cb_pending_counter *count)
{
    for (; thread->unsettled < thread->pending.count; thread->unsettled++) {
        const struct cb_pending_reuse *pending = &thread->pending.items[thread->unsettled];
        if (pending->ticket > ticket)
            break;
        if (pending->ticket == ticket) {
            CB_TRY(count(thread->process->reuse, pending->cell, pending, -pending->weight));
            CB_TRY(count(thread->process->reuse, cell, pending, pending->weight));
        }
    }
    return NULL;
}
