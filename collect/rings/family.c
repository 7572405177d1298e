/* SPDX-License-Identifier: MIT */
#include "collect/rings/family.h"

#include <dirent.h>

#include "base/map.h"
#include "collect/process/mappings.h"

#define SHORTEST_REST_NS 4000000
#define LONGEST_REST_NS 100000000
/** We rest this many times as long as a look takes. */
#define REST_RATIO 50
/** Some sandboxes do not say which process was the last to start. */
#define LONGEST_UNLISTED_NS 500000000

struct member {
    pid_t pid;
    /** As in cb_process_stat, at the last look. */
    uint64_t image, mapped_bytes;
    bool awaits_exec;
    /** The collector has to hear of that before it hears of any mapping. */
    bool is_just_forked;
    /** The collector has yet to hear of its exec. */
    bool has_new_image;
    /** The hashes of the mappings that have been told of. */
    struct cb_map mappings;
};

struct cb_family {
    struct cb_family_options options;
    /** By pid: the members, and all processes at the last listing. */
    struct cb_map members, listed;
    long last_pid;
    uint64_t listed_ns, due_ns;
    struct cb_clock_reading last_look;
    bool has_members, hurries;

    /* During a look. */
    cb_event_words *news;
    uint64_t stamp;
};

static void destroy_member(struct member *member)
{
    cb_map_deinit(&member->mappings);
    free(member);
}

static struct cb_error *add_member(struct cb_family *family, struct member member, bool is_new)
{
    struct member *copy = malloc(sizeof(*copy));
    CB_TRY_ALLOC(copy);
    *copy = member;
    if (!cb_map_put(&family->members, member.pid, 0, copy)) {
        free(copy);
        return &cb_out_of_memory;
    }
    return member.awaits_exec ? NULL
                              : family->options.add(family->options.context, member.pid, is_new);
}

/** Appends those that the last listing did not have. */
static struct cb_error *list_processes(struct cb_family *family, cb_thread_list *newcomers)
{
    struct cb_map listed = {0};
    bool fits = true;
    DIR *folder = opendir("/proc");
    for (struct dirent *entry; fits && folder && (entry = readdir(folder));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        fits = !pid || (cb_map_put(&listed, pid, 0, family) &&
                        (cb_map_get(&family->listed, pid, 0) || cb_vector_push(newcomers, pid)));
    }
    if (folder)
        closedir(folder);
    cb_map_deinit(&family->listed);
    family->listed = listed;
    CB_TRY_ALLOC(fits);
    return NULL;
}

struct cb_error *cb_family_create(const struct cb_family_options *options, struct cb_family **ret)
{
    struct cb_family *family = *ret = calloc(1, sizeof(*family));
    CB_TRY_ALLOC(family);
    family->options = *options;
    family->has_members = true;
    CB_AUTO_FREE cb_thread_list strangers = {0};
    CB_TRY(list_processes(family, &strangers));
    struct cb_process_stat stat;
    cb_read_process_stat(options->root, &stat);
    return add_member(
        family, (struct member){options->root, stat.image, .awaits_exec = options->awaits_exec},
        false);
}

void cb_family_destroy(struct cb_family *family)
{
    if (!family)
        return;
    cb_map_for_each (entry, &family->members)
        destroy_member(entry->value);
    cb_map_deinit(&family->members);
    cb_map_deinit(&family->listed);
    free(family);
}

static struct cb_error *tell(struct cb_family *family, const void *event, size_t size)
{
    CB_TRY_ALLOC(!family->news || cb_add_event(family->news, event, size));
    return NULL;
}

static bool has_setting(const struct cb_family *family, pid_t pid)
{
    static char settings[1 << 17];
    const char *wanted = family->options.setting;
    ssize_t size =
        wanted ? cb_read_small_file(settings, sizeof(settings), "/proc/%d/environ", pid) : 0;
    return size > 0 && memmem(settings, size + 1, wanted, strlen(wanted) + 1);
}

static struct cb_error *meet_newcomer(struct cb_family *family, pid_t pid)
{
    struct cb_process_stat stat;
    if (cb_map_get(&family->members, pid, 0) || !cb_read_process_stat(pid, &stat) ||
        stat.is_kernel_thread ||
        !(cb_map_get(&family->members, stat.parent, 0) || has_setting(family, pid)))
        return NULL;
    const struct member *parent = NULL;
    cb_map_for_each (entry, &family->members) {
        const struct member *member = entry->value;
        if (stat.image && member->image == stat.image && (!parent || member->pid == stat.parent))
            parent = member;
    }
    /* Its parent may have had an exec since the last look. */
    struct cb_process_stat parents;
    if (!parent && stat.image && cb_read_process_stat(stat.parent, &parents) &&
        parents.image == stat.image)
        parent = cb_map_get(&family->members, stat.parent, 0);
    CB_TRY(add_member(
        family,
        (struct member){pid, stat.image, .is_just_forked = parent, .has_new_image = !parent},
        true));
    /* The child's first heap event may have told the collector sooner, and more exactly. */
    return parent ? tell(family,
                         &(struct cb_task_event){{CB_EVENT_FORK, .value = 1, family->stamp},
                                                 pid,
                                                 pid,
                                                 parent->pid,
                                                 parent->pid},
                         sizeof(struct cb_task_event))
                  : NULL;
}

