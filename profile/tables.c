/* SPDX-License-Identifier: MIT */
#include "profile/tables.h"

#include "profile/flow.h"
#include "profile/reuse.h"

/* clang-format off */
#define TABLE(id, title, what, ...) \
    static const struct cb_profile_table id##_table = {(title), CB_ROLE_##what, __VA_ARGS__}
#define COLUMNS(...) (const struct cb_profile_column[]){__VA_ARGS__, {0}}

/* A column starts with its name and its member of ROW, which mostly has the same name. */
#define COLUMN_FOR(title, path) .name = #title, .member = CB_STRUCT_MEMBER(ROW, path)
#define COLUMN(title) COLUMN_FOR(title, title)
/* NOLINTNEXTLINE(bugprone-macro-parentheses): offsetof takes no parentheses. */
#define COLUMN_IN(part, title) COLUMN_FOR(title, part.title)
#define ID .name = "id", PRIMARY

#define PRIMARY .is_primary = true
#define OPTIONAL .may_be_null = true
#define REFERS_TO(table) .refers_to = CB_TABLE_##table

/* Without one of these, a merge keeps the first value that is not null. */
#define KEY .key = CB_KEY_VALUE
#define SUM .rule = CB_MERGE_SUM
#define LEAST .rule = CB_MERGE_LEAST
#define MOST .rule = CB_MERGE_MOST
#define LEADER .rule = CB_MERGE_LEADER
#define DROPPED .rule = CB_MERGE_DROPPED

/* SQLite orders text after all numbers, so an upper bound also refuses text. */
#define MOST_AMOUNT "0x3fffffffffffffff"
#define IS_AMOUNT .bounds = "BETWEEN 0 AND " MOST_AMOUNT
#define IS_ID .bounds = "BETWEEN 0 AND 0x7fffffff"
#define DIGITS(number) #number
#define DIGITS_OF(constant) DIGITS(constant)
#define LAST(count) DIGITS(count) " - 1"

/* Columns that several tables have. While a merge goes on, a bin's `mean` is a sum. */
#define MODULE COLUMN_IN(place, module), OPTIONAL, .key = CB_KEY_BASE_NAME
#define LOCATION_OR_NONE OPTIONAL, .bias = 1, REFERS_TO(LOCATION)
#define BLOCK COLUMN(block), KEY, .bounds = "BETWEEN 1 AND 0x80000000 AND block & (block - 1) = 0"
#define BIN_LEAST(bin) \
    COLUMN_IN(bin, least), .key = CB_KEY_BIN, LEAST, .bounds = ">= 0 AND mean IS NOT NULL"
#define BIN_MOST(bin) COLUMN_IN(bin, most), MOST, IS_AMOUNT " AND mean IS NOT NULL"
#define BIN_MEAN(bin) \
    COLUMN_IN(bin, mean), SUM, .bounds = "BETWEEN least AND most", .before_merge = "mean * count", \
    .after_merge = "min(most, max(least, mean / max(count, 1)))"

/* profile/run.c has the keys. A value is a number or a text. */
TABLE(META, "meta", RUN, .is_unmerged = true, .columns = COLUMNS(
    {"key", {.type = CB_MEMBER_TEXT}, PRIMARY},
    {"value", {.type = CB_MEMBER_OPTIONAL}, OPTIONAL}));

#define ROW struct cb_profile_note
TABLE(NOTE, "note", RUN, .is_unmerged = true, .order = "id", .columns = COLUMNS(
    {ID},
    {COLUMN(text)}));
#undef ROW

#define ROW struct cb_metric
TABLE(METRIC, "metric", NAMES, .order = "id", .columns = COLUMNS(
    {ID, .bounds = "< 1024"},
    {COLUMN(level), OPTIONAL, KEY},
    {COLUMN(unit), .names = cb_unit_names, KEY},
    {COLUMN(exact), LEAST},
    {COLUMN(event), OPTIONAL, KEY}));
#undef ROW

