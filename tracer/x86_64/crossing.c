/* SPDX-License-Identifier: MIT */
/* Moves stopped threads between the program's own code and the code cache. */
#include <pthread.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/request.h"
#include "tracer/x86_64/code/block.h"
#include "tracer/x86_64/code/recover.h"
#include "tracer/x86_64/runtime/writing.h"
#include "tracer/x86_64/state.h"
#include "tracer/x86_64/stopped.h"

#define CANNOT_SHARE "could not be given the tracer's memory"
/** Where address space is limited, we take at most one part in this many. */
#define PARTS_OF_A_LIMIT 4

struct cb_error *cb_translate_for(struct cb_tracee *tracee, uint64_t pc, bool is_indirect,
                                  uint32_t *entry_ret)
{
    struct cb_program_image *image = tracee->image;
    CB_TRY(cb_translate_code(&image->translator, tracee->tid, pc, is_indirect, entry_ret));
    if (image->translator.obstacle)
        cb_release_image(image, image->translator.obstacle);
    return cb_send_points(image);
}

/** Releases the image if there is no such memory to be had. */
static bool make_memory(struct cb_program_image *image, struct cb_shared_memory *memory,
                        enum cb_sharing_kind kind, size_t size)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    prlimit(image->pid, RLIMIT_AS, NULL, &limit);
    if ((image->shared_bytes += size) > limit.rlim_cur / PARTS_OF_A_LIMIT) {
        cb_release_image(image, "has too low a limit on its address space (ulimit -v)");
        return false;
    }
    cb_error_destroy(cb_shared_memory_init(memory, kind, size));
    if (!memory->local)
        cb_release_image(image, CANNOT_SHARE);
    return memory->local;
}

/** Leaves the thread without one if the image had to be released. */
static struct cb_error *take_slot(struct cb_tracee *tracee)
{
    struct cb_program_image *image = tracee->image;
    size_t index = 0;
    while (index < image->slots.count && image->slots.items[index]->is_taken)
        index++;
    if (index + 1 == CB_MAX_TRACED_THREADS) {
        cb_release_image(image, "has more threads at once than the tracer has room for");
        return NULL;
    }
    if (index == image->slots.count) {
        CB_AUTO_FREE struct cb_area_slot *made = calloc(1, sizeof(*made));
        CB_TRY_ALLOC(made && cb_vector_reserve(&image->slots, index + 1));
        if (!make_memory(image, &made->memory, CB_SHARE_TO_WRITE, sizeof(struct cb_thread_area)))
            return NULL;
        made->feed.area = made->memory.local;
        made->feed.area->number = index + 1;
        made->feed.chunk = made->feed.area->chunks;
        image->slots.items[image->slots.count++] = CB_TAKE(made);
    }
    struct cb_area_slot *slot = image->slots.items[index];
    CB_TRY_ALLOC(cb_vector_push(&image->interleaver.feeds, &slot->feed));
    slot->is_taken = true;
    slot->feed.area->is_parked = 1;
    slot->feed.tid = tracee->tid;
    tracee->slot = slot;
    return NULL;
}

static enum cb_attach_outcome attach_all(struct cb_tracee *tracee,
                                         const struct user_regs_struct *registers)
{
    struct cb_program_image *image = tracee->image;
    struct cb_lent_thread thread = {tracee->tid, registers, image->call_room};
    return cb_attach_shared_memory(&image->tracer->lifeline, thread, &image->lifeline)
        ?: cb_attach_shared_memory(&image->tracer->hub, thread, &image->hub)
        ?: cb_attach_shared_memory(&image->code_memory, thread, &image->code)
        ?: cb_attach_shared_memory(&tracee->slot->memory, thread, &tracee->slot->attachment);
}

