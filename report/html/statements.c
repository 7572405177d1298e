/* SPDX-License-Identifier: MIT */
/* A description as the page's data. page/description.js reads it. */
#include "report/html/data.h"

static const char *const topic_names[CB_TOPICS] = {
    [CB_TOPIC_HEADING] = "heading", [CB_TOPIC_TIME] = "time",
    [CB_TOPIC_RANKING] = "ranking", [CB_TOPIC_BESIDE_RANKING] = "beside_ranking",
    [CB_TOPIC_FIELDS] = "fields",   [CB_TOPIC_CAUSES] = "causes",
    [CB_TOPIC_PARTS] = "parts",     [CB_TOPIC_ADVICE] = "advice",
    [CB_TOPIC_METHODS] = "methods", [CB_TOPIC_TREE] = "tree",
    [CB_TOPIC_COSTS] = "costs",     [CB_TOPIC_HOT_LOOPS] = "hot_loops",
    [CB_TOPIC_FURTHER] = "further", [CB_TOPIC_CHANGES] = "changes",
    [CB_TOPIC_VERDICT] = "verdict"};
static const char *const kind_names[] = {[CB_STATEMENT_NOTE] = "note",
                                         [CB_STATEMENT_LINE] = "line",
                                         [CB_STATEMENT_TABLE] = "table",
                                         [CB_STATEMENT_PASSAGE] = "passage"};
static const char *const style_names[] = {[CB_PLAIN] = "plain",
                                          [CB_BOLD] = "bold",
                                          [CB_DIM] = "dim",
                                          [CB_ACCENT] = "accent",
                                          [CB_WARNING] = "warning"};
static const char *const role_names[] = {[CB_ROLE_ITEM] = "item",
                                         [CB_ROLE_FOLDED] = "folded",
                                         [CB_ROLE_REST] = "rest",
                                         [CB_ROLE_TOTAL] = "total",
                                         [CB_ROLE_RULE] = "rule"};
static const char *const basis_names[] = {[CB_NO_BASIS] = "",
                                          [CB_MEASURED] = "measured",
                                          [CB_SIMULATED] = "simulated",
                                          [CB_ESTIMATED] = "estimated"};

json_t *cb_page_basis(enum cb_figure_basis basis)
{
    return cb_json_text(basis_names[basis]);
}

static void set_text(json_t *entry, const char *key, const char *text)
{
    cb_json_set(entry, key, cb_page_text(text ?: ""));
}

/** -1 for what is not on the page. */
static json_t *index_of(const struct cb_page *page, const struct cb_row *subject)
{
    return json_integer(subject ? (json_int_t)cb_page_index(page, subject->id) : -1);
}

/** The terminal leaves out the same columns. */
static bool is_empty(const struct cb_table *table, size_t column)
{
    cb_vector_for_each (row, &table->rows) {
        if (row->cells[column] && *row->cells[column])
            return false;
    }
    return true;
}

static void add_column(const struct cb_column *column, json_t *entry)
{
    set_text(entry, "id", column->id);
    set_text(entry, "title", column->title);
    set_text(entry, "gloss", column->gloss);
    set_text(entry, "meaning", column->meaning);
    set_text(entry, "style", style_names[column->style]);
    set_text(entry, "basis", basis_names[column->basis]);
    cb_json_set(entry, "figures", json_boolean(column->align_right));
    cb_json_set(entry, "nested", json_boolean(column->is_nested));
}

/** A ranking may have many thousands of rows, so each is a list of numbers. */
static void add_table(struct cb_page *page, const struct cb_table *table, json_t *entry)
{
    size_t shown[CB_MAX_COLUMNS], count = 0;
    json_t *columns = cb_page_array(entry, "columns"), *rows = cb_page_array(entry, "rows");
    for (size_t i = 0; i < table->column_count; i++) {
        if (is_empty(table, i))
            continue;
        shown[count++] = i;
        add_column(&table->columns[i], cb_json_append(columns, json_object()));
    }
    cb_vector_for_each (row, &table->rows) {
        json_t *list = cb_json_append(rows, json_array());
        cb_json_append(list, index_of(page, row->subject));
        cb_json_append(list, cb_json_real(row->bar));
        cb_json_append(list, cb_json_number(row->depth));
        cb_page_append_shared(page, list, role_names[row->role]);
        cb_page_append_shared(page, list, style_names[row->style]);
        cb_page_append_shared(page, list, basis_names[row->basis]);
        cb_page_append_shared(page, list, row->gloss ?: row->heading);
        for (size_t i = 0; i < count; i++)
            cb_page_append_shared(page, list, row->cells[shown[i]]);
    }
}

static void add_passage(const struct cb_statement *statement, json_t *entry)
{
    set_text(entry, "name", statement->name);
    set_text(entry, "about", statement->about);
    set_text(entry, "fix", statement->fix);
    json_t *remarks = cb_page_array(entry, "remarks");
    for (size_t i = 0; i < CB_MAX_REMARKS; i++) {
        if (!statement->remarks[i].text)
            continue;
        json_t *remark = cb_json_append(remarks, json_object());
        set_text(remark, "label", statement->remarks[i].label);
        set_text(remark, "text", statement->remarks[i].text);
        cb_json_set(remark, "command", json_boolean(statement->remarks[i].is_command));
    }
}

void cb_page_add_description(struct cb_page *page, const struct cb_report_description *description,
                             json_t *parent)
{
    json_t *statements = cb_page_array(parent, "statements");
    cb_vector_for_each (statement, &description->statements) {
        json_t *entry = cb_json_append(statements, json_object());
        set_text(entry, "kind", kind_names[statement->kind]);
        set_text(entry, "topic", topic_names[statement->topic]);
        set_text(entry, "title", statement->title);
        cb_json_set(entry, "object", index_of(page, statement->subject));
        if (statement->kind == CB_STATEMENT_TABLE) {
            add_table(page, statement->table, entry);
        } else if (statement->kind == CB_STATEMENT_PASSAGE) {
            add_passage(statement, entry);
        } else {
            set_text(entry, "style", style_names[statement->style]);
            set_text(entry, "text", statement->text);
        }
    }
}