#define ROW struct cb_profile_process
TABLE(PROCESS, "process", NAMES, .order = "id", .columns = COLUMNS(
    {ID, IS_ID},
    {COLUMN(pid), OPTIONAL, DROPPED},
    {COLUMN(name), KEY}));
#undef ROW

#define ROW struct cb_profile_thread
TABLE(THREAD, "thread", NAMES, .order = "tid, id", .columns = COLUMNS(
    {ID, IS_ID},
    {COLUMN(process), REFERS_TO(PROCESS), KEY},
    {COLUMN(tid), OPTIONAL, DROPPED},
    {COLUMN(name), KEY}));
#undef ROW

#define ROW struct cb_profile_type
TABLE(TYPE, "type", NAMES, .order = "id", .first_id = 1,
      .further_key = "(SELECT group_concat(f.offset || ' ' || f.name) FROM field f"
                     " WHERE f.type = id)", .columns = COLUMNS(
    {ID, IS_ID},
    {COLUMN(name), KEY},
    {COLUMN(size), KEY, .bounds = "BETWEEN 0 AND 0xffffffff"}));
#undef ROW

#define ROW struct cb_type_field
TABLE(FIELD, "field", NAMES, .columns = COLUMNS(
    {COLUMN(type), REFERS_TO(TYPE), KEY, PRIMARY},
    {COLUMN_IN(field, offset), KEY, PRIMARY,
     .bounds = "BETWEEN 0 AND (SELECT size FROM type WHERE id = t.type)"},
    {COLUMN_IN(field, size), .bounds = "BETWEEN 0 AND 0xffffffff - offset"},
    {COLUMN_IN(field, name), OPTIONAL},
    {COLUMN_FOR(type_name, field.type), OPTIONAL}));
#undef ROW

/* A merge keeps the `bytes` of one rank, since advice sets them against one rank's caches. */
#define ROW struct cb_profile_object
TABLE(OBJECT, "object", NAMES, .order = "bytes DESC, id", .columns = COLUMNS(
    {ID, IS_ID},
    {COLUMN(name), KEY},
    {COLUMN(kind), .names = cb_kind_names, KEY},
    {MODULE},
    {COLUMN_IN(place, function), OPTIONAL, KEY},
    {COLUMN_IN(place, file), OPTIONAL, KEY},
    {COLUMN_IN(place, line), OPTIONAL, KEY},
    {COLUMN(bytes), MOST},
    {COLUMN(blocks), SUM},
    {COLUMN(hit_footprint), OPTIONAL, .key = CB_KEY_PRESENCE, MOST},
    {COLUMN(type), OPTIONAL, REFERS_TO(TYPE)},
    {COLUMN(address), OPTIONAL},
    {COLUMN(allocated), SUM},
    {COLUMN(huge_pages), OPTIONAL, MOST}));
#undef ROW

#define ROW struct cb_profile_loop
TABLE(LOOP, "loop", NAMES, .order = "depth, id", .first_id = 1, .columns = COLUMNS(
    {ID, IS_ID},
    {COLUMN(parent), OPTIONAL, REFERS_TO(LOOP)},
    {COLUMN(depth), KEY,
     .bounds = "= 1 + coalesce((SELECT depth FROM loop WHERE id = t.parent), 0)"},
    {MODULE},
    {COLUMN(address), KEY},
    {COLUMN_IN(place, function), OPTIONAL, KEY},
    {COLUMN_IN(place, file), OPTIONAL},
    {COLUMN_IN(place, line), OPTIONAL, KEY},
    {COLUMN(last_line), OPTIONAL},
    {COLUMN(text), OPTIONAL}));
#undef ROW

