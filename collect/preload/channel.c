/* SPDX-License-Identifier: MIT */
#include "collect/preload/channel.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/shm.h>

#include "collect/preload/call_path.h"

#define LIVENESS_CHECK_MS 50

struct cb_process_state *cb_process;
struct cb_session_memory *cb_session;
bool cb_count_cycles, cb_traced;

/** Recycled with the channel, so that threads that come and go leak nothing. */
static struct cb_path_cache *path_caches[CB_MAX(CB_CHANNELS, CB_MAX_TRACED_THREADS)];

/** A forked child inherits these, and so knows its parent. */
static uint32_t latest_pid, parent_pid;

static void forget_process(void)
{
    *cb_process = (struct cb_process_state){0};
}

static bool make_process_state(void)
{
    size_t page_size = getpagesize();
    if ((cb_process = cb_map_private(page_size)) &&
        madvise(cb_process, page_size, MADV_WIPEONFORK) != 0)
        pthread_atfork(NULL, NULL, forget_process);
    return cb_process;
}

bool cb_tracer_join(void)
{
    if (!cacheblame_request_(CB_REQUEST_THREAD, 0, 0, 0) || !make_process_state())
        return false;
    /* The tracer orders the events, so any stamp will do, and no free needs to wait for one. */
    cb_real.malloc_usable_size = NULL;
    return cb_traced = cb_count_cycles = true;
}

bool cb_session_join(const char *id)
{
    char *end;
    long number = strtol(id, &end, 10);
    if (end == id || *end)
        return false;
    /* Not through the hook: the session is no data of the program. */
    struct cb_session_memory *session = (void *)syscall(SYS_shmat, (int)number, NULL, 0);
    if (session == (void *)-1)
        return false;
    if (session->magic != CB_SESSION_MAGIC || !make_process_state()) {
        syscall(SYS_shmdt, session);
        return false;
    }
    madvise(session, cb_channel_offset(CB_CHANNELS), MADV_DONTDUMP);
    /* Under Yama, only a process's ancestors may trace it unless it names another. */
    if (session->tracer && session->pid_namespace == cb_pid_namespace())
        prctl(PR_SET_PTRACER, (unsigned long)session->tracer);
    cb_session = session;
    cb_count_cycles = session->count_cycles;
    return cb_session_is_open();
}

bool cb_session_is_open(void)
{
    if (!cb_load_acquire(&cb_session->closed) && cb_try_take(&cb_session->collector)) {
        cb_store_release(&cb_session->closed, true);
        pthread_mutex_unlock(&cb_session->collector);
    }
    return !cb_load_acquire(&cb_session->closed);
}

static uint64_t current_epoch(void)
{
    /* A child inherits this counter, so its epoch differs from the one in its copied TLS. */
    static uint64_t epochs_given;
    uint64_t epoch = cb_load_acquire(&cb_process->epoch);
    if (epoch)
        return epoch;
    uint32_t pid = getpid(), earlier = __atomic_exchange_n(&latest_pid, pid, __ATOMIC_RELAXED);
    if (earlier != pid)
        cb_store_relaxed(&parent_pid, earlier);
    cb_store_relaxed(&cb_process->pid, pid);
    cb_store_relaxed(&cb_process->foreign,
                     !cb_traced && cb_pid_namespace() != cb_session->pid_namespace);
    uint64_t fresh = __atomic_add_fetch(&epochs_given, 1, __ATOMIC_RELAXED);
    return __atomic_compare_exchange_n(&cb_process->epoch, &epoch, fresh, false, __ATOMIC_ACQ_REL,
                                       __ATOMIC_ACQUIRE)
               ? fresh
               : epoch;
}

/** Briefly renames the thread, as CB_ALIAS describes. Returns the number in the name. */
static uint32_t flash_alias(unsigned channel)
{
    char name[16] = "", alias[16] = CB_ALIAS;
    for (unsigned number = channel + 1, digit = sizeof(alias) - 1; digit-- >= sizeof(CB_ALIAS);
         number /= 10)
        alias[digit] = (char)('0' + number % 10);
    prctl(PR_GET_NAME, name);
    prctl(PR_SET_NAME, alias);
    prctl(PR_SET_NAME, name);
    return channel + 1;
}

