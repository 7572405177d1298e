/* SPDX-License-Identifier: MIT */
#include "symbolize/source/tokens.h"

#include "base/words.h"

struct scanner {
    const char *text;
    size_t size, next, line_start;
    uint32_t line;
    /** Between Rust's `let` and its `=`, where `>=` is the end of a type and then that `=`. */
    bool in_let;
};

static char peek(const struct scanner *scanner, size_t ahead)
{
    return ahead < scanner->size - scanner->next ? scanner->text[scanner->next + ahead] : '\0';
}

static void advance(struct scanner *scanner, size_t count)
{
    for (; count && scanner->next < scanner->size; count--) {
        if (scanner->text[scanner->next++] == '\n') {
            scanner->line++;
            scanner->line_start = scanner->next;
        }
    }
}

static void advance_past(struct scanner *scanner, const char *end, size_t length)
{
    const char *from = scanner->text + scanner->next;
    const char *found = memmem(from, scanner->size - scanner->next, end, length);
    advance(scanner, found ? found - from + length : SIZE_MAX);
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_word_byte(char c)
{
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || is_digit(c) || c == '_' || c == '$' ||
           (c & 0x80);
}

/* Stops before @p end or the end of the line, whichever comes first without a backslash. */
static void advance_to(struct scanner *scanner, char end)
{
    for (char c; scanner->next < scanner->size && (c = peek(scanner, 0)) != end && c != '\n';) {
        bool crlf = peek(scanner, 1) == '\r' && peek(scanner, 2) == '\n';
        advance(scanner, c != '\\' ? 1 : crlf ? 3 : 2);
    }
}

static bool skip_comment(struct scanner *scanner)
{
    if (peek(scanner, 0) != '/')
        return false;
    if (peek(scanner, 1) == '/') {
        advance_to(scanner, '\n');
    } else if (peek(scanner, 1) == '*') {
        advance(scanner, 2);
        advance_past(scanner, "*/", 2);
    } else {
        return false;
    }
    return true;
}

static void scan_raw_string(struct scanner *scanner)
{
    char end[20] = ")";
    size_t length = 1;
    for (; length < sizeof(end) - 1 && peek(scanner, length) != '('; length++)
        end[length] = peek(scanner, length);
    end[length] = '"';
    advance(scanner, length);
    advance_past(scanner, end, length + 1);
}

static enum cb_token_kind scan_token(struct scanner *scanner)
{
    const char *start = scanner->text + scanner->next;
    char first = *start;
    if (is_word_byte(first)) {
        /* An apostrophe inside a number separates digits. */
        while (is_word_byte(peek(scanner, 0)) ||
               (is_digit(first) && peek(scanner, 0) == '\'' && is_word_byte(peek(scanner, 1))))
            scanner->next++;
        size_t length = scanner->text + scanner->next - start;
        scanner->in_let |= cb_find_word(start, length, "let", strncmp);
        if (peek(scanner, 0) != '"' || !cb_find_word(start, length, "R LR uR UR u8R", strncmp))
            return is_digit(first) ? CB_TOKEN_LITERAL : CB_TOKEN_WORD;
        scan_raw_string(scanner);
        return CB_TOKEN_LITERAL;
    }
    /* Any other apostrophe starts one of Rust's lifetimes. */
    if (first == '"' || (first == '\'' && (peek(scanner, 1) == '\\' || peek(scanner, 2) == '\''))) {
        advance(scanner, 1);
        advance_to(scanner, first);
        advance(scanner, peek(scanner, 0) == first);
        return CB_TOKEN_LITERAL;
    }
    char second = peek(scanner, 1);
    bool is_pair = (second == '=' && strchr("=!<>+-*/%&|^", first)) ||
                   (second == first && strchr(":&|+-", first)) || (first == '-' && second == '>');
    is_pair &= !(scanner->in_let && first == '>');
    scanner->in_let &= !strchr("={;", first);
    scanner->next += is_pair ? 2 : 1;
    return CB_TOKEN_MARK;
}

/* Conditional compilation can leave brackets unbalanced, so only a brace closes another kind. */
static void pair_brackets(struct cb_tokens *tokens)
{
    struct cb_token *list = tokens->list.items;
    int32_t open = -1;
    for (size_t i = 0; i < tokens->list.count; i++) {
        char c = tokens->text[list[i].offset];
        while (c == '}' && open >= 0 && tokens->text[list[open].offset] != '{')
            open = list[open].parent;
        char opener = c == ')' ? '(' : c == ']' ? '[' : c == '}' ? '{' : '\0';
        if (opener && open >= 0 && tokens->text[list[open].offset] == opener) {
            list[open].partner = i;
            list[i].partner = open;
            open = list[open].parent;
        }
        list[i].parent = open;
        if (c == '(' || c == '[' || c == '{')
            open = i;
    }
}

bool cb_tokens_init(struct cb_tokens *tokens, const char *text, size_t size)
{
    *tokens = (struct cb_tokens){.text = text};
    if (size > INT32_MAX)
        return false;
    struct scanner scanner = {.text = text, .size = size, .line = 1};
    if (size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0)
        scanner.next = scanner.line_start = 3;

    bool in_directive = false;
    while (scanner.next < size) {
        unsigned char c = peek(&scanner, 0);
        if (c == '\\') {
            advance(&scanner, peek(&scanner, 1) == '\r' ? 3 : 2);
        } else if (c <= ' ' || c == '#') {
            in_directive = c == '#' || (in_directive && c != '\n');
            advance(&scanner, 1);
        } else if (!skip_comment(&scanner)) {
            struct cb_token token = {.offset = scanner.next,
                                     .line = scanner.line,
                                     .column = scanner.next - scanner.line_start + 1,
                                     .partner = -1};
            token.kind = scan_token(&scanner);
            token.length = scanner.next - token.offset;
            if (!in_directive && !cb_vector_push(&tokens->list, token)) {
                cb_tokens_deinit(tokens);
                return false;
            }
        }
    }
    pair_brackets(tokens);
    return true;
}

void cb_tokens_deinit(struct cb_tokens *tokens)
{
    cb_vector_deinit(&tokens->list);
}

int cb_first_token_from(const struct cb_tokens *tokens, unsigned line)
{
    size_t low = 0, high = tokens->list.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (tokens->list.items[middle].line < line)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct cb_token *cb_token_at(const struct cb_tokens *tokens, int index)
{
    static const struct cb_token none = {.partner = -1, .parent = -1};
    return index >= 0 && (size_t)index < tokens->list.count ? &tokens->list.items[index] : &none;
}

bool cb_token_is(const struct cb_tokens *tokens, int index, const char *spellings)
{
    const struct cb_token *token = cb_token_at(tokens, index);
    return token->kind &&
           cb_find_word(tokens->text + token->offset, token->length, spellings, strncmp);
}