/* Code without a module is generated, and has another address in each process. */
#define ROW struct cb_profile_location
TABLE(LOCATION, "location", NAMES, .order = "id", .columns = COLUMNS(
    {ID, IS_ID},
    {MODULE},
    {COLUMN(address), KEY, .before_merge = "iif(module IS NULL, 0, address)"},
    {COLUMN_IN(place, function), OPTIONAL, KEY},
    {COLUMN_IN(place, file), OPTIONAL},
    {COLUMN_IN(place, line), OPTIONAL, KEY},
    {COLUMN(text), OPTIONAL},
    {COLUMN(access), OPTIONAL},
    {COLUMN(loop), OPTIONAL, REFERS_TO(LOOP)},
    {COLUMN(chases), MOST},
    {COLUMN(routine), OPTIONAL},
    {COLUMN(callee), OPTIONAL},
    {COLUMN(instruction), LOCATION_OR_NONE, KEY, .bounds = "< id"}));
#undef ROW

#define ROW struct cb_profile_call
TABLE(CALL, "call", NAMES, .order = "id", .first_id = 1, .columns = COLUMNS(
    {ID, .bounds = "BETWEEN 1 AND (SELECT count(*) FROM call)"},
    {COLUMN(parent), OPTIONAL, REFERS_TO(CALL), KEY, .bounds = "< id"},
    {COLUMN(location), LOCATION_OR_NONE, KEY},
    {COLUMN(late), KEY}));
#undef ROW

#define ROW struct cb_stack_weight
TABLE(STACK, "stack", TRAITS, .columns = COLUMNS(
    {COLUMN(object), OPTIONAL, .null_as = CB_NO_OBJECT, REFERS_TO(OBJECT), KEY},
    {COLUMN(location), REFERS_TO(LOCATION), KEY},
    {COLUMN(call), OPTIONAL, REFERS_TO(CALL), KEY},
    {COLUMN(weight), SUM, IS_AMOUNT}));
#undef ROW

#define ROW struct cb_profile_count
TABLE(COUNT, "count", COUNTS, .columns = COLUMNS(
    {COLUMN_IN(key, metric), REFERS_TO(METRIC), KEY, PRIMARY},
    {COLUMN_IN(key, object), REFERS_TO(OBJECT), KEY, PRIMARY},
    {COLUMN_IN(key, location), REFERS_TO(LOCATION), KEY, PRIMARY},
    {COLUMN_IN(key, thread), REFERS_TO(THREAD), KEY, PRIMARY},
    {COLUMN_FOR(offset, key.field), .bias = 1, KEY, PRIMARY, .bounds = "BETWEEN -1 AND 0xfffffffe"},
    {COLUMN_IN(key, slice), .bias = 1, KEY, PRIMARY, .bounds = "BETWEEN -1 AND " LAST(CB_MAX_SLICES)},
    {COLUMN_IN(amount, value), SUM, IS_AMOUNT},
    {COLUMN_IN(amount, samples), SUM, IS_AMOUNT},
    {COLUMN_IN(amount, squares), SUM, .bounds = "BETWEEN 0 AND 1e60"}));
#undef ROW

#define ROW struct cb_profile_position
TABLE(POSITION, "position", COUNTS, .columns = COLUMNS(
    {COLUMN(metric), REFERS_TO(METRIC), KEY, PRIMARY},
    {COLUMN(object), REFERS_TO(OBJECT), KEY, PRIMARY},
    {COLUMN(part), KEY, PRIMARY, .bounds = "BETWEEN 0 AND " LAST(CB_POSITIONS)},
    {COLUMN(value), SUM, IS_AMOUNT}));
#undef ROW

#define ROW struct cb_stride
TABLE(STRIDE, "stride", TRAITS, .leader = "steps", .columns = COLUMNS(
    {COLUMN(object), REFERS_TO(OBJECT), KEY},
    {COLUMN(location), REFERS_TO(LOCATION), KEY},
    {COLUMN(size), LEADER},
    {COLUMN(steps), LEADER},
    {COLUMN(stride), LEADER},
    {COLUMN(regular), LEADER},
    {COLUMN(near), LEADER}));
#undef ROW

