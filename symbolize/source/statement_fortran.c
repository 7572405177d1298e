/* SPDX-License-Identifier: MIT */
/** @file Statements of Fortran. Blanks mean nothing in fixed form, so they are dropped first. */
#include "symbolize/source/statement.h"

#include <ctype.h>
#include <strings.h>

enum {
    LONGEST_STATEMENT = 8192,
    MOST_CONTINUATIONS = 255,
    FIXED_FORM_MARGIN = 6
};

struct span {
    const char *start, *end;
};

struct file {
    struct span text;
    bool fixed_form;
};

static struct span line_from(const struct file *file, const char *start)
{
    return (struct span){start, memchr(start, '\n', file->text.end - start) ?: file->text.end};
}

/* Moves to the next or the previous line. False at either end of the file. */
static bool step(const struct file *file, struct span *line, bool forward)
{
    if (forward ? line->end == file->text.end : line->start == file->text.start)
        return false;
    const char *start = file->text.start;
    const char *newline = forward ? line->end : memrchr(start, '\n', line->start - 1 - start);
    *line = line_from(file, newline ? newline + 1 : start);
    return true;
}

static bool is_blank(char c)
{
    return (unsigned char)c <= ' ' || (c & 0x80);
}

/* The line without its margin, its comment and the blanks around it. */
static struct span code_of(const struct file *file, struct span line)
{
    if (line.start == line.end || *line.start == '#' ||
        (file->fixed_form && strchr("cC*!", *line.start)))
        return (struct span){line.end, line.end};
    if (file->fixed_form) {
        size_t margin = CB_MIN(line.end - line.start, FIXED_FORM_MARGIN);
        const char *tab = memchr(line.start, '\t', margin);
        if (memchr(line.start, '!', CB_MIN(margin, FIXED_FORM_MARGIN - 1)))
            return (struct span){line.end, line.end};
        line.start = !tab ? line.start + margin
                          : tab + 1 + (tab + 1 < line.end && isdigit((unsigned char)tab[1]));
    }
    char quote = '\0';
    for (const char *next = line.start; next < line.end; next++) {
        if (*next == '!' && !quote)
            line.end = next;
        else if (quote ? *next == quote : *next == '"' || *next == '\'')
            quote = quote ? '\0' : *next;
    }
    while (line.start < line.end && is_blank(*line.start))
        line.start++;
    while (line.start < line.end && is_blank(line.end[-1]))
        line.end--;
    return line;
}

static bool has_code(const struct file *file, struct span line)
{
    struct span code = code_of(file, line);
    return code.start < code.end;
}

static bool step_to_code(const struct file *file, struct span *line, bool forward)
{
    while (step(file, line, forward)) {
        if (has_code(file, *line))
            return true;
    }
    return false;
}

/* Both lines have code. */
static bool continues(const struct file *file, struct span upper, struct span lower)
{
    if (!file->fixed_form)
        return code_of(file, upper).end[-1] == '&';
    const char *tab = memchr(lower.start, '\t', CB_MIN(lower.end - lower.start, FIXED_FORM_MARGIN));
    if (tab)
        return tab[1] >= '1' && tab[1] <= '9';
    return !strchr(" 0", lower.start[FIXED_FORM_MARGIN - 1]);
}

/* Joins the lines of the statement around @p line, without blanks and strings. */
static struct span join_lines(const struct file *file, struct span line, char *buffer)
{
    struct span other = line;
    for (int i = 0; i < MOST_CONTINUATIONS && step_to_code(file, &other, false) &&
                    continues(file, other, line);
         i++)
        line = other;
    size_t length = 0;
    char quote = '\0';
    do {
        struct span code = code_of(file, line);
        for (const char *next = code.start; next < code.end && length < LONGEST_STATEMENT; next++) {
            if (quote ? *next == quote : *next == '"' || *next == '\'')
                quote = quote ? '\0' : *next;
            else if (!quote && !is_blank(*next) && *next != '&')
                buffer[length++] = *next;
        }
        other = line;
    } while (step_to_code(file, &line, true) && continues(file, other, line));
    return (struct span){buffer, buffer + length};
}

/* The first @p mark outside brackets, or the end. */
static const char *find_mark(struct span span, char mark)
{
    int depth = 0;
    for (const char *next = span.start; next < span.end; next++) {
        if (*next == mark && !depth)
            return next;
        depth += (*next == '(' || *next == '[') - (*next == ')' || *next == ']');
    }
    return span.end;
}

static bool has_mark(struct span span, char mark)
{
    return find_mark(span, mark) < span.end;
}

/* Removes and returns what comes before @p mark, and removes the mark. */
static struct span take_until(struct span *span, char mark)
{
    struct span taken = {span->start, find_mark(*span, mark)};
    span->start = taken.end + (taken.end < span->end);
    return taken;
}