static void prepare_area(struct cb_tracee *tracee, const struct user_regs_struct *registers)
{
    const struct cb_program_image *image = tracee->image;
    struct cb_thread_area *area = cb_area_of(tracee);
    if (!area->copy.self) {
        area->copy.self = tracee->slot->attachment.address;
        area->copy.code = image->code.address;
        area->hub = image->hub.address;
        area->clock =
            area->hub + ((char *)image->interleaver.clock - (char *)cb_hub_of(image->tracer));
        area->copy.lifeline = image->lifeline.address + offsetof(pthread_mutex_t, __data.__lock);
        area->copy.stack_top =
            area->copy.self + offsetof(struct cb_copy_area, flags) + sizeof(area->copy.flags);
        area->copy.fuel = UINT16_MAX;
        area->fuel_given = 1;
        area->takes_excerpts = image->tracer->marking == CB_MARKS_EXCERPTS;
    }
    /* It goes on with the plan of a thread that had the area before, but needs its own marks. */
    area->is_in_excerpt = false;
    /* A thread that had the area before may have been killed in the middle of a block. */
    area->copy.cursor =
        cb_first_cursor(area) + cb_head_chunk(area)->fill.accesses * sizeof(struct cb_access);
    area->quiet_cursor = area->deferred_signals = 0;
    area->ignored_signals = image->ignored_signals;
    area->copy.fs_base = registers->fs_base;
    area->service = CB_SERVICE_NONE;
    area->must_leave = image->is_released;
    area->call = -1;
    cb_refuel(area);
    cb_unpark(area, image->interleaver.clock);
}

/** /proc does not show the call of a thread that is running, so our stop may have cut it short. */
static bool has_written_part(const struct user_regs_struct *registers)
{
    return (registers->orig_rax == SYS_write || registers->orig_rax == SYS_sendto) &&
           (int64_t)registers->rax > 0 && registers->rax < registers->rdx;
}

struct cb_error *cb_enter_cache(struct cb_tracee *tracee, struct user_regs_struct *registers,
                                bool *has_moved_on_ret)
{
    struct cb_program_image *image = tracee->image;
    if (registers->cs != CB_LONG_MODE_SEGMENT)
        cb_release_image(image, "runs 32-bit code");
    else if (!tracee->slot && !cb_shares_ipc_namespace(tracee->tid))
        cb_release_image(image, "is in another IPC namespace");
    /* Even one that is being let go has its write finished first. */
    bool is_wanted = !image->is_released ||
                     (image->tracer->lets_go && image->is_followed && has_written_part(registers));
    if (!is_wanted || registers->gs_base || registers->gs || registers->eflags & CB_NATIVE_FLAGS)
        return NULL;
    if (!image->code_memory.local) {
        uint32_t size = cb_code_cache_size(tracee->tid);
        if (!make_memory(image, &image->code_memory, CB_SHARE_TO_RUN, size))
            return NULL;
        cb_code_cache_init(&image->translator.cache, image->code_memory.local, size,
                           &cb_trace_runtime);
        cb_look_up_ignored_signals(tracee);
    }
    if (!tracee->slot)
        CB_TRY(take_slot(tracee));
    enum cb_attach_outcome outcome =
        tracee->slot ? attach_all(tracee, registers) : CB_ATTACH_REFUSED;
    *has_moved_on_ret = outcome == CB_ATTACH_INTERRUPTED;
    if (outcome == CB_ATTACH_REFUSED)
        cb_release_image(image, CANNOT_SHARE);
    if (outcome != CB_ATTACHED)
        return NULL;
    image->translator.base = image->code.address;
    uint32_t entry;
    CB_TRY(cb_translate_for(tracee, registers->rip, false, &entry));
    if (!entry)
        return NULL;
    prepare_area(tracee, registers);
    struct cb_code_cache *cache = &image->translator.cache;
    if (has_written_part(registers) && cb_code_cache_has_room(cache)) {
        entry = cb_emit_rest_of_write(cache, registers->rip, entry, registers->orig_rax,
                                      registers->rax);
        CB_TRY_ALLOC(!cache->out.lacks_memory);
        cb_area_of(tracee)->is_parked = 1;
    }
    registers->rip = image->code.address + entry;
    registers->gs_base = tracee->slot->attachment.address;
    tracee->mode = CB_TRACEE_TRANSLATED;
    return NULL;
}

bool cb_leave_cache(struct cb_tracee *tracee, struct user_regs_struct *registers)
{
    const struct cb_program_image *image = tracee->image;
    struct cb_thread_area *area = cb_area_of(tracee);
    bool has_returned = cb_recover_state(&image->translator.cache, image->code.address, area,
                                         cb_load_acquire(image->interleaver.clock), registers);
    tracee->deferred_signals = area->deferred_signals & ~area->blocked_signals;
    cb_stop_deferring_signals(tracee);
    area->deferred_signals = 0;
    area->is_parked = 1;
    area->service = CB_SERVICE_NONE;
    registers->gs_base = 0;
    tracee->mode = CB_TRACEE_WATCHED;
    return has_returned;
}