#define ROW struct cb_stream_counts
TABLE(STREAM, "stream", STREAMS, .columns = COLUMNS(
    {COLUMN(object), REFERS_TO(OBJECT), KEY, PRIMARY},
    {COLUMN(location), REFERS_TO(LOCATION), KEY, PRIMARY},
    {COLUMN(size), MOST, .bounds = "BETWEEN 1 AND 0xffff"},
    {COLUMN_IN(sums, accesses), SUM, IS_AMOUNT},
    {COLUMN_IN(sums, predictable), SUM, .bounds = "BETWEEN 0 AND accesses"},
    {COLUMN_IN(sums, streams), SUM, .bounds = "BETWEEN 0 AND predictable"}));
#undef ROW

#define ROW struct cb_stream_value_row
TABLE(STREAM_VALUE, "stream_value", STREAMS, .columns = COLUMNS(
    {COLUMN(object), REFERS_TO(OBJECT), KEY, PRIMARY},
    {COLUMN(location), REFERS_TO(LOCATION), KEY, PRIMARY},
    {COLUMN(property), .names = cb_stream_property_names, KEY, PRIMARY,
     .bounds = "IN ('length', 'stride')"},
    {COLUMN_IN(value, value), KEY, PRIMARY, .bounds = "= CAST(value AS INTEGER)"},
    {COLUMN_IN(value, streams), SUM, .bounds = "BETWEEN 0 AND accesses"},
    {COLUMN_IN(value, accesses), SUM,
     .bounds = "<= (SELECT predictable FROM stream WHERE object = t.object AND location = t.location)"}));
#undef ROW

#define ROW struct cb_reuse_scope
TABLE(SCOPE, "scope", REUSE, .order = "id", .first_id = 1, .columns = COLUMNS(
    {ID, .bounds = "BETWEEN 1 AND (SELECT count(*) FROM scope)"},
    {COLUMN(loop), OPTIONAL, REFERS_TO(LOOP), KEY},
    {COLUMN(parent), OPTIONAL, REFERS_TO(SCOPE), KEY, .bounds = "< id"},
    {MODULE},
    {COLUMN_IN(place, function), OPTIONAL, KEY},
    {COLUMN_IN(place, file), OPTIONAL},
    {COLUMN_IN(place, line), OPTIONAL, KEY},
    {COLUMN(entries), SUM, IS_AMOUNT}));
#undef ROW

#define ROW struct cb_footprint_bin
TABLE(FOOTPRINT, "footprint", REUSE, .columns = COLUMNS(
    {COLUMN(scope), REFERS_TO(SCOPE), KEY},
    {BLOCK},
    {BIN_LEAST(blocks)},
    {BIN_MOST(blocks)},
    {BIN_MEAN(blocks)},
    {COLUMN_IN(blocks, count), SUM, IS_AMOUNT}));
#undef ROW

#define ROW struct cb_reuse_group
TABLE(REUSE_GROUP, "reuse_group", REUSE, .order = "id", .leader = "accesses", .columns = COLUMNS(
    {ID, .bounds = "BETWEEN 0 AND (SELECT count(*) - 1 FROM reuse_group)"},
    {COLUMN(object), REFERS_TO(OBJECT), KEY},
    {COLUMN(scope), OPTIONAL, REFERS_TO(SCOPE), KEY},
    {COLUMN(stride), KEY, .bounds = "BETWEEN -" MOST_AMOUNT " AND " MOST_AMOUNT},
    {COLUMN(irregular), KEY},
    {COLUMN(fragmentation), OPTIONAL, .null_as = -1, LEADER, .bounds = "BETWEEN 0 AND 1",
     .written_as = "iif(:fragmentation < 0, NULL, :fragmentation)"},
    {COLUMN(accesses), SUM, IS_AMOUNT}));
#undef ROW

#define ROW struct cb_reuse_point
TABLE(REUSE_POINT, "reuse_point", REUSE, .columns = COLUMNS(
    {COLUMN_FOR(reuse_group, group), REFERS_TO(REUSE_GROUP), KEY},
    {COLUMN(location), REFERS_TO(LOCATION), KEY},
    {COLUMN(accesses), SUM, IS_AMOUNT},
    {COLUMN(far), SUM, .bounds = "BETWEEN 0 AND accesses"}));
