/* SPDX-License-Identifier: MIT */
#include "profile/merge/fold.h"

#include <math.h>
#include <sqlite3.h>

#include "profile/query.h"
#include "profile/reuse.h"

/** Two hashes, so that a clash is out of the question. */
struct key {
    uint64_t first, second;
};

struct reading {
    struct cb_fold *folds, *fold;
    struct cb_profile *profile;
    cb_fold_hook *hook;
    void *context;
    /** How many of this profile's rows had each key. */
    struct cb_map repeats;
    struct cb_error *error;
};

struct cb_fold cb_empty_fold(const struct cb_profile_table *table)
{
    struct cb_fold fold = {.table = table};
    cb_for_each_column (column, table) {
        fold.column_count++;
        fold.has_keys |= column->key != CB_KEY_NOTHING;
    }
    return fold;
}

void cb_fold_deinit(struct cb_fold *fold)
{
    cb_vector_deinit(&fold->rows);
    cb_map_deinit(&fold->rows_by_key);
    cb_map_deinit(&fold->indexes);
    cb_arena_deinit(&fold->arena);
}

static struct key extend(struct key key, uint64_t value)
{
    return (struct key){cb_hash_add(key.first, value), (key.second + value) * CB_GOLDEN};
}

static uint64_t key_in(const struct cb_profile_column *column, union cb_fold_cell cell)
{
    if (cb_column_is_text(column) && cell.text)
        return cb_hash_string(column->key == CB_KEY_BASE_NAME ? cb_base_name(cell.text)
                                                              : cell.text);
    if (column->key == CB_KEY_PRESENCE)
        return cell.number != CB_NO_NUMBER;
    if (column->key != CB_KEY_BIN || cell.number < 2 << CB_BIN_BITS)
        return cell.number;
    int shift = 63 - __builtin_clzll(cell.number) - CB_BIN_BITS;
    return cell.number >> shift << shift;
}

static struct key key_of(const struct cb_fold *fold, const union cb_fold_cell *cell)
{
    struct key key = {.second = fold->has_keys ? 0 : fold->rows.count};
    cb_for_each_column (column, fold->table) {
        if (column->key)
            key = extend(key, key_in(column, *cell));
        cell++;
    }
    return fold->table->further_key ? extend(key, cell->number) : key;
}

/** False if memory ran out. */
static bool keep(struct cb_fold *fold, const struct cb_profile_column *column,
                 union cb_fold_cell *kept, union cb_fold_cell cell)
{
    *kept = cell;
    return !cb_column_is_text(column) || !cell.text ||
           (kept->text = cb_arena_strdup(&fold->arena, cell.text));
}

static double merge_reals(enum cb_merge_rule rule, double kept, double more)
{
    if (rule == CB_MERGE_SUM)
        return kept + more;
    return rule == CB_MERGE_LEAST ? fmin(kept, more) : fmax(kept, more);
}

static bool is_null(const struct cb_profile_column *column, union cb_fold_cell cell)
{
    if (cb_column_is_text(column))
        return !cell.text;
    return column->member.type == CB_MEMBER_REAL ? isnan(cell.real) : cell.number == CB_NO_NUMBER;
}

/** False if memory ran out. */
static bool combine(struct cb_fold *fold, union cb_fold_cell *kept, const union cb_fold_cell *cells)
{
    size_t count = fold->column_count;
    bool leads = fold->table->leader && cells[count].number > kept[count].number;
    if (leads)
        kept[count] = cells[count];
    for (size_t i = 0; i < count; i++) {
        const struct cb_profile_column *column = &fold->table->columns[i];
        enum cb_merge_rule rule = column->rule;
        if (rule == CB_MERGE_FIRST || rule == CB_MERGE_LEADER) {
            bool replaces =
                rule == CB_MERGE_LEADER ? leads : !column->key && is_null(column, kept[i]);
            if (replaces && !keep(fold, column, &kept[i], cells[i]))
                return false;
        } else if (rule != CB_MERGE_DROPPED && column->member.type == CB_MEMBER_REAL) {
            kept[i].real = merge_reals(rule, kept[i].real, cells[i].real);
        } else if (rule != CB_MERGE_DROPPED) {
            kept[i].number = cb_merge_numbers(rule, kept[i].number, cells[i].number);
        }
    }
    return true;
}

/** Returns the row's index plus 1, or 0 if memory ran out. */
static uintptr_t fold_in(struct cb_fold *fold, struct key key, const union cb_fold_cell *cells)
{
    uintptr_t number = (uintptr_t)cb_map_get(&fold->rows_by_key, key.first, key.second);
    if (number)
        return combine(fold, fold->rows.items[number - 1], cells) ? number : 0;
    size_t count = fold->column_count;
    union cb_fold_cell *row = cb_arena_alloc(&fold->arena, (count + 1) * sizeof(*row));
    if (!row)
        return 0;
    row[count] = cells[count];
    for (size_t i = 0; i < count; i++) {
        if (!keep(fold, &fold->table->columns[i], &row[i], cells[i]))
            return 0;
    }
    bool added = cb_vector_push(&fold->rows, row) &&
                 cb_map_put(&fold->rows_by_key, key.first, key.second, (void *)fold->rows.count);
    return added ? fold->rows.count : 0;
}

