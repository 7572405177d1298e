/* SPDX-License-Identifier: MIT */
#include "tracer/valgrind/server.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/vector.h"
#include "tracer/valgrind/tool/protocol.h"

/** Slots that are too few to wake us wait this long at most. */
#define IDLE_MS 20
#define LOG_TAIL 8192

struct connection {
    int socket, memory_fd;
    pid_t peer;
    /** Null until the greeting has come. */
    struct cb_tracer_memory *memory;
    struct cb_tracer_greeting greeting;
    /** It has been this process's turn to start. */
    bool started;
    uint64_t tail;
    bool hung_up;
};

struct cb_valgrind_server {
    struct cb_follower *follower;
    char name[48];
    int listener;
    bool marks_blocks;
    /** A tracer's descriptor was dropped on its way here. */
    bool lacks_descriptors;
    /** In the order in which they connected. */
    CB_VECTOR(struct connection) connections;
    CB_VECTOR(struct pollfd) polled;
    struct cb_valgrind_news *news;
    /** A copy of a slot's events, which the program cannot change while they are read. */
    uint64_t events[CB_SLOT_EVENT_BYTES / sizeof(uint64_t)];
};

struct cb_error *cb_valgrind_server_create(bool marks_blocks, struct cb_valgrind_news *news,
                                           struct cb_valgrind_server **ret)
{
    CB_AUTO_FREE struct cb_valgrind_server *server = calloc(1, sizeof(*server));
    CB_TRY_ALLOC(server);
    server->news = news;
    server->marks_blocks = marks_blocks;
    uint64_t unique = 0;
    (void)!getrandom(&unique, sizeof(unique), GRND_NONBLOCK);
    int length =
        snprintf(server->name, sizeof(server->name), "cacheblame-%d-%" PRIx64, getpid(), unique);
    /* An abstract address, which leaves no file behind. */
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path + 1, server->name, length);
    server->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (server->listener < 0 ||
        bind(server->listener, &address, offsetof(struct sockaddr_un, sun_path) + 1 + length) !=
            0 ||
        listen(server->listener, SOMAXCONN) != 0) {
        int errnum = errno;
        cb_close_pointee(&server->listener);
        return cb_error_from_errno(errnum, "cannot open a socket for the tracer");
    }
    *ret = CB_TAKE(server);
    return NULL;
}

static void close_connection(struct connection *connection)
{
    if (connection->memory)
        munmap(connection->memory, sizeof(*connection->memory));
    cb_close_pointee(&connection->memory_fd);
    close(connection->socket);
}

void cb_valgrind_server_destroy(struct cb_valgrind_server *server)
{
    if (!server)
        return;
    close(server->listener);
    cb_vector_for_each (connection, &server->connections)
        close_connection(connection);
    cb_vector_deinit(&server->connections);
    cb_vector_deinit(&server->polled);
    free(server);
}

const char *cb_valgrind_server_name(const struct cb_valgrind_server *server)
{
    return server->name;
}

static struct cb_error *cannot_follow(int errnum)
{
    return cb_error_from_errno(errnum, "cannot follow another process");
}

static struct cb_error *accept_all(struct cb_valgrind_server *server)
{
    for (;;) {
        CB_TRY_ALLOC(cb_vector_reserve(&server->connections, server->connections.count + 1));
        int fd = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (fd < 0)
            return errno == EAGAIN || errno == ECONNABORTED ? NULL : cannot_follow(errno);
        /* Anyone can reach an abstract socket. */
        struct ucred peer;
        socklen_t size = sizeof(peer);
        if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.uid != geteuid() ||
            !cb_vector_push(&server->connections,
                            (struct connection){.socket = fd, .memory_fd = -1, .peer = peer.pid}))
            close(fd);
    }
}

/** Returns MAP_FAILED if the tracer offers no memory of the right size. */
static void *map_memory(const struct connection *connection)
{
    const size_t size = sizeof(*connection->memory);
    int segment = connection->greeting.segment;
    struct stat file;
    struct shmid_ds shared;
    if (segment < 0 && fstat(connection->memory_fd, &file) == 0 && (size_t)file.st_size >= size)
        return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, connection->memory_fd, 0);
    if (segment < 0 || shmctl(segment, IPC_STAT, &shared) != 0 || shared.shm_segsz != size)
        return MAP_FAILED;
    void *memory = shmat(segment, NULL, 0);
    send(connection->socket, "", 1, MSG_NOSIGNAL);
    return memory;
}