#undef ROW

#define ROW struct cb_reuse_bin
TABLE(REUSE, "reuse", REUSE, .columns = COLUMNS(
    {COLUMN_FOR(reuse_group, group), REFERS_TO(REUSE_GROUP), KEY},
    {BLOCK},
    {COLUMN(source), OPTIONAL, REFERS_TO(SCOPE), KEY},
    {COLUMN(carrier), OPTIONAL, REFERS_TO(SCOPE), KEY},
    {BIN_LEAST(distances), OPTIONAL, .null_as = (int64_t)CB_COLD},
    {BIN_MOST(distances), OPTIONAL, .null_as = (int64_t)CB_COLD},
    {BIN_MEAN(distances), OPTIONAL, .written_as = "iif(:least < 0, NULL, :mean)"},
    {COLUMN_IN(distances, count), SUM, IS_AMOUNT}));
#undef ROW

#define IS_REAL_AMOUNT .bounds = "BETWEEN 0 AND 1e30"

#define ROW struct cb_profile_basic_block
TABLE(BASIC_BLOCK, "basic_block", FLOW, .order = "id", .columns = COLUMNS(
    {ID, .bounds = "BETWEEN 0 AND (SELECT count(*) - 1 FROM basic_block)"},
    {COLUMN(key), KEY, .bounds = "BETWEEN 0 AND 0xffffffff"},
    {COLUMN(location), LOCATION_OR_NONE},
    {COLUMN(instructions), .bounds = "BETWEEN 1 AND " DIGITS_OF(CB_LONGEST_BASIC_BLOCK)},
    {COLUMN(executions), SUM, IS_REAL_AMOUNT}));
#undef ROW

#define ROW struct cb_profile_edge
TABLE(EDGE, "edge", FLOW, .columns = COLUMNS(
    {COLUMN(source), REFERS_TO(BASIC_BLOCK), KEY, PRIMARY},
    {COLUMN(target), REFERS_TO(BASIC_BLOCK), KEY, PRIMARY},
    {COLUMN(executions), SUM, IS_REAL_AMOUNT},
    {COLUMN(mispredictions), SUM, IS_REAL_AMOUNT}));
#undef ROW

#define ROW struct cb_profile_instruction
#define IS_REGISTER_SET .bounds = "BETWEEN 0 AND 0x3ffffffffffffff"
_Static_assert(CB_REGISTERS == 58, "the bounds of a set of registers");
TABLE(INSTRUCTION, "instruction", FLOW, .columns = COLUMNS(
    {COLUMN(basic_block), REFERS_TO(BASIC_BLOCK), KEY, PRIMARY},
    {COLUMN_IN(generic, offset), KEY, PRIMARY, .bounds = "BETWEEN 0 AND 0xffff"},
    {COLUMN_IN(generic, class), .names = cb_class_names},
    {COLUMN_IN(generic, vector_bits), .bounds = "BETWEEN 0 AND 2048"},
    {COLUMN_IN(generic, reads), IS_REGISTER_SET},
    {COLUMN_IN(generic, writes), IS_REGISTER_SET},
    {COLUMN_IN(generic, addressing), IS_REGISTER_SET},
    {COLUMN_IN(generic, loads)},
    {COLUMN_IN(generic, stores)},
    {COLUMN_FOR(fused, generic.is_fused)},
    {COLUMN_FOR(local, generic.is_local)}));
#undef ROW

/* A merge keeps the first profile's, so that it does not grow with the number of ranks. */
#define ROW struct cb_profile_excerpt
TABLE(EXCERPT, "excerpt", FLOW, .columns = COLUMNS(
    {COLUMN(number), KEY, .bounds = "BETWEEN 0 AND " LAST(CB_MOST_EXCERPTS)},
    {COLUMN(steps)}));
#undef ROW

