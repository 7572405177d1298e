/* SPDX-License-Identifier: MIT */
#include "report/ranking/layout.h"

#include "base/text.h"

#define BRIEF_LAYOUTS 5
/** In longer layouts, neighbours that have no counts share a line. */
#define BRIEF_FIELDS 40
/** More boundaries than this within one field share a row. */
#define MOST_BOUNDARIES 8

static int compare_layouts(const void *left, const void *right)
{
    const struct cb_typed_object *a = left, *b = right;
    return CB_COMPARE(b->value, a->value) ?: CB_COMPARE(a->row->object, b->row->object);
}

static int compare_objects(const void *left, const void *right)
{
    const struct cb_typed_object *a = left, *b = right;
    return CB_COMPARE(a->row->object, b->row->object);
}

struct cb_error *cb_load_layouts(struct cb_report *report)
{
    cb_typed_objects *layouts = &report->layouts;
    if (report->ranking->view != CB_BY_FIELD)
        return NULL;
    cb_vector_for_each (row, &report->ranking->rows) {
        struct cb_typed_object entry = {.row = row, .value = row->amount.value};
        CB_TRY_ALLOC(!row->type || row->hit_footprint || cb_vector_push(layouts, entry));
    }
    cb_vector_sort(layouts, compare_objects);
    size_t kept = 0;
    cb_vector_for_each (entry, layouts) {
        if (kept && !compare_objects(entry, &layouts->items[kept - 1]))
            layouts->items[kept - 1].value += entry->value;
        else
            layouts->items[kept++] = *entry;
    }
    layouts->count = kept;
    cb_vector_sort(layouts, compare_layouts);
    size_t metric = report->ranking->metric - report->profile->metrics.items;
    cb_vector_for_each (entry, layouts)
        CB_TRY(cb_counted_layout_init(report->profile, entry->row->object, metric, &entry->layout));
    return NULL;
}

const char *cb_describe_type(const struct cb_row *row)
{
    if (!row->type_name || !row->type_size)
        return row->type_name;
    const char *size = cb_format_bytes(row->type_size);
    uint64_t count = row->bytes / row->type_size;
    if (row->bytes == row->type_size && row->blocks <= 1)
        return row->type_name;
    if (row->blocks > 1 || row->is_open_ended || count < 2)
        return cb_format("%s, %s%s", row->type_name, size,
                         row->is_open_ended ? " and an open end" : " each");
    return cb_format("%s[%ju], %s each", row->type_name, (uintmax_t)count, size);
}

enum {
    OFFSET,
    SIZE,
    NAME,
    TYPE,
    VALUE,
    SHARE,
    ACCESSES,
    BAR
};

struct printer {
    const struct cb_report *report;
    const struct cb_typed_object *entry;
    struct cb_table table;
    uint64_t line_size, largest;
    /** How far into a line the elements start, if that is known. */
    uint64_t phase;
    bool has_phase;
    const char *rule;
};

static void add_columns(struct printer *printer)
{
    bool has_accesses = printer->entry->layout.accesses;
    enum cb_figure_basis basis =
        cb_basis_of(printer->report->profile, printer->report->ranking->metric);
    const struct cb_column columns[] = {
        [OFFSET] = {"offset", CB_DIM, .align_right = true},
        [SIZE] = {"size", CB_DIM, .align_right = true},
        [NAME] = {"field", .least_width = 20, .keep_end = true},
        [TYPE] = {"type", CB_DIM, .least_width = 12, .expendable = 1},
        [VALUE] = {cb_value_title(printer->report->ranking->metric), .align_right = true,
                   .expendable = 2, .basis = basis},
        [SHARE] = {"share", CB_BOLD, .align_right = true, .basis = basis,
                   .meaning = "A miss counts only for the field whose access brought the line in, "
                              "so a field without a share may still be used."},
        [ACCESSES] =
            {has_accesses ? "est. accesses" : NULL, .align_right = true, .basis = CB_ESTIMATED,
             .meaning =
                 "An access counts for every field that it covers, whether it hits or misses."},
        [BAR] = {"", CB_ACCENT, .expendable = 3, .is_bar = true},
    };
    cb_table_add_columns(&printer->table, columns);
}

static void add_field(struct printer *printer, const struct cb_counted_field *counted)
{
    const struct cb_profile_field *field = &counted->field;
    const struct cb_counted_layout *layout = &printer->entry->layout;
    bool is_used = counted->value || counted->accesses;
    struct cb_table_row *line = cb_table_add_row(&printer->table, is_used ? CB_PLAIN : CB_DIM);
    bool is_last = field->offset + field->size >= layout->size;
    line->cells[OFFSET] = cb_format("%u", field->offset);
    line->cells[SIZE] =
        cb_format("%u%s", field->size,
                  field->offset == layout->fields.items[layout->fields.count - 1].field.offset &&
                          printer->entry->row->is_open_ended
                      ? "+"
                      : "");
    line->cells[NAME] = field->name ?: is_last ? "(padding)" : "(hole)";
    line->cells[TYPE] = field->type;
    if (!is_used)
        return;
    line->cells[VALUE] = cb_format_value(printer->report->ranking->metric, counted->value);
    line->cells[SHARE] = cb_format_share(cb_ratio(counted->value, layout->value));
    if (layout->accesses)
        line->cells[ACCESSES] = cb_format_share(cb_ratio(counted->accesses, layout->accesses));
    line->bar = cb_ratio(counted->value, printer->largest);
}

