/* SPDX-License-Identifier: MIT */
#include "sampler/refusal.h"

#include <errno.h>
#include <linux/capability.h>

#include "base/process.h"

static uint64_t status_field(const char *status, const char *label)
{
    const char *field = strstr(status, label);
    return field ? strtoull(field + strlen(label), NULL, 16) : 0;
}

struct cb_perf_permissions cb_read_perf_permissions(const char *root)
{
    char paranoid[32], status[8192];
    cb_read_small_file(paranoid, sizeof(paranoid), "%s/proc/sys/kernel/perf_event_paranoid", root);
    cb_read_small_file(status, sizeof(status), "%s/proc/self/status", root);
    return (struct cb_perf_permissions){
        .supported = *paranoid,
        .paranoid = (int)strtol(paranoid, NULL, 10),
        .administrator = status_field(status, "\nCapEff:") >> CAP_SYS_ADMIN & 1,
        .seccomp = status_field(status, "\nSeccomp:") != 0,
    };
}

static struct cb_error *explain(int errnum, struct cb_perf_permissions permissions, int needed)
{
    static const char *const rights[] = {"sample whole processors, as IBS must before Linux 6.2",
                                         "take samples in the kernel too, as this event does",
                                         "profile their own programs"};
    if (errnum == EMFILE || errnum == ENFILE)
        return cb_error_create("perf_event_open ran out of file descriptors; it needs several "
                               "for each processor, so raise `ulimit -n`");
    if (errnum != EACCES && errnum != EPERM && errnum != ENOSYS)
        return cb_error_from_errno(errnum, "perf_event_open failed");
    if (errnum == EACCES && permissions.paranoid > needed && !permissions.administrator)
        return cb_error_create(
            "perf_event_open is refused because kernel.perf_event_paranoid is "
            "%d; run `sudo sysctl kernel.perf_event_paranoid=%d` to let users %s",
            permissions.paranoid, needed, rights[needed]);
    if (permissions.seccomp && (permissions.supported || errnum != ENOSYS))
        return cb_error_create("perf_event_open is refused by a seccomp filter, as in a container; "
                               "start the container with `--cap-add PERFMON`");
    if (errnum == ENOSYS)
        return cb_error_create("perf_event_open is missing: this kernel or sandbox has no "
                               "perf_event; use a kernel with CONFIG_PERF_EVENTS");
    return cb_error_create(
        "perf_event_open is refused although kernel.perf_event_paranoid is %d; "
        "check the SELinux or AppArmor policy, and that the program is not set-ID",
        permissions.paranoid);
}

struct cb_error *cb_explain_refusal(int errnum, struct cb_perf_permissions permissions)
{
    return cb_explain_refusal_at(errnum, permissions, 2);
}

struct cb_error *cb_explain_refusal_at(int errnum, struct cb_perf_permissions permissions,
                                       int needed)
{
    struct cb_error *error = explain(errnum, permissions, needed);
    if (error != &cb_out_of_memory)
        error->errnum = errnum;
    return error;
}