#define ROW struct cb_profile_time
TABLE(TIME, "time", COUNTS, .columns = COLUMNS(
    {COLUMN(location), LOCATION_OR_NONE, KEY},
    {COLUMN(cause), .names = cb_cause_names, KEY},
    {COLUMN(name), OPTIONAL, KEY},
    {COLUMN(cycles), SUM, IS_REAL_AMOUNT}));
#undef ROW

#define ROW struct cb_eviction
TABLE(EVICTION, "eviction", COUNTS, .columns = COLUMNS(
    {COLUMN(metric), REFERS_TO(METRIC), KEY},
    {COLUMN(object), REFERS_TO(OBJECT), KEY},
    {COLUMN(location), REFERS_TO(LOCATION), KEY},
    {COLUMN(by_object), REFERS_TO(OBJECT), KEY},
    {COLUMN(by_location), OPTIONAL, .null_as = CB_OTHER_LOCATIONS, REFERS_TO(LOCATION), KEY},
    {COLUMN(value), SUM, IS_AMOUNT}));
#undef ROW

#define ROW struct cb_profile_method
TABLE(METHOD, "method", STUDY, .order = "id", .columns = COLUMNS(
    {ID, .bounds = "BETWEEN 0 AND 63"},
    {COLUMN(kind), .names = cb_method_kind_names, KEY},
    {COLUMN(name), KEY},
    {COLUMN(total), SUM},
    {COLUMN(interrupts), SUM},
    {COLUMN(slowdown), MOST},
    {COLUMN(extra_misses), SUM},
    {COLUMN(finished), LEAST},
    {COLUMN(resonates), MOST}));
#undef ROW

#define ROW struct cb_estimate
TABLE(ESTIMATE, "estimate", STUDY, .columns = COLUMNS(
    {COLUMN(method), REFERS_TO(METHOD), KEY},
    {COLUMN(object), REFERS_TO(OBJECT), KEY},
    {COLUMN(value), SUM, IS_AMOUNT}));
#undef ROW

/* Only `compare` has rows in `method`, so this does not refer to that table. */
#define ROW struct cb_search_step
TABLE(STEP, "step", STUDY, .is_unmerged = true, .columns = COLUMNS(
    {COLUMN(method)},
    {COLUMN(pid)},
    {COLUMN(pass)},
    {COLUMN(iteration)},
    {COLUMN(start)},
    {COLUMN(end)},
    {COLUMN(share)},
    {COLUMN(objects)},
    {COLUMN(first), OPTIONAL},
    {COLUMN(last), OPTIONAL}));
#undef ROW

#define ROW struct cb_merge_input
TABLE(INPUT, "input", MERGE, .order = "id", .columns = COLUMNS(
    {ID},
    {COLUMN(file)},
    {COLUMN(rank), OPTIONAL, .null_as = -1},
    {COLUMN(host), OPTIONAL}));
#undef ROW

#define ROW struct cb_merge_spread
TABLE(SPREAD, "spread", MERGE, .leader = "most", .columns = COLUMNS(
    {COLUMN(metric), REFERS_TO(METRIC), KEY},
    {COLUMN(object), OPTIONAL, .null_as = -1, REFERS_TO(OBJECT), KEY},
    {COLUMN(inputs), SUM},
    {COLUMN(least), LEAST, .after_merge = "iif(inputs < (SELECT count(*) FROM input), 0, least)"},
    {COLUMN(most), LEADER},
    {COLUMN(most_in), REFERS_TO(INPUT), LEADER}));
#undef ROW

#define ADDRESS(id, row) &id##_table,
const struct cb_profile_table *const cb_profile_tables[CB_PROFILE_TABLES] = {CB_EACH_TABLE(ADDRESS)};
/* clang-format on */

int cb_find_column(enum cb_table_id table, const char *name)
{
    cb_for_each_column (column, cb_profile_tables[table]) {
        if (strcmp(column->name, name) == 0)
            return (int)(column - cb_profile_tables[table]->columns);
    }
    return -1;
}
