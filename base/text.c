/* SPDX-License-Identifier: MIT */
#include "base/text.h"

#include <inttypes.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <wchar.h>

#include "base/arena.h"

static struct cb_arena strings;
static bool text_was_lost;

bool cb_text_require(bool allocated)
{
    text_was_lost |= !allocated;
    return allocated;
}

struct cb_error *cb_text_error(void)
{
    return text_was_lost ? &cb_out_of_memory : NULL;
}

const char *cb_format(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    CB_AUTO_FREE char *formatted = length < 0 ? NULL : text;
    const char *kept = formatted ? cb_arena_strdup(&strings, formatted) : NULL;
    return cb_text_require(kept) ? kept : "";
}

/** Returns the length of the character at @p text, or 0 if it is not well-formed. */
static size_t decode(const char *text, uint32_t *ret)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    unsigned char lead = *text;
    *ret = lead;
    if (lead < 0x80)
        return 1;
    size_t length = lead >= 0xf8 ? 0 : lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : lead >= 0xc0 ? 2 : 0;
    uint32_t code = lead & 0x7fu >> length;
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    *ret = code;
    return code < least[length] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000) ? 0
                                                                                        : length;
}

/** Controls, and the characters that reorder or break a line. */
static bool is_control(uint32_t code)
{
    static const uint32_t ranges[][2] = {{0, 0x1f},        {0x7f, 0x9f},     {0x61c, 0x61c},
                                         {0x200e, 0x200f}, {0x2028, 0x202e}, {0x2066, 0x206f}};
    for (size_t i = 0; i < CB_ARRAY_SIZE(ranges); i++) {
        if (code >= ranges[i][0] && code <= ranges[i][1])
            return true;
    }
    return false;
}

static const char *escape(const char *text, bool controls)
{
    const char *next = text;
    while (*next >= ' ' && *next < 0x7f)
        next++;
    if (!*next)
        return text;
    char *escaped = cb_arena_alloc(&strings, strlen(text) * 4 + 1), *out = escaped;
    if (!cb_text_require(escaped))
        return "";
    while (*text) {
        uint32_t code;
        size_t length = decode(text, &code);
        if (controls && *text == '\t') {
            *out++ = ' ';
            text++;
        } else if (!length || (controls && is_control(code))) {
            out += sprintf(out, "\\x%02x", (unsigned char)*text++);
        } else {
            out = mempcpy(out, text, length);
            text += length;
        }
    }
    return escaped;
}

const char *cb_valid_utf8(const char *text)
{
    return escape(text, false);
}

const char *cb_printable(const char *text)
{
    return escape(text, true);
}

/** Steps over a character and returns its width. */
static size_t take_character(const char **text)
{
    uint32_t code;
    size_t length = decode(*text, &code);
    *text += CB_MAX(length, 1);
    if (code < 0x80)
        return 1;
    static locale_t utf8;
    if (!utf8 && !(utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL)))
        return 1;
    locale_t previous = uselocale(utf8);
    int width = wcwidth((wchar_t)code);
    uselocale(previous);
    return width < 0 ? 1 : width;
}

size_t cb_text_width(const char *text)
{
    size_t width = 0;
    while (*text)
        width += take_character(&text);
    return width;
}

const char *cb_shorten(const char *text, size_t width, bool keep_end, bool unicode)
{
    size_t whole = cb_text_width(text);
    if (whole <= width)
        return text;
    const char *mark = unicode ? "\u2026" : "..", *cut = text;
    if (width < cb_text_width(mark))
        return "";
    size_t room = width - cb_text_width(mark);
    if (keep_end) {
        while (whole > room)
            whole -= take_character(&cut);
        return cb_format("%s%s", mark, cut);
    }
    size_t used = 0;
    for (const char *next = text; (used += take_character(&next)) <= room;)
        cut = next;
    return cb_format("%.*s%s", (int)(cut - text), text, mark);
}

const char *cb_format_count(uint64_t count)
{
    return count < 1000
               ? cb_format("%" PRIu64, count)
               : cb_format("%s,%03u", cb_format_count(count / 1000), (unsigned)(count % 1000));
}

const char *cb_format_amount(uint64_t count)
{
    if (count < 1000000)
        return cb_format_count(count);
    double amount = (double)count / 1e6;
    const char *multiple = "MGTPE";
    for (; amount >= 999.5; multiple++)
        amount /= 1000;
    return cb_format("%.*f%c", amount < 9.995 ? 2 : amount < 99.95, amount, *multiple);
}

const char *cb_format_bytes(uint64_t bytes)
{
    static const char *const units[] = {"B", "KB", "MB", "GB", "TB", "PB", "EB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 1023.5; unit++)
        amount /= 1024;
    return cb_format("%.*f %s", unit && amount < 9.95, amount, units[unit]);
}

const char *cb_format_duration(uint64_t nanoseconds)
{
    double milliseconds = (double)nanoseconds / 1e6;
    if (milliseconds < 999.5)
        return cb_format("%.*f ms", milliseconds < 9.95, milliseconds);
    return cb_format("%.*f s", milliseconds < 1e5 ? 2 : 0, milliseconds / 1000);
}

const char *cb_format_seconds(double seconds)
{
    if (seconds < 999.5e-6)
        return seconds >= 0.5e-6 ? cb_format("%.0f us", seconds * 1e6)
               : seconds > 0     ? "<1 us"
                                 : "0";
    if (seconds < 99.95e-3)
        return cb_format("%.*f ms", seconds < 9.995e-3 ? 2 : 1, seconds * 1e3);
    return cb_format_duration((uint64_t)CB_MIN(seconds * 1e9, 0x1p63));
}

const char *cb_format_share(double share)
{
    return share > 0 && share < 0.0005 ? "<0.1%" : cb_format("%.1f%%", share * 100);
}

const char *cb_format_plural(uint64_t count, const char *noun)
{
    return cb_format("%s %s%s", cb_format_count(count), noun, count == 1 ? "" : "s");
}

const char *cb_quote_words(char *const *words)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%";
    size_t capacity = 1;
    for (char *const *word = words; *word; word++)
        capacity += strlen(*word) * 4 + 3;
    char *line = cb_arena_alloc(&strings, capacity), *out = line;
    if (!cb_text_require(line))
        return "";
    for (char *const *word = words; *word; word++) {
        const char *quote = **word && !(*word)[strspn(*word, plain)] ? "" : "'";
        out += sprintf(out, "%s%s", word == words ? "" : " ", quote);
        for (const char *next = *word; *next; next++)
            out += sprintf(out, *next == '\'' ? "'\\'%c" : "%c", *next);
        out = stpcpy(out, quote);
    }
    return line;
}
