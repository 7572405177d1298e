/* SPDX-License-Identifier: MIT */
/** @file Paragraphs and tables that fit the terminal. All text is made printable here. */
#ifndef CB_REPORT_OUTPUT_TERMINAL_H
#define CB_REPORT_OUTPUT_TERMINAL_H

#include <stdio.h>

#include "base/vector.h"

enum cb_colour_choice {
    CB_COLOUR_AUTO,
    CB_COLOUR_ALWAYS,
    CB_COLOUR_NEVER
};

enum cb_style {
    CB_PLAIN,
    CB_BOLD,
    CB_DIM,
    CB_ACCENT,
    CB_WARNING
};

struct cb_terminal {
    FILE *out;
    /** SIZE_MAX for a pipe or a file, where nothing is cut. */
    size_t width;
    bool colour, unicode;
};

struct cb_terminal cb_terminal_for(FILE *out, enum cb_colour_choice colour);

/** One line, cut if it is too long. */
void cb_print_line(const struct cb_terminal *terminal, enum cb_style style, const char *text);
/** Wrapped at spaces. */
void cb_print_paragraph(const struct cb_terminal *terminal, enum cb_style style, const char *text);
/** The same, with the lines indented to the end of @p label, which is ASCII. */
void cb_print_labelled(const struct cb_terminal *terminal, const char *label, const char *text);

/** How a figure came about. */
enum cb_figure_basis {
    /** For what is no figure, or follows from the program alone. */
    CB_NO_BASIS,
    CB_MEASURED,
    CB_SIMULATED,
    CB_ESTIMATED
};

struct cb_column {
    const char *title;
    enum cb_style style;
    /** If not 0, it is left out when space is short, the highest number first. */
    unsigned expendable;
    /** If not 0, it may be cut down to this width: at its start if `keep_end`. */
    size_t least_width;
    bool keep_end, align_right;
    /** Its cells are drawn from each row's `bar`. */
    bool is_bar;
    /** Its cells are indented by each row's `depth`. */
    bool is_nested;
    enum cb_figure_basis basis;
    /** If not null, the page can sort by it, and names it so in its address. */
    const char *id;
    /** A word or two to go with the title, and a sentence. Only the page has room for them. */
    const char *gloss, *meaning;
};

#define CB_MAX_COLUMNS 24

enum cb_row_role {
    CB_ROLE_ITEM,
    /** An item that the page shows on request. A description for the terminal has none. */
    CB_ROLE_FOLDED,
    /** The sum of the items that are folded or left out. */
    CB_ROLE_REST,
    CB_ROLE_TOTAL,
    /** A divider, such as the start of a cache line. */
    CB_ROLE_RULE
};

struct cb_table_row {
    /** Null is empty. */
    const char *cells[CB_MAX_COLUMNS];
    /** From 0 to 1; or in a diff, from -1. */
    double bar;
    /** Overrides the columns' styles unless it is CB_PLAIN. */
    enum cb_style style;
    /** If not null, a line to print above the row, after a blank one. */
    const char *heading;
    enum cb_row_role role;
    /** If not CB_NO_BASIS, it overrides that of every column of figures. */
    enum cb_figure_basis basis;
    unsigned depth;
    /** The row of the ranking that it is about, or null. */
    const struct cb_row *subject;
    /** As for a column: some words to go with the first cell. */
    const char *gloss;
};

/** A zeroed table is empty. */
struct cb_table {
    struct cb_column columns[CB_MAX_COLUMNS];
    size_t column_count, indent;
    CB_VECTOR(struct cb_table_row) rows;
    /** Takes the cells of a row for which there was no memory. */
    struct cb_table_row lost_row;
};

/** Returns its index. */
size_t cb_table_add_column(struct cb_table *table, struct cb_column column);
/** Takes an array. */
#define cb_table_add_columns(table, array)                                                         \
    for (size_t column_ = 0; column_ < CB_ARRAY_SIZE(array); column_++)                            \
    cb_table_add_column((table), (array)[column_])
/** The row is valid until the next is added. If memory runs out, cb_text_error says so. */
struct cb_table_row *cb_table_add_row(struct cb_table *table, enum cb_style style);
/** The same, for the table's total. */
struct cb_table_row *cb_table_add_total(struct cb_table *table);
/** Prints the table, without its empty columns, and frees it. */
void cb_table_print(struct cb_table *table, const struct cb_terminal *terminal);

#endif