bool cb_find_phase(const struct cb_row *row, uint64_t line_size, uint64_t *ret)
{
    bool is_alone = row->is_open_ended || row->bytes < 2 * row->type_size;
    bool known = row->address && row->blocks <= 1 && (is_alone || row->type_size % line_size == 0);
    /* Bytes beyond whole elements are taken for the count that new[] stores before them. */
    uint64_t lead =
        row->is_open_ended || row->kind != CB_KIND_HEAP ? 0 : row->bytes % row->type_size;
    *ret = known ? (row->address + lead) % line_size : 0;
    return known;
}

static void add_rule(struct printer *printer, const char *lines, const char *remark)
{
    struct cb_table_row *line = cb_table_add_row(&printer->table, CB_DIM);
    line->role = CB_ROLE_RULE;
    line->cells[NAME] = cb_format("%s %s %s", printer->rule, lines, printer->rule);
    line->cells[TYPE] = remark;
}

/**
 * Marks the boundaries after the byte @p previous, up to the byte @p offset. A brief report marks
 * only the last.
 */
static void add_boundaries(struct printer *printer, uint64_t previous, uint64_t offset)
{
    uint64_t first = (printer->phase + previous) / printer->line_size + 1,
             last = (printer->phase + offset) / printer->line_size;
    if (first > last)
        return;
    bool is_brief = printer->report->detailed != SIZE_MAX,
         are_many = last - first >= MOST_BOUNDARIES;
    if (are_many && !is_brief)
        add_rule(printer, cb_format("lines %ju to %ju", (uintmax_t)first + 1, (uintmax_t)last),
                 NULL);
    for (uint64_t number = is_brief || are_many ? last : first; number <= last; number++) {
        uint64_t start = number * printer->line_size - printer->phase;
        add_rule(printer, cb_format("line %ju", (uintmax_t)number + 1),
                 start < offset ? cb_format("began at %ju", (uintmax_t)start) : NULL);
    }
}

/** Joins the run of fields without counts that starts at @p first, and returns its end. */
static const struct cb_counted_field *join_unused(const struct cb_counted_field *first,
                                                  const struct cb_counted_field *end,
                                                  struct cb_counted_field *ret)
{
    const struct cb_counted_field *next = first;
    size_t named = 0;
    for (; next < end && !next->value && !next->accesses; next++)
        named += next->field.name != NULL;
    if (named < 3)
        return first + 1;
    uint32_t offset = first->field.offset;
    ret->field = (struct cb_profile_field){
        offset, next[-1].field.offset + next[-1].field.size - offset,
        cb_format("(%s without counts)", cb_format_plural(named, "field")), NULL};
    return next;
}

static const char *summarize(const struct printer *printer)
{
    const struct cb_counted_layout *layout = &printer->entry->layout;
    uint64_t holes = 0,
             lines = (printer->phase + layout->size + printer->line_size - 1) / printer->line_size;
    cb_vector_for_each (counted, &layout->fields)
        holes += counted->field.name ? 0 : counted->field.size;
    const char *text =
        cb_format("%s of %s", cb_format_plural(lines, "line"), cb_format_bytes(printer->line_size));
    if (printer->phase)
        text = cb_format("%s, since it starts %s into one", text, cb_format_bytes(printer->phase));
    else if (!printer->has_phase && printer->line_size % layout->size)
        text = cb_format("%s where an element starts on a boundary", text);
    if (holes)
        text = cb_format("%s; %s of holes and padding", text, cb_format_bytes(holes));
    if (layout->value < printer->entry->value)
        text = cb_format("%s; %s of its counts are in no known field", text,
                         cb_format_share(1 - cb_ratio(layout->value, printer->entry->value)));
    return cb_format("   %s.", text);
}

