/* SPDX-License-Identifier: MIT */
#include "report/output/terminal.h"

#include <langinfo.h>
#include <locale.h>
#include <sys/ioctl.h>

#include "base/text.h"

#define GAP 2
#define BAR_WIDTH 20
#define SHORTEST_BAR 8
#define PARAGRAPH_WIDTH 100

static bool locale_is_utf8(void)
{
    locale_t locale = newlocale(LC_CTYPE_MASK, "", NULL);
    if (!locale)
        return false;
    bool utf8 = strcmp(nl_langinfo_l(CODESET, locale), "UTF-8") == 0;
    freelocale(locale);
    return utf8;
}

struct cb_terminal cb_terminal_for(FILE *out, enum cb_colour_choice colour)
{
    struct cb_terminal terminal = {.out = out, .width = SIZE_MAX, .unicode = locale_is_utf8()};
    bool interactive = isatty(fileno(out));
    struct winsize window = {0};
    if (interactive)
        terminal.width =
            ioctl(fileno(out), TIOCGWINSZ, &window) == 0 && window.ws_col ? window.ws_col : 80;
    long columns = strtol(getenv("COLUMNS") ?: "", NULL, 10);
    if (columns > 0)
        terminal.width = columns;
    const char *no_colour = getenv("NO_COLOR"), *type = getenv("TERM");
    terminal.colour = colour == CB_COLOUR_ALWAYS ||
                      (colour == CB_COLOUR_AUTO && interactive && !(no_colour && *no_colour) &&
                       !(type && strcmp(type, "dumb") == 0));
    return terminal;
}

static void print_styled(const struct cb_terminal *terminal, enum cb_style style, const char *text)
{
    static const char *const codes[] = {
        [CB_BOLD] = "1", [CB_DIM] = "2", [CB_ACCENT] = "36", [CB_WARNING] = "33"};
    if (terminal->colour && style != CB_PLAIN)
        fprintf(terminal->out, "\033[%sm%s\033[0m", codes[style], text);
    else
        fputs(text, terminal->out);
}

void cb_print_line(const struct cb_terminal *terminal, enum cb_style style, const char *text)
{
    print_styled(terminal, style,
                 cb_shorten(cb_printable(text), terminal->width, false, terminal->unicode));
    fputc('\n', terminal->out);
}

static void print_wrapped(const struct cb_terminal *terminal, const char *label,
                          enum cb_style style, const char *text)
{
    size_t indent = strlen(label), width = CB_MIN(terminal->width, PARAGRAPH_WIDTH);
    width -= CB_MIN(indent, width);
    for (text = cb_printable(text); *text; text += strspn(text, " ")) {
        /* Bytes are never fewer than columns. */
        size_t length = strlen(text);
        if (length > width) {
            length = width;
            while (length && text[length] != ' ')
                length--;
            length = length ?: strcspn(text, " ");
        }
        if (*label)
            print_styled(terminal, CB_ACCENT, label);
        else
            fprintf(terminal->out, "%*s", (int)indent, "");
        label = "";
        print_styled(terminal, style, cb_format("%.*s", (int)length, text));
        fputc('\n', terminal->out);
        text += length;
    }
}

void cb_print_paragraph(const struct cb_terminal *terminal, enum cb_style style, const char *text)
{
    print_wrapped(terminal, "", style, text);
}

void cb_print_labelled(const struct cb_terminal *terminal, const char *label, const char *text)
{
    print_wrapped(terminal, label, CB_PLAIN, text);
}

size_t cb_table_add_column(struct cb_table *table, struct cb_column column)
{
    table->columns[table->column_count] = column;
    return table->column_count++;
}

struct cb_table_row *cb_table_add_row(struct cb_table *table, enum cb_style style)
{
    if (!cb_text_push(&table->rows, (struct cb_table_row){.style = style}))
        return &table->lost_row;
    return &table->rows.items[table->rows.count - 1];
}

struct cb_table_row *cb_table_add_total(struct cb_table *table)
{
    struct cb_table_row *row = cb_table_add_row(table, CB_DIM);
    row->role = CB_ROLE_TOTAL;
    return row;
}

static size_t total_width(const struct cb_table *table, const size_t *widths)
{
    size_t total = 0;
    for (size_t i = 0; i < table->column_count; i++)
        total += widths[i] ? widths[i] + (total ? GAP : 0) : 0;
    return table->indent + total;
}

/**
 * Narrows the column that is farthest above its least width. @p strict goes below the least widths.
 */
