/* SPDX-License-Identifier: MIT */
#include "sampler/perf_ring.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/ring.h"

int cb_perf_ring_map(struct cb_perf_ring *ring, int fd, size_t size, size_t aux_size)
{
    size_t page = getpagesize();
    /* Writable, or the kernel would overwrite records that have not been read. */
    char *memory = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        return -errno;
    *ring = (struct cb_perf_ring){.control = (void *)memory, .data = memory + page, .size = size};
    if (!aux_size)
        return 0;
    ring->control->aux_offset = page + size;
    ring->control->aux_size = aux_size;
    memory = mmap(NULL, aux_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)(page + size));
    if (memory == MAP_FAILED)
        return -errno;
    ring->aux = memory;
    ring->aux_size = aux_size;
    return 0;
}

void cb_perf_ring_unmap(struct cb_perf_ring *ring)
{
    if (ring->aux)
        munmap((void *)CB_TAKE(ring->aux), ring->aux_size);
    if (ring->control)
        munmap(CB_TAKE(ring->control), getpagesize() + ring->size);
}

size_t cb_perf_ring_begin(struct cb_perf_ring *ring)
{
    ring->head = cb_load_acquire(&ring->control->data_head);
    return ring->head - ring->tail;
}

const struct perf_event_header *cb_perf_ring_next(struct cb_perf_ring *ring, void *buffer)
{
    if (ring->tail == ring->head)
        return NULL;
    uint64_t offset = ring->tail & (ring->size - 1);
    const struct perf_event_header *record = (const void *)(ring->data + offset);
    if (record->size < sizeof(*record) || record->size > ring->head - ring->tail) {
        ring->tail = ring->head;
        return NULL;
    }
    if (offset + record->size > ring->size) {
        cb_ring_copy(buffer, ring->data, ring->size, ring->tail, record->size);
        record = buffer;
    }
    ring->tail += record->size;
    return record;
}

void cb_perf_ring_end(struct cb_perf_ring *ring)
{
    cb_store_release(&ring->control->data_tail, ring->tail);
}

size_t cb_perf_ring_aux_waiting(const struct cb_perf_ring *ring, uint64_t end)
{
    if (!ring->aux)
        return 0;
    end = CB_MIN(end, (uint64_t)cb_load_acquire(&ring->control->aux_head));
    return end > ring->aux_tail ? CB_MIN(end - ring->aux_tail, ring->aux_size) : 0;
}

void cb_perf_ring_take_aux(struct cb_perf_ring *ring, void *copy, size_t size)
{
    cb_ring_copy(copy, ring->aux, ring->aux_size, ring->aux_tail, size);
    ring->aux_tail += size;
    cb_store_release(&ring->control->aux_tail, ring->aux_tail);
}
