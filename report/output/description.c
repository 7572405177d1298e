/* SPDX-License-Identifier: MIT */
#include "report/output/description.h"

#include "base/text.h"

void cb_report_description_deinit(struct cb_report_description *description)
{
    cb_vector_for_each (statement, &description->statements) {
        if (statement->table)
            cb_vector_deinit(&statement->table->rows);
        free(statement->table);
    }
    cb_vector_deinit(&description->statements);
}

void cb_add_statement(struct cb_report_description *description, struct cb_statement statement)
{
    cb_text_push(&description->statements, statement);
}

void cb_add_note(struct cb_report_description *description, enum cb_topic topic,
                 enum cb_style style, const char *text)
{
    if (text)
        cb_add_statement(description, (struct cb_statement){CB_STATEMENT_NOTE, topic,
                                                            .style = style, .text = text});
}

void cb_add_hint(struct cb_report_description *description, enum cb_topic topic, const char *text)
{
    if (text)
        cb_add_statement(description,
                         (struct cb_statement){CB_STATEMENT_NOTE, topic, .is_spaced = true,
                                               .style = CB_DIM, .text = text});
}

void cb_add_table(struct cb_report_description *description, struct cb_statement statement,
                  struct cb_table *table)
{
    if (!table->rows.count)
        return;
    statement.kind = CB_STATEMENT_TABLE;
    statement.table = malloc(sizeof(*statement.table));
    if (!cb_text_require(statement.table) || !cb_text_push(&description->statements, statement)) {
        free(statement.table);
        cb_vector_deinit(&table->rows);
        return;
    }
    *statement.table = *table;
    memset(&table->rows, 0, sizeof(table->rows));
}

static void print_passage(const struct cb_statement *statement, const struct cb_terminal *terminal)
{
    for (const struct cb_remark *remark = statement->remarks;
         remark < statement->remarks + CB_MAX_REMARKS; remark++) {
        const char *text = remark->shortened ?: remark->text;
        if (!text || !*text)
            continue;
        const char *indent = cb_format("   %*s", statement->label_width, "");
        if (remark->is_command)
            fprintf(terminal->out, "%s%s:\n%s%s\n", indent, remark->label, indent,
                    cb_printable(text));
        else
            cb_print_labelled(terminal, cb_format("   %-*s", statement->label_width, remark->label),
                              text);
    }
}

void cb_print_description(struct cb_report_description *description,
                          const struct cb_terminal *terminal)
{
    cb_vector_for_each (statement, &description->statements) {
        if (statement->is_spaced || statement->title)
            fputc('\n', terminal->out);
        if (statement->title)
            cb_print_line(terminal, CB_BOLD, statement->title);
        switch (statement->kind) {
        case CB_STATEMENT_NOTE:
            cb_print_paragraph(terminal, statement->style, statement->text);
            break;
        case CB_STATEMENT_LINE:
            cb_print_line(terminal, statement->style, statement->text);
            break;
        case CB_STATEMENT_TABLE:
            cb_table_print(statement->table, terminal);
            break;
        case CB_STATEMENT_PASSAGE:
            print_passage(statement, terminal);
            break;
        }
    }
    cb_report_description_deinit(description);
}