static void start_producing(unsigned index, struct cb_path_cache *paths)
{
    uint32_t used = cb_load_relaxed(&cb_session->channels_used);
    while (used <= index &&
           !__atomic_compare_exchange_n(&cb_session->channels_used, &used, index + 1, true,
                                        __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
        continue;
    struct cb_channel *channel = &cb_session->channels[index];
    cb_self.channel = channel;
    cb_self.paths = paths;
    cb_self.words = (uint64_t *)((char *)cb_session + cb_channel_offset(index));
    cb_self.word_mask = cb_channel_size(index) / sizeof(uint64_t) - 1;
    cb_self.head = cb_self.limit = cb_load_acquire(&channel->ring.head);
    uint64_t ids = cb_load_relaxed(&cb_process->pid) | (uint64_t)syscall(SYS_gettid) << 32;
    uint32_t alias = cb_load_relaxed(&cb_process->foreign) ? flash_alias(index) : 0;
    cb_channel_send(CB_EVENT_THREAD, alias, cb_stamp_in_order(),
                    (uint64_t[]){ids, cb_load_relaxed(&parent_pid)}, 2);
}

static bool take_own_channel(void)
{
    for (unsigned i = 0; i < CB_SHARED_CHANNEL; i++) {
        if (!cb_try_take(&cb_session->channels[i].owner))
            continue;
        /*
         * The last owner never unlocked: the kernel did. Its last event is the release that orders
         * its use of the path cache before ours in C's own terms, which TSan can check.
         */
        (void)cb_load_acquire(&cb_session->channels[i].ring.head);
        if (!cb_path_cache_reset(&path_caches[i])) {
            pthread_mutex_unlock(&cb_session->channels[i].owner);
            return false;
        }
        start_producing(i, path_caches[i]);
        return true;
    }
    return false;
}

static bool borrow_shared_channel(void)
{
    pthread_mutex_t *owner = &cb_session->channels[CB_SHARED_CHANNEL].owner;
    int status = pthread_mutex_lock(owner);
    if (status != 0 && (status != EOWNERDEAD || pthread_mutex_consistent(owner) != 0))
        return false;
    start_producing(CB_SHARED_CHANNEL, NULL);
    return true;
}

/** The tracer knows which thread runs, so there is only the path cache to set up. */
static bool open_to_tracer(void)
{
    unsigned long number = cacheblame_request_(CB_REQUEST_THREAD, 0, 0, 0);
    if (!number)
        return false;
    struct cb_path_cache **cache = &path_caches[number];
    cb_tracer_pause(true);
    bool opened = cb_path_cache_reset(cache);
    if (opened) {
        cb_self.paths = *cache;
        cb_self.epoch = current_epoch();
    }
    cb_tracer_pause(false);
    return opened;
}

static bool open_to_collector(void)
{
    if (cb_load_acquire(&cb_session->closed))
        return false;
    uint64_t epoch = current_epoch();
    /* The complement marks a thread that found no channel of its own in this process. */
    if (cb_self.epoch != ~epoch)
        cb_self.epoch = take_own_channel() ? epoch : ~epoch;
    return cb_self.epoch != ~epoch || borrow_shared_channel();
}

bool cb_channel_open_slowly(void)
{
    int saved_errno = errno;
    bool opened = cb_traced ? open_to_tracer() : open_to_collector();
    errno = saved_errno;
    return opened;
}

void cb_channel_release_shared(void)
{
    pthread_mutex_unlock(&cb_session->channels[CB_SHARED_CHANNEL].owner);
}

bool cb_channel_make_room(size_t size)
{
    struct cb_ring *ring = &cb_self.channel->ring;
    uint64_t capacity = (cb_self.word_mask + 1) * sizeof(uint64_t), head = cb_self.head;
    int saved_errno = errno;
    bool open = !cb_load_acquire(&cb_session->closed);
    while (open) {
        uint32_t heard = cb_bell_listen(&ring->room);
        uint64_t tail = cb_load_acquire(&ring->tail);
        if (head - tail >= capacity / 8)
            cb_bell_wake(&cb_session->drain);
        if (head + size - tail <= capacity) {
            /* Come back early, to wake the collector long before the ring is full. */
            cb_self.limit = CB_MIN(tail + capacity, head + capacity / 4);
            break;
        }
        /* Wait, since a lost free would corrupt every later answer. */
        cb_bell_sleep(&ring->room, heard, LIVENESS_CHECK_MS);
        open = cb_session_is_open();
    }
    if (!open)
        cb_self.epoch = UINT64_MAX;
    errno = saved_errno;
    return open;
}