void cb_describe_layout(const struct cb_report *report, const struct cb_typed_object *entry,
                        struct cb_report_description *description)
{
    const struct cb_counted_layout *layout = &entry->layout;
    struct printer printer = {report,
                              entry,
                              {.indent = 3},
                              cb_profile_line_size(report->profile, report->ranking->metric),
                              .rule = description->unicode ? "\u2500\u2500" : "--"};
    cb_vector_for_each (counted, &layout->fields)
        printer.largest = CB_MAX(printer.largest, counted->value);
    printer.has_phase = cb_find_phase(entry->row, printer.line_size, &printer.phase);
    add_columns(&printer);
    bool brief = report->detailed != SIZE_MAX && layout->fields.count > BRIEF_FIELDS;
    const struct cb_counted_field *end = layout->fields.items + layout->fields.count;
    uint64_t previous = 0;
    for (const struct cb_counted_field *next = layout->fields.items; next < end;) {
        struct cb_counted_field shown = *next;
        next = brief ? join_unused(next, end, &shown) : next + 1;
        add_boundaries(&printer, previous, shown.field.offset);
        add_field(&printer, &shown);
        previous = shown.field.offset;
    }
    if (report->detailed == SIZE_MAX && layout->size)
        add_boundaries(&printer, previous, layout->size - 1);
    const char *title =
        cb_format("%s: %s; %s of the total", entry->row->name, cb_describe_type(entry->row),
                  cb_format_share(cb_ratio(entry->value, report->ranking->total.value)));
    cb_add_table(
        description,
        (struct cb_statement){.topic = CB_TOPIC_FIELDS, .title = title, .subject = entry->row},
        &printer.table);
    cb_add_statement(description, (struct cb_statement){CB_STATEMENT_LINE, CB_TOPIC_FIELDS,
                                                        .subject = entry->row, .style = CB_DIM,
                                                        .text = summarize(&printer)});
}

static void add_hint(const struct cb_report *report, struct cb_report_description *description)
{
    double untyped = 0, without_lines = 0;
    bool has_fields = false;
    cb_vector_for_each (row, &report->ranking->rows) {
        bool lacks_type = !row->type && (row->blocks || row->kind == CB_KIND_GLOBAL);
        untyped += lacks_type ? row->share.value : 0;
        without_lines += lacks_type && row->place.module && !row->place.line ? row->share.value : 0;
        has_fields |= row->field.size;
    }
    const char *hint = NULL;
    if (cb_is_searched(report->profile))
        hint = "A search finds objects, not fields. Use `record` or `sim`.";
    else if (without_lines >= 0.5)
        hint = "Objects without a known type are not divided into fields. Types come from debug "
               "information, and none was found for most of these.";
    else if (untyped >= 0.5 || !report->layouts.count)
        hint = "Objects without a known type are not divided into fields. Measure again with "
               "--type SITE=TYPE, as in --type 'nodes=struct node'.";
    else if (!has_fields)
        hint =
            "No counts could be placed in the fields of a record, so each row is a whole object.";
    cb_add_hint(description, CB_TOPIC_FIELDS, hint);
}

void cb_describe_fields(const struct cb_report *report, struct cb_report_description *description)
{
    if (report->ranking->view != CB_BY_FIELD)
        return;
    bool all = report->detailed == SIZE_MAX || report->selects_objects;
    size_t shown = 0;
    cb_vector_for_each (entry, &report->layouts) {
        if (!all && (shown == CB_MIN(report->detailed, BRIEF_LAYOUTS) ||
                     cb_ratio(entry->value, report->ranking->total.value) < CB_NOTABLE_SHARE))
            break;
        if (entry->layout.fields.count && entry->row->type_size) {
            cb_describe_layout(report, entry, description);
            shown++;
        }
    }
    add_hint(report, description);
}

json_t *cb_json_layouts(const struct cb_report *report)
{
    json_t *types = json_array();
    cb_vector_for_each (entry, &report->layouts) {
        const struct cb_counted_layout *layout = &entry->layout;
        if (!layout->fields.count || json_array_size(types) >= report->top)
            continue;
        json_t *type = cb_json_append(types, json_object()), *fields = json_array();
        cb_json_set(type, "object", cb_json_text(entry->row->name));
        cb_json_set(type, "site", cb_json_text(entry->row->site));
        cb_json_set(type, "name", cb_json_text(layout->name));
        cb_json_set(type, "size", cb_json_number(layout->size));
        cb_json_set(type, "line_size",
                    cb_json_number(cb_profile_line_size(report->profile, report->ranking->metric)));
        cb_json_set(type, "value", cb_json_number(entry->value));
        cb_vector_for_each (counted, &layout->fields) {
            json_t *field = cb_json_append(fields, json_object());
            cb_json_set(field, "offset", cb_json_number(counted->field.offset));
            cb_json_set(field, "size", cb_json_number(counted->field.size));
            cb_json_set(field, "name", cb_json_text(counted->field.name));
            cb_json_set(field, "type", cb_json_text(counted->field.type));
            cb_json_set(field, "value", cb_json_number(counted->value));
            cb_json_set(field, "share", cb_json_fraction(counted->value, layout->value));
            cb_json_set(field, "access_share",
                        layout->accesses ? cb_json_fraction(counted->accesses, layout->accesses)
                                         : json_null());
        }
        cb_json_set(type, "fields", fields);
    }
    return types;
}
