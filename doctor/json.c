/* SPDX-License-Identifier: MIT */
/* The diagnosis, for scripts. docs/commands/doctor.md lists the keys. */
#include "report/output/json.h"
#include "base/text.h"
#include "doctor/doctor.h"

#define PACK(...) required(json_pack(__VA_ARGS__))

static json_t *required(json_t *value)
{
    cb_text_require(value);
    return value;
}

static json_t *number_if(bool known, json_int_t value)
{
    return known ? json_integer(value) : json_null();
}

static json_t *describe_latencies(const struct cb_latencies *found)
{
    double ticks = found->ticks_per_ns;
    if (!(ticks > 0))
        return json_null();
    return PACK("{so so so so}", "L2",
                found->tells_l2 ? cb_json_real(found->from_l2 / ticks) : json_null(), "L3",
                found->tells_l2 ? cb_json_real(found->from_l3 / ticks) : json_null(), "memory",
                found->tells_l3 ? cb_json_real(found->from_memory / ticks) : json_null(),
                "page_walk", found->tells_tlb ? cb_json_real(found->walk / ticks) : json_null());
}

static json_t *describe_machine(const struct cb_diagnosis *diagnosis)
{
    const struct cb_processor *processor = &diagnosis->platform.processor;
    json_t *caches = json_array();
    for (size_t i = 0; i < diagnosis->cache_count; i++) {
        const struct cb_host_cache *cache = &diagnosis->caches[i];
        uint64_t usable = i < CB_TIMED_LEVELS ? diagnosis->usable_sizes[i] : 0;
        cb_json_append(caches, PACK("{ss so so so so}", "level", cb_format("L%zu", i + 1), "bytes",
                                    number_if(cache->size, (json_int_t)cache->size), "ways",
                                    number_if(cache->ways, cache->ways), "line",
                                    number_if(cache->line_size, cache->line_size), "usable_bytes",
                                    number_if(usable, (json_int_t)usable)));
    }
    return PACK("{so si si si sb so so so}", "processor", cb_json_text(processor->name), "family",
                (int)processor->family, "model", (int)processor->model, "cpus",
                (int)diagnosis->processors, "guest", processor->is_guest, "caches", caches,
                "latencies", describe_latencies(&diagnosis->latencies), "kernel",
                cb_json_text(diagnosis->platform.kernel_release));
}

static json_t *describe_permissions(const struct cb_diagnosis *diagnosis)
{
    const struct cb_perf_permissions *permissions = &diagnosis->platform.permissions;
    rlim_t lockable = diagnosis->lockable_bytes;
    long ring = diagnosis->ring_kilobytes, rate = diagnosis->sample_rate;
    return PACK("{so sb sb sb sb so so so}", "paranoid",
                number_if(permissions->supported, permissions->paranoid), "cap_perfmon",
                diagnosis->may_monitor, "cap_sys_admin", permissions->administrator, "cap_ipc_lock",
                diagnosis->may_lock, "seccomp", permissions->seccomp, "memlock_bytes",
                number_if(lockable != RLIM_INFINITY, (json_int_t)lockable), "mlock_kb",
                number_if(ring != CB_UNKNOWN_SETTING, ring), "max_sample_rate",
                number_if(rate != CB_UNKNOWN_SETTING, rate));
}

static json_t *describe_installation(const struct cb_diagnosis *diagnosis)
{
    return PACK("{so so so so so}", "command", cb_json_text(diagnosis->command), "interposer",
                cb_json_text(diagnosis->interposer), "libunwind", cb_json_text(diagnosis->unwinder),
                "tracer", cb_json_text(diagnosis->tracer.tool), "valgrind",
                cb_json_text(diagnosis->tracer.launcher));
}

static json_t *describe_source(const struct cb_source_check *check)
{
    static const char *const states[] = {
        [CB_WORKS] = "works", [CB_UNAVAILABLE] = "unavailable", [CB_FOREIGN] = "other_vendor"};
    return PACK("{ss ss ss so so so so}", "name", check->name, "measures", check->measures, "state",
                states[check->state], "why", cb_json_text(check->why), "fix",
                cb_json_text(check->fix), "note", cb_json_text(check->note), "untested",
                cb_json_text(check->untested));
}

static json_t *describe_reading(const struct cb_reading *reading)
{
    return reading->judged
               ? PACK("{sf sf sf sb}", "expected", reading->expected, "measured", reading->measured,
                      "tolerance", reading->tolerance, "passed", reading->right)
               : json_null();
}

static json_t *describe_test(const struct cb_self_test *test)
{
    const struct cb_self_test_verdict *verdict = &test->verdict;
    json_t *shares = PACK("{}");
    for (enum cb_workload_array array = 0; array < CB_WORKLOAD_ARRAYS; array++)
        cb_json_set(shares, cb_workload_arrays[array].short_name,
                    describe_reading(&verdict->shares[array]));
    return PACK("{ss ss sb so so sb sI so so}", "source", test->source, "quantity",
                verdict->quantity, "passed", !verdict->complaint, "why",
                cb_json_text(verdict->complaint), "note", cb_json_text(test->remark), "exact",
                verdict->exact, "samples", (json_int_t)verdict->samples, "shares", shares, "total",
                describe_reading(&verdict->total));
}

void cb_write_diagnosis_json(const struct cb_diagnosis *diagnosis, FILE *out)
{
    json_t *sources = json_array(), *tests = diagnosis->self_tested ? json_array() : json_null();
    for (size_t i = 0; i < CB_ARRAY_SIZE(diagnosis->sources); i++)
        cb_json_append(sources, describe_source(&diagnosis->sources[i]));
    cb_vector_for_each (test, &diagnosis->tests)
        cb_json_append(tests, describe_test(test));
    json_t *root = PACK(
        "{ss sb so so so so so so}", "version", CB_VERSION, "ok", cb_is_healthy(diagnosis),
        "machine", describe_machine(diagnosis), "permissions", describe_permissions(diagnosis),
        "installation", describe_installation(diagnosis), "sources", sources, "auto",
        cb_json_text(diagnosis->automatic ? diagnosis->automatic->name : NULL), "self_test", tests);
    cb_json_print(root, out);
}