static void receive_greeting(struct cb_valgrind_server *server, struct connection *connection)
{
    struct iovec content = {&connection->greeting, sizeof(connection->greeting)};
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof(int))];
    } rights = {0};
    struct msghdr message = {.msg_iov = &content,
                             .msg_iovlen = 1,
                             .msg_control = &rights,
                             .msg_controllen = sizeof(rights)};
    ssize_t length = recvmsg(connection->socket, &message, MSG_CMSG_CLOEXEC);
    if (length < 0 && errno == EAGAIN)
        return;
    if (length > 0 && rights.header.cmsg_type == SCM_RIGHTS)
        memcpy(&connection->memory_fd, CMSG_DATA(&rights.header), sizeof(int));
    server->lacks_descriptors |= length > 0 && message.msg_flags & MSG_CTRUNC;
    bool greeted =
        length == sizeof(connection->greeting) && connection->greeting.magic == CB_TRACER_MAGIC;
    connection->greeting.pid = connection->greeting.pid ?: (uint32_t)connection->peer;
    void *memory = greeted ? map_memory(connection) : MAP_FAILED;
    connection->hung_up = memory == MAP_FAILED;
    connection->memory = connection->hung_up ? NULL : memory;
    server->news->connections += !connection->hung_up;
}

static void tell_id(const struct connection *connection)
{
    struct f_owner_ex owner = {0};
    fcntl(connection->memory_fd, F_GETOWN_EX, &owner);
    connection->memory->id = owner.pid;
    cb_store_release(&connection->memory->wants_id, 0);
    send(connection->socket, "", 1, MSG_NOSIGNAL);
}

static void read_socket(struct cb_valgrind_server *server, struct connection *connection)
{
    if (!connection->memory)
        receive_greeting(server, connection);
    char wakeups[256];
    ssize_t length = 1;
    while (connection->memory && length > 0)
        length = read(connection->socket, wakeups, sizeof(wakeups));
    connection->hung_up |= length == 0 || (length < 0 && errno != EAGAIN);
    if (connection->memory && cb_load_acquire(&connection->memory->wants_id))
        tell_id(connection);
}

/** A process starts after its earlier image has ended, and after its parent has got to the fork. */
static bool may_start(const struct cb_valgrind_server *server, const struct connection *connection)
{
    struct cb_tracer_greeting greeting = connection->greeting;
    bool awaits_fork =
        greeting.parent_pid && !cb_follower_has_forked(server->follower, greeting.pid);
    for (const struct connection *earlier = server->connections.items; earlier < connection;
         earlier++) {
        if (earlier->greeting.pid == greeting.pid ||
            (awaits_fork && earlier->greeting.pid == greeting.parent_pid))
            return false;
    }
    return connection->memory;
}

static struct cb_error *take_slots(struct cb_valgrind_server *server, struct connection *connection)
{
    struct cb_tracer_memory *memory = connection->memory;
    for (int taken = 0;
         taken < CB_TRACER_SLOTS && connection->tail != cb_load_acquire(&memory->ring.head);
         taken++) {
        const struct cb_tracer_slot *slot = &memory->slots[connection->tail % CB_TRACER_SLOTS];
        size_t accesses = cb_load_relaxed(&slot->access_count),
               event_bytes = cb_load_relaxed(&slot->event_bytes);
        struct cb_batch batch = {.accesses = slot->accesses,
                                 .access_count = CB_MIN(accesses, CB_MAX_BATCH_ACCESSES),
                                 .events = server->events,
                                 .event_bytes = CB_MIN(event_bytes, sizeof(server->events)),
                                 .instructions = slot->instructions,
                                 .has_marks = server->marks_blocks};
        memcpy(server->events, slot->events, batch.event_bytes);
        CB_TRY(cb_follower_apply(server->follower, connection->greeting.pid, &batch));
        cb_store_release(&memory->ring.tail, ++connection->tail);
        /* Let the tracer sleep until there is room for a good stretch. */
        if (cb_load_relaxed(&memory->ring.head) - connection->tail <= CB_TRACER_SLOTS / 2 &&
            cb_bell_ring(&memory->ring.room))
            send(connection->socket, "", 1, MSG_NOSIGNAL);
    }
    return NULL;
}

static void keep_line(const char *log, const char *const *markers, char *kept, size_t capacity)
{
    for (; *markers && !*kept; markers++) {
        const char *line = strstr(log, *markers);
        if (line)
            snprintf(kept, capacity, "%.*s", (int)strcspn(line, "\n"), line);
    }
}