static bool take_word(struct span *span, const char *word)
{
    size_t length = strlen(word);
    if ((size_t)(span->end - span->start) < length || strncasecmp(span->start, word, length) != 0)
        return false;
    span->start += length;
    return true;
}

/* Adds `a(i)%b` for `a(i)%b(n)`. */
static struct cb_target *add_target(struct cb_source_statement *statement, struct span item)
{
    if (item.start == item.end || !isalpha((unsigned char)*item.start) ||
        statement->count == CB_MOST_TARGETS)
        return NULL;
    struct span last = item;
    while (has_mark(last, '%'))
        take_until(&last, '%');
    const char *end = CB_MIN(find_mark(last, '('), find_mark(last, '['));
    struct cb_target *target = &statement->targets[statement->count++];
    *target = (struct cb_target){0};
    cb_short_text_append_bytes(&target->name, item.start, end - item.start);
    return target;
}

/* Removes and returns everything up to a double colon, if there is one. */
static struct span take_type(struct span *span)
{
    struct span rest = *span, type = take_until(&rest, ':');
    if (!take_word(&rest, ":"))
        return (struct span){span->start, span->start};
    *span = rest;
    return type;
}

static void parse_allocate(struct span list, struct cb_source_statement *statement)
{
    take_type(&list);
    while (list.start < list.end) {
        struct span item = take_until(&list, ',');
        if (!has_mark(item, '='))
            add_target(statement, item);
    }
}

static bool take_old_style_type(struct span *span)
{
    if (has_mark(*span, '=') ||
        !(take_word(span, "real") || take_word(span, "integer") || take_word(span, "complex") ||
          take_word(span, "logical") || take_word(span, "doubleprecision") ||
          take_word(span, "dimension")))
        return false;
    if (take_word(span, "("))
        take_until(span, ')');
    while (span->start < span->end && !isalpha((unsigned char)*span->start))
        span->start++;
    return true;
}

/* Automatic arrays go on the heap. Which ones are automatic, the text alone does not show. */
static bool parse_declaration(struct span span, struct cb_source_statement *statement)
{
    struct span type = take_type(&span);
    if (type.start == type.end && !take_old_style_type(&span))
        return false;
    bool all_are_arrays = false;
    while (type.start < type.end) {
        struct span attribute = take_until(&type, ',');
        all_are_arrays |= take_word(&attribute, "dimension(");
    }
    while (span.start < span.end) {
        struct span item = take_until(&span, ',');
        struct cb_target *target =
            all_are_arrays || has_mark(item, '(') ? add_target(statement, item) : NULL;
        if (target)
            target->guessed = true;
    }
    return true;
}

static void parse_one(struct span span, const struct cb_call *call,
                      struct cb_source_statement *statement)
{
    while (span.start < span.end && isdigit((unsigned char)*span.start))
        span.start++;
    if (take_word(&span, "if("))
        take_until(&span, ')');
    bool assigns = has_mark(span, '=');
    struct cb_target *target;
    if (!assigns && take_word(&span, "allocate(")) {
        parse_allocate(take_until(&span, ')'), statement);
    } else if (!assigns && take_word(&span, "call")) {
        if (call->has_tail_call)
            return;
        take_until(&span, '(');
        struct span arguments = take_until(&span, ')'), argument = {0};
        for (unsigned i = 0; i < CB_MIN(call->out_argument, CB_MOST_TARGETS); i++)
            argument = take_until(&arguments, ',');
        if (!has_mark(argument, '=') && (target = add_target(statement, argument)))
            target->passed = true;
    } else if (!parse_declaration(span, statement) && assigns) {
        /* Assignment to a whole allocatable array allocates it; to a section, only a temporary. */
        struct span left = take_until(&span, '=');
        if (left.start < left.end && left.end[-1] != ')' && (target = add_target(statement, left)))
            target->guessed = true;
    }
}

void cb_parse_fortran_statement(const char *text, size_t size, bool fixed_form,
                                const struct cb_call *call, struct cb_source_statement *ret)
{
    ret->count = ret->function_lines = 0;
    struct file file = {{text, text + size}, fixed_form};
    struct span line = line_from(&file, text);
    unsigned number = 1;
    while (number < call->line && step(&file, &line, true))
        number++;
    if (number != call->line || !has_code(&file, line))
        return;

    char buffer[LONGEST_STATEMENT];
    for (struct span all = join_lines(&file, line, buffer); all.start < all.end;)
        parse_one(take_until(&all, ';'), call, ret);

    while (call->function_line && step(&file, &line, true)) {
        struct span code = code_of(&file, line);
        number++;
        if (!take_word(&code, "end"))
            continue;
        take_word(&code, " ");
        if (code.start == code.end || take_word(&code, "sub") || take_word(&code, "function") ||
            take_word(&code, "program")) {
            ret->function_lines = number - call->function_line + 1;
            break;
        }
    }
}