static bool narrow(const struct cb_table *table, size_t *widths, bool strict)
{
    size_t best = 0, best_slack = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        const struct cb_column *column = &table->columns[i];
        size_t least = column->is_bar ? SHORTEST_BAR : column->least_width;
        least = strict && least ? 4 : least;
        if (least && widths[i] > least && widths[i] - least > best_slack) {
            best = i;
            best_slack = widths[i] - least;
        }
    }
    widths[best] -= best_slack > 0;
    return best_slack > 0;
}

static bool drop_column(const struct cb_table *table, bool *dropped)
{
    size_t best = 0;
    unsigned most = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        if (!dropped[i] && table->columns[i].expendable > most) {
            best = i;
            most = table->columns[i].expendable;
        }
    }
    dropped[best] |= most > 0;
    return most > 0;
}

static void measure(struct cb_table *table, size_t *widths)
{
    for (size_t i = 0; i < table->column_count; i++) {
        widths[i] = 0;
        cb_vector_for_each (row, &table->rows) {
            row->cells[i] = cb_printable(row->cells[i] ?: "");
            if (table->columns[i].is_nested)
                row->cells[i] = cb_format("%*s%s", (int)row->depth, "", row->cells[i]);
            size_t width =
                table->columns[i].is_bar && row->bar > 0 ? BAR_WIDTH : cb_text_width(row->cells[i]);
            widths[i] = CB_MAX(widths[i], width);
        }
        table->columns[i].title = cb_printable(table->columns[i].title ?: "");
        if (widths[i])
            widths[i] = CB_MAX(widths[i], cb_text_width(table->columns[i].title));
    }
}

static void fit(struct cb_table *table, size_t width, size_t *widths)
{
    size_t natural[CB_MAX_COLUMNS];
    bool dropped[CB_MAX_COLUMNS] = {0};
    measure(table, natural);
    do {
        for (size_t i = 0; i < table->column_count; i++)
            widths[i] = dropped[i] ? 0 : CB_MIN(natural[i], width);
        while (total_width(table, widths) > width && narrow(table, widths, false))
            continue;
    } while (total_width(table, widths) > width && drop_column(table, dropped));
    while (total_width(table, widths) > width && narrow(table, widths, true))
        continue;
}

static const char *draw_bar(double fraction, size_t width, bool unicode)
{
    static const char *const eighths[] = {"",       "\u258f", "\u258e", "\u258d",
                                          "\u258c", "\u258b", "\u258a", "\u2589"};
    size_t length = (size_t)(CB_MIN(CB_MAX(fraction, 0), 1) * (double)width * 8 + 0.5);
    char bar[BAR_WIDTH * 3 + 1] = "", *end = bar;
    for (size_t i = 0; i < (unicode ? length : length + 4) / 8; i++)
        end = stpcpy(end, unicode ? "\u2588" : "#");
    return cb_format("%s%s", bar, unicode ? eighths[length % 8] : "");
}

static void print_row(const struct cb_table *table, const struct cb_terminal *terminal,
                      const size_t *widths, const struct cb_table_row *row)
{
    /* Spaces are written only before text, so that no line ends in spaces. */
    size_t spaces = table->indent;
    for (size_t i = 0; i < table->column_count; i++) {
        const struct cb_column *column = &table->columns[i];
        if (!widths[i])
            continue;
        const char *text = column->is_bar ? draw_bar(row->bar, widths[i], terminal->unicode)
                                          : cb_shorten(row->cells[i], widths[i], column->keep_end,
                                                       terminal->unicode);
        size_t padding = widths[i] - cb_text_width(text);
        spaces += column->align_right ? padding : 0;
        if (*text) {
            fprintf(terminal->out, "%*s", (int)spaces, "");
            print_styled(terminal, row->style != CB_PLAIN ? row->style : column->style, text);
            spaces = 0;
        }
        spaces += (column->align_right ? 0 : padding) + GAP;
    }
    fputc('\n', terminal->out);
}

void cb_table_print(struct cb_table *table, const struct cb_terminal *terminal)
{
    size_t widths[CB_MAX_COLUMNS] = {0};
    fit(table, terminal->width, widths);
    struct cb_table_row titles = {.style = CB_DIM};
    bool titled = false;
    for (size_t i = 0; i < table->column_count; i++) {
        titles.cells[i] = table->columns[i].title;
        titled |= widths[i] && *titles.cells[i];
    }
    if (titled)
        print_row(table, terminal, widths, &titles);
    cb_vector_for_each (row, &table->rows) {
        if (row->heading) {
            fputc('\n', terminal->out);
            cb_print_line(terminal, CB_BOLD, row->heading);
        }
        print_row(table, terminal, widths, row);
    }
    cb_vector_deinit(&table->rows);
}