/** Keeps what follows @p marker on its line, after @p lead. */
static void keep_rest(const char *log, const char *marker, const char *lead,
                      char kept[CB_VALGRIND_NEWS_SIZE])
{
    const char *found = strstr(log, marker);
    if (!found || *kept)
        return;
    found += strlen(marker);
    snprintf(kept, CB_VALGRIND_NEWS_SIZE, "%s%.*s", lead, (int)strcspn(found, "\n"), found);
}

static void read_log(struct cb_valgrind_server *server, const struct connection *connection)
{
    struct stat status = {0};
    fstat(connection->memory_fd, &status);
    char log[LOG_TAIL + 1] = "";
    off_t start = CB_MAX((off_t)sizeof(*connection->memory), status.st_size - LOG_TAIL);
    if (pread(connection->memory_fd, log, LOG_TAIL, start) <= 0)
        return;
    struct cb_valgrind_news *news = server->news;
    keep_rest(log, "unhandled amd64-linux syscall: ", "the system call ", news->unknown_call);
    keep_rest(log, CB_TRACER_REFUSAL_MARK, "", news->refusal);
    keep_rest(log, CB_TRACER_NATIVE_MARK, "", news->native);
    if (!cb_load_acquire(&connection->memory->leaving))
        keep_line(log,
                  (const char *[]){"out of memory", "Use --max-threads",
                                   "the 'impossible' happened", "Assertion",
                                   "valgrind: ", "Valgrind: ", NULL},
                  news->crash, sizeof(news->crash));
}

static bool has_slots(const struct connection *connection)
{
    return connection->memory &&
           __atomic_load_n(&connection->memory->ring.head, __ATOMIC_SEQ_CST) != connection->tail;
}

static struct cb_error *end_connection(struct cb_valgrind_server *server,
                                       struct connection *connection)
{
    const struct connection ended = *connection;
    if (connection->memory)
        read_log(server, connection);
    close_connection(connection);
    memmove(connection, connection + 1,
            (server->connections.items + --server->connections.count - connection) *
                sizeof(*connection));
    return ended.started ? cb_follower_end_process(server->follower, ended.greeting.pid) : NULL;
}

/** Gives each connection a turn. With @p last, each is ended after it. */
static struct cb_error *serve(struct cb_valgrind_server *server, bool last)
{
    for (size_t i = 0; i < server->connections.count;) {
        struct connection *connection = &server->connections.items[i];
        if (!connection->started && may_start(server, connection)) {
            CB_TRY(cb_follower_start_process(server->follower, connection->greeting.pid));
            connection->started = true;
        }
        if (connection->started && connection->memory)
            CB_TRY(take_slots(server, connection));
        server->news->cut_short |= last && !connection->hung_up;
        if (last || (connection->hung_up && !has_slots(connection) &&
                     (connection->started || !connection->memory)))
            CB_TRY(end_connection(server, connection));
        else
            i++;
    }
    return NULL;
}

static struct cb_error *look_around(struct cb_valgrind_server *server, int timeout_ms)
{
    server->polled.count = 0;
    cb_vector_for_each (connection, &server->connections) {
        if (connection->started && !has_slots(connection))
            cb_bell_prepare_sleep(&connection->memory->filled);
        if (connection->started ? has_slots(connection) : may_start(server, connection))
            timeout_ms = 0;
        CB_TRY_ALLOC(cb_vector_push(
            &server->polled,
            (struct pollfd){connection->hung_up ? -1 : connection->socket, POLLIN, 0}));
    }
    size_t known = server->connections.count;
    CB_TRY_ALLOC(cb_vector_push(&server->polled, (struct pollfd){server->listener, POLLIN, 0}));
    poll(server->polled.items, server->polled.count, timeout_ms);
    if (server->polled.items[known].revents)
        CB_TRY(accept_all(server));
    for (size_t i = 0; i < server->connections.count; i++) {
        if (i >= known || server->polled.items[i].revents)
            read_socket(server, &server->connections.items[i]);
    }
    return server->lacks_descriptors ? cannot_follow(EMFILE) : NULL;
}

struct cb_error *cb_valgrind_server_step(struct cb_valgrind_server *server,
                                         struct cb_follower *follower)
{
    server->follower = follower;
    CB_TRY(look_around(server, IDLE_MS));
    return serve(server, false);
}

struct cb_error *cb_valgrind_server_finish(struct cb_valgrind_server *server,
                                           struct cb_follower *follower)
{
    server->follower = follower;
    CB_TRY(look_around(server, 0));
    return serve(server, true);
}
