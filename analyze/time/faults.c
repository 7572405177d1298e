/* SPDX-License-Identifier: MIT */
#include "analyze/time/faults.h"

#include <math.h>

#include "profile/query.h"

/** glibc maps a block of this size anew each time. */
#define ALWAYS_MAPPED_BYTES (32 << 20)
/** In a smaller block, a part that is unused is not whole pages. */
#define SPARSE_BYTES (1 << 20)

struct counting {
    const struct cb_time_model *model;
    struct cb_page_faults *faults;
};

static struct cb_error *take_object(struct cb_result *result, void *context)
{
    const struct counting *counting = context;
    const struct cb_time_model *model = counting->model;
    bool is_huge = cb_result_number(result), is_mapping = cb_result_number(result);
    double bytes = fmax(cb_result_real(result), 1), allocated = cb_result_real(result);
    double block = allocated / fmax(cb_result_real(result), 1);
    double used_parts = cb_result_real(result), walks = cb_result_real(result);
    double pages = floor(bytes / model->machine->page_size);
    if (block >= SPARSE_BYTES && used_parts > 0)
        pages *= used_parts / CB_POSITIONS;
    /* The first use of a page needs a walk, so a sparse object has at most that many pages. */
    pages = fmin(pages, walks);
    if (is_mapping || block >= ALWAYS_MAPPED_BYTES)
        pages *= fmax(allocated / bytes, 1);
    counting->faults->has_huge_pages |= is_huge;
    if (cb_run_counts_all(&model->profile->run) && model->profile->run.flow)
        *(is_huge ? &counting->faults->huge : &counting->faults->small) += pages;
    return NULL;
}

struct cb_error *cb_count_faults(const struct cb_time_model *model, int64_t object,
                                 struct cb_page_faults *ret)
{
    *ret = (struct cb_page_faults){0};
    const int64_t parameters[] = {model->machine->huge_page_size, object, model->has_walks};
    /* Naming the metrics lets SQLite use the tables' keys. Without walks, misses bound the pages.
     */
    return cb_query(
        model->profile,
        "SELECT " CB_SQL_HUGE_PAGED ", kind = 'mmap', bytes, allocated, blocks,"
        " (SELECT count(DISTINCT part) FROM position WHERE metric IN " CB_SQL_PRICED_METRICS
        " AND object = o.id), (SELECT total(value) FROM count WHERE metric IN (SELECT id"
        " FROM metric WHERE unit = iif(?3, 'walks', 'misses')) AND object = o.id)"
        " FROM object o WHERE ?2 IN (id, -1)",
        parameters, CB_ARRAY_SIZE(parameters), take_object, &(struct counting){model, ret});
}

double cb_fault_cycles(const struct cb_machine *machine, bool is_part_of_huge_page)
{
    double clearing =
        machine->page_size / machine->levels[machine->level_count - 1].write_bandwidth;
    return machine->ghz *
           (is_part_of_huge_page ? fmin(clearing, machine->page_fault_ns) : machine->page_fault_ns);
}
