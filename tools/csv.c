/* SPDX-License-Identifier: MIT */
#include "tools/csv.h"

#include "tools/text.h"

void cb_csv_text(FILE *stream, const char *raw, char after)
{
    const char *text = cb_printable(raw ?: "");
    /* A spreadsheet would run it as a formula. */
    char first = text[strspn(text, " ")];
    bool formula = first && strchr("=+-@", first);
    /* Some spreadsheets split at semicolons. */
    const char *quote = formula || strpbrk(text, ",;\"") ? "\"" : "";
    fprintf(stream, "%s%s", quote, formula ? "'" : "");
    for (; *text; text++)
        fprintf(stream, *text == '"' ? "\"%c" : "%c", *text);
    fprintf(stream, "%s%c", quote, after);
}