static struct cb_error *meet_newcomers(struct cb_family *family, uint64_t now)
{
    char load[128];
    cb_read_small_file(load, sizeof(load), "/proc/loadavg");
    long last_pid = strtol(strrchr(load, ' ') ?: load, NULL, 10);
    if (last_pid == family->last_pid && now < family->listed_ns + LONGEST_UNLISTED_NS)
        return NULL;
    family->last_pid = last_pid;
    family->listed_ns = now;
    CB_AUTO_FREE cb_thread_list newcomers = {0};
    CB_TRY(list_processes(family, &newcomers));
    cb_vector_for_each (pid, &newcomers)
        CB_TRY(meet_newcomer(family, *pid));
    return NULL;
}

struct survey {
    struct cb_family *family;
    const struct member *member;
    struct cb_map mappings;
};

static struct cb_error *tell_of_mapping(void *context, const struct cb_listed_mapping *mapping)
{
    struct survey *survey = context;
    uint64_t hash = cb_hash_add(cb_hash_add(mapping->end, mapping->inode), mapping->is_executable);
    CB_TRY_ALLOC(cb_map_put(&survey->mappings, mapping->start, hash, survey));
    if (cb_map_get(&survey->member->mappings, mapping->start, hash))
        return NULL;
    union cb_mapping_record record;
    size_t size = cb_describe_mapping(mapping, survey->member->pid, survey->member->pid, &record);
    /* Heap events may refer to it since any time after the last look. */
    record.event.header.time = survey->family->last_look.stamp;
    return size ? tell(survey->family, &record, size) : NULL;
}

static struct cb_error *look_at(struct cb_family *family, struct member *member,
                                const struct cb_process_stat *stat)
{
    if (!stat->image || member->is_just_forked) {
        member->is_just_forked = false;
        return NULL;
    }
    if (stat->image != member->image || member->has_new_image) {
        struct cb_name_event exec = {.header = {CB_EVENT_NAME, .value = 1, family->last_look.stamp},
                                     member->pid,
                                     member->pid};
        memcpy(exec.name, stat->name, sizeof(exec.name));
        CB_TRY(tell(family, &exec, sizeof(exec)));
        if (member->awaits_exec)
            CB_TRY(family->options.add(family->options.context, member->pid, true));
        cb_map_deinit(&member->mappings);
        *member = (struct member){.pid = member->pid, stat->image};
    }
    if (!family->news || member->awaits_exec || stat->mapped_bytes == member->mapped_bytes)
        return NULL;
    member->mapped_bytes = stat->mapped_bytes;
    struct survey survey = {.family = family, member};
    struct cb_error *error = cb_visit_mappings(member->pid, tell_of_mapping, &survey);
    cb_map_deinit(&member->mappings);
    member->mappings = survey.mappings;
    return error;
}

static struct cb_error *look_at_members(struct cb_family *family, cb_thread_list *gone)
{
    cb_map_for_each (entry, &family->members) {
        struct member *member = entry->value;
        struct cb_process_stat stat;
        if (!cb_read_thread_stat(member->pid, member->pid, &stat) ||
            (stat.state == 'Z' && !cb_process_is_running(member->pid)))
            CB_TRY_ALLOC(cb_vector_push(gone, member->pid));
        else
            CB_TRY(look_at(family, member, &stat));
    }
    return NULL;
}

struct cb_error *cb_family_look(struct cb_family *family, const struct cb_clock *clock,
                                cb_event_words *news)
{
    uint64_t now = clock->latest.nanoseconds;
    if (now < family->due_ns && !cb_load_relaxed(&family->hurries))
        return NULL;
    family->stamp = clock->latest.stamp;
    /* First what is dated back, since a queue is in the order of time. */
    CB_AUTO_FREE cb_thread_list gone = {0};
    cb_event_words forks = {0};
    family->news = news ? &forks : NULL;
    struct cb_error *error = meet_newcomers(family, now);
    family->news = news;
    error = error ?: look_at_members(family, &gone);
    bool fits = !news || cb_vector_append_all(news, &forks);
    cb_vector_deinit(&forks);
    CB_TRY(error);
    CB_TRY_ALLOC(fits);
    cb_vector_for_each (pid, &gone) {
        destroy_member(cb_map_remove(&family->members, *pid, 0));
        CB_TRY(tell(family,
                    &(struct cb_task_event){
                        .header = {CB_EVENT_EXIT, .value = 1, family->stamp}, *pid, *pid},
                    sizeof(struct cb_task_event)));
    }
    family->last_look = clock->latest;
    cb_store_relaxed(&family->has_members, family->members.count != 0);
    uint64_t rest = REST_RATIO * (cb_clock_nanoseconds() - now);
    family->due_ns = now + CB_MAX(CB_MIN(rest, LONGEST_REST_NS), SHORTEST_REST_NS);
    return NULL;
}

void cb_family_hurry(struct cb_family *family)
{
    cb_store_relaxed(&family->hurries, true);
}

uint64_t cb_family_last_look(const struct cb_family *family)
{
    return family->last_look.nanoseconds;
}

bool cb_family_has_members(const struct cb_family *family)
{
    return cb_load_relaxed(&family->has_members);
}