static struct cb_error *add_cells(struct cb_fold *fold, const union cb_fold_cell *cells)
{
    CB_TRY_ALLOC(fold_in(fold, key_of(fold, cells), cells));
    return NULL;
}

struct cb_error *cb_fold_add(struct cb_fold *fold, const void *row)
{
    union cb_fold_cell cells[CB_MAX_TABLE_COLUMNS + 1] = {0};
    for (size_t i = 0; i < fold->column_count; i++) {
        const struct cb_profile_column *column = &fold->table->columns[i];
        if (column->member.type == CB_MEMBER_TEXT) {
            cells[i].text = CB_MEMBER_AS(const char *const, row, column->member);
        } else if (column->member.size) {
            int64_t number = cb_get_number(row, column->member);
            cells[i].number =
                column->may_be_null && number == column->null_as ? CB_NO_NUMBER : number;
        }
        if (fold->table->leader && strcmp(fold->table->leader, column->name) == 0)
            cells[fold->column_count] = cells[i];
    }
    return add_cells(fold, cells);
}

struct cb_error *cb_fold_again(struct cb_fold *fold, cb_fold_hook *hook, void *context)
{
    CB_CLEANUP(cb_fold_deinit) struct cb_fold old = *fold;
    *fold = cb_empty_fold(old.table);
    cb_map_deinit(&old.rows_by_key);
    cb_vector_for_each (row, &old.rows) {
        hook(*row, context);
        CB_TRY(add_cells(fold, *row));
    }
    return NULL;
}

static void drop_references(struct cb_fold *fold, size_t column, int64_t id)
{
    size_t kept = 0;
    cb_vector_for_each (row, &fold->rows) {
        int64_t *reference = &(*row)[column].number;
        if (*reference == id)
            continue;
        *reference -= *reference > id;
        fold->rows.items[kept++] = *row;
    }
    fold->rows.count = kept;
}

void cb_fold_drop(struct cb_fold folds[CB_PROFILE_TABLES], enum cb_table_id table, size_t index)
{
    struct cb_fold *fold = &folds[table];
    memmove(fold->rows.items + index, fold->rows.items + index + 1,
            (--fold->rows.count - index) * sizeof(*fold->rows.items));
    for (struct cb_fold *other = folds; other < folds + CB_PROFILE_TABLES; other++) {
        for (size_t i = 0; i < other->column_count; i++) {
            if (other->table->columns[i].refers_to == table)
                drop_references(other, i, fold->table->first_id + (int64_t)index);
        }
    }
}

static struct cb_error *read_cell(const struct reading *reading,
                                  const struct cb_profile_column *column, sqlite3_value *value,
                                  union cb_fold_cell *ret)
{
    if (cb_column_is_text(column)) {
        ret->text = (const char *)sqlite3_value_text(value);
        return NULL;
    }
    if (column->member.type == CB_MEMBER_REAL) {
        ret->real = column->may_be_null && sqlite3_value_type(value) == SQLITE_NULL
                        ? NAN
                        : sqlite3_value_double(value);
        return NULL;
    }
    ret->number = sqlite3_value_int64(value);
    if (!ret->number && sqlite3_value_type(value) == SQLITE_NULL) {
        ret->number = CB_NO_NUMBER;
    } else if (column->refers_to) {
        const struct cb_fold *other = &reading->folds[column->refers_to];
        intptr_t number = (intptr_t)cb_map_get(&other->indexes, ret->number, 0);
        if (!number)
            return cb_error_create("%s is damaged: its table '%s' refers to rows that are missing",
                                   reading->profile->name, reading->fold->table->name);
        ret->number = number - 1 + other->table->first_id;
    }
    return NULL;
}

static struct cb_error *read_row(struct reading *reading, sqlite3_value **value)
{
    struct cb_fold *fold = reading->fold;
    union cb_fold_cell cells[CB_MAX_TABLE_COLUMNS + 1], *cell = cells;
    cb_for_each_column (column, fold->table)
        CB_TRY(read_cell(reading, column, *value++, cell++));
    cell->number = fold->table->leader ? sqlite3_value_int64(*value) : 0;
    if (fold->table->further_key)
        cell->number = (int64_t)cb_hash_string((const char *)sqlite3_value_text(*value));
    if (reading->hook)
        reading->hook(cells, reading->context);
    if (!fold->table->order)
        return add_cells(fold, cells);
    struct key key = key_of(fold, cells);
    uintptr_t repeats = (uintptr_t)cb_map_get(&reading->repeats, key.first, key.second);
    CB_TRY_ALLOC(cb_map_put(&reading->repeats, key.first, key.second, (void *)(repeats + 1)));
    uintptr_t number = fold_in(fold, extend(key, repeats), cells);
    CB_TRY_ALLOC(number && cb_map_put(&fold->indexes, cells[0].number, 0, (void *)number));
    return NULL;
}

