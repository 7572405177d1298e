/* SPDX-License-Identifier: MIT */
/**
 * @file All that a report says, as a list of notes, tables and passages.
 *
 * The terminal prints every statement in order, and the page shows every statement at the place of
 * its topic. So whatever is added to a description reaches both.
 */
#ifndef CB_REPORT_OUTPUT_DESCRIPTION_H
#define CB_REPORT_OUTPUT_DESCRIPTION_H

#include "report/output/terminal.h"

enum cb_topic {
    /** What was run, how it was measured, and the caveats. */
    CB_TOPIC_HEADING,
    /** The estimated time of the whole run. */
    CB_TOPIC_TIME,
    CB_TOPIC_RANKING,
    /** Subtotals, and what is not ranked. */
    CB_TOPIC_BESIDE_RANKING,
    CB_TOPIC_FIELDS,
    /** Why the rows miss, and where they find their data. */
    CB_TOPIC_CAUSES,
    /** The lines that access each row. The page asks for none, and draws them from counts. */
    CB_TOPIC_PARTS,
    CB_TOPIC_ADVICE,
    CB_TOPIC_METHODS,
    CB_TOPIC_TREE,
    CB_TOPIC_COSTS,
    CB_TOPIC_HOT_LOOPS,
    /** Other views of the profile. */
    CB_TOPIC_FURTHER,
    CB_TOPIC_CHANGES,
    CB_TOPIC_VERDICT,
    CB_TOPICS
};

enum cb_statement_kind {
    /** Sentences, which are wrapped. */
    CB_STATEMENT_NOTE,
    /** A text that the terminal keeps on one line. */
    CB_STATEMENT_LINE,
    CB_STATEMENT_TABLE,
    /** Labelled remarks, such as the "why" and "try" of a piece of advice. */
    CB_STATEMENT_PASSAGE
};

struct cb_remark {
    /** A remark without a text is left out. */
    const char *label, *text;
    /** If not null, the terminal prints this instead, since an earlier passage had the text. */
    const char *shortened;
    /** The text is for a shell, and so is not wrapped. */
    bool is_command;
};

#define CB_MAX_REMARKS 4

struct cb_statement {
    enum cb_statement_kind kind;
    enum cb_topic topic;
    /** May be null. */
    const char *title;
    /** The terminal leaves a blank line above it, as it does above a title. */
    bool is_spaced;
    /** The row of the ranking that it is about, or null. */
    const struct cb_row *subject;

    /* Notes and lines. */
    enum cb_style style;
    const char *text;

    /** The description owns it. */
    struct cb_table *table;

    /* Passages. */
    struct cb_remark remarks[CB_MAX_REMARKS];
    int label_width;
    /** Of advice: its kind and level, and the name of its object or loop. */
    const char *name, *about;
    /** Pieces of advice that one edit would follow have the same text here. */
    const char *fix;
};

/** A zeroed one is empty. If memory runs out, cb_text_error says so. */
struct cb_report_description {
    /** Whether texts may have dashes and rules that are not ASCII. */
    bool unicode;
    CB_VECTOR(struct cb_statement) statements;
};

void cb_report_description_deinit(struct cb_report_description *description);

void cb_add_statement(struct cb_report_description *description, struct cb_statement statement);
/** A null @p text adds nothing. */
void cb_add_note(struct cb_report_description *description, enum cb_topic topic,
                 enum cb_style style, const char *text);
/** A quiet note that stands apart. A null @p text adds nothing. */
void cb_add_hint(struct cb_report_description *description, enum cb_topic topic, const char *text);
/** Takes the rows of @p table, which keeps its columns. A table without rows adds nothing. */
void cb_add_table(struct cb_report_description *description, struct cb_statement statement,
                  struct cb_table *table);

/** Also frees the description. */
void cb_print_description(struct cb_report_description *description,
                          const struct cb_terminal *terminal);

#endif