static void take_row(sqlite3_context *call, int count, sqlite3_value **values)
{
    (void)count;
    struct reading *reading = sqlite3_user_data(call);
    if (!reading->error)
        reading->error = read_row(reading, values);
}

static void end_rows(sqlite3_context *call)
{
    sqlite3_result_null(call);
}

static char *compose_select(const struct cb_profile_table *table)
{
    sqlite3_str *text = sqlite3_str_new(NULL);
    cb_for_each_column (column, table)
        sqlite3_str_appendf(text, "%s%s", column == table->columns ? "SELECT fold(" : ", ", column->rule == CB_MERGE_DROPPED ? "NULL" : column->before_merge ?: column->name);
    if (table->further_key || table->leader)
        sqlite3_str_appendf(text, ", %s", table->further_key ?: table->leader);
    if (table->order)
        sqlite3_str_appendf(text, ") FROM (SELECT * FROM %s ORDER BY %s)", table->name,
                            table->order);
    else
        sqlite3_str_appendf(text, ") FROM %s", table->name);
    return sqlite3_str_finish(text);
}

struct cb_error *cb_fold_read(struct cb_fold folds[CB_PROFILE_TABLES], enum cb_table_id table,
                              struct cb_profile *profile, cb_fold_hook *hook, void *context)
{
    struct reading reading = {folds, &folds[table], profile, hook, .context = context};
    cb_map_deinit(&reading.fold->indexes);
    /* An aggregate function gets the rows faster than stepping through them does. */
    CB_TRY_ALLOC(sqlite3_create_function(profile->database, "fold", -1, SQLITE_UTF8, &reading, NULL,
                                         take_row, end_rows) == SQLITE_OK);
    CB_AUTO_SQL char *sql = compose_select(reading.fold->table);
    CB_TRY_ALLOC(sql);
    struct cb_error *error = cb_execute(profile, sql);
    cb_map_deinit(&reading.repeats);
    if (!error)
        return reading.error;
    cb_error_destroy(reading.error);
    return error;
}

static void bind_cell(sqlite3_stmt *insert, int place, const struct cb_profile_column *column,
                      union cb_fold_cell cell)
{
    if (is_null(column, cell))
        sqlite3_bind_null(insert, place);
    else if (cb_column_is_text(column))
        sqlite3_bind_text(insert, place, cell.text, -1, SQLITE_STATIC);
    else if (column->member.type == CB_MEMBER_REAL)
        sqlite3_bind_double(insert, place, cell.real);
    else
        sqlite3_bind_int64(insert, place, cell.number);
}

static char *compose_insert(const struct cb_profile_table *table)
{
    sqlite3_str *text = sqlite3_str_new(NULL);
    sqlite3_str_appendf(text, "INSERT INTO %s VALUES", table->name);
    cb_for_each_column (column, table)
        sqlite3_str_appendall(text, column == table->columns ? "(?" : ", ?");
    sqlite3_str_appendall(text, ")");
    return sqlite3_str_finish(text);
}

struct cb_error *cb_fold_store(const struct cb_fold *fold, struct cb_profile *profile)
{
    const struct cb_profile_table *table = fold->table;
    CB_AUTO_SQL char *sql = compose_insert(table);
    CB_TRY_ALLOC(sql);
    sqlite3_stmt *insert = NULL;
    int status = sqlite3_prepare_v2(profile->database, sql, -1, &insert, NULL);
    for (size_t i = 0; status == SQLITE_OK && i < fold->rows.count; i++) {
        for (size_t j = 0; j < fold->column_count; j++)
            bind_cell(insert, (int)j + 1, &table->columns[j], fold->rows.items[i][j]);
        if (table->order)
            sqlite3_bind_int64(insert, 1, table->first_id + (int64_t)i);
        sqlite3_step(insert);
        status = sqlite3_reset(insert);
    }
    sqlite3_finalize(insert);
    if (status != SQLITE_OK)
        return cb_error_create("cannot merge the table '%s': %s", table->name,
                               sqlite3_errstr(status));
    cb_for_each_column (column, table) {
        if (column->after_merge)
            CB_TRY(cb_execute_format(profile, "UPDATE %s SET %s = %s", table->name, column->name,
                                     column->after_merge));
    }
    return NULL;
}
