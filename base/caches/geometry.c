/* SPDX-License-Identifier: MIT */
#include "base/caches/geometry.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/words.h"

#define MAX_LINES (1u << 25)
#define MAX_TLB_ENTRIES (1u << 16)
#define MIN_LINE_SIZE 4
#define MAX_LINE_SIZE 4096
#define MAX_PAGE_SIZE (1ULL << 34)
#define MAX_FIELDS 5
#define LONGEST_SPEC 4096

static const char *const policy_names[CB_POLICIES] = {"lru", "plru", "fifo", "random"};

/** The last level of each is the part that one core can reach. */
static const struct preset {
    const char *name, *spec;
} presets[] = {
    {"generic", "L1=32K:8:64,L2=1M:16:64,L3=32M:16:64"},
    {"zen3", "L1=32K:8:64,L2=512K:8:64,L3=32M:16:64"},
    {"zen4", "L1=32K:8:64,L2=1M:8:64,L3=32M:16:64"},
    {"zen5", "L1=48K:12:64,L2=1M:16:64,L3=32M:16:64"},
    {"skylake", "L1=32K:8:64,L2=1M:16:64,L3=33M:11:64"},
    {"icelake", "L1=48K:12:64,L2=1280K:20:64,L3=54M:12:64"},
    {"sapphirerapids", "L1=48K:12:64,L2=2M:16:64,L3=105M:15:64"},
    {"graviton3", "L1=64K:4:64,L2=1M:8:64,L3=32M:16:64"},
};

struct parser {
    const char *host_folder;
    struct cb_geometry *geometry;
    /** Kept apart until the levels are all known. Absent while it has no sets. */
    struct cb_shape tlb;
};

static struct cb_error *parse_items(struct parser *parser, const char *spec);

/** Strips the spaces around @p text, in place. */
static char *trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (size_t end = strlen(text); end && isspace((unsigned char)text[end - 1]);)
        text[--end] = '\0';
    return text;
}

/** Reads "48K", "1.25 MiB", "64b", or with @p words "8-way". Multiples are powers of 1024. */
static struct cb_error *parse_number(const char *what, char *text, const char *words, uint64_t *ret)
{
    char *unit;
    size_t digits = strspn(text, "0123456789.");
    long double number = strtold(text, &unit);
    bool valid = digits && unit == text + digits;
    unit += strspn(unit, " \t-");
    const char *const multiples = "kmgt";
    const char *multiple = *unit ? strchr(multiples, tolower((unsigned char)*unit)) : NULL;
    if (multiple) {
        number *= powl(1024, multiple - multiples + 1);
        unit += 1 + (tolower((unsigned char)unit[1]) == 'i');
    }
    if (!valid || (*unit && !cb_is_spelling_of(unit, words)))
        return cb_error_create("the %s '%s' is not a number", what, text);
    if (number < 1 || number != floorl(number))
        return cb_error_create("the %s must be a whole number above 0, not '%s'", what, text);
    if (number > 0x1p60L)
        return cb_error_create("the %s '%s' is far too large", what, text);
    *ret = (uint64_t)number;
    return NULL;
}

struct cb_error *cb_parse_size(const char *what, char *text, uint64_t *ret)
{
    return parse_number(what, trim(text), "b byte bytes", ret);
}

/** Sets @p replaces_ret for a replacement policy, as opposed to a write policy. */
static struct cb_error *parse_policy(const char *word, struct cb_shape *shape, bool *replaces_ret)
{
    static const char *const spellings[CB_POLICIES] = {"lru", "plru tree-plru treeplru tree",
                                                       "fifo", "random rand"};
    for (int policy = 0; policy < CB_POLICIES; policy++) {
        if (cb_is_spelling_of(word, spellings[policy])) {
            shape->policy = policy;
            *replaces_ret = true;
            return NULL;
        }
    }
    shape->write_through = cb_is_spelling_of(word, "wt write-through writethrough");
    if (shape->write_through || cb_is_spelling_of(word, "wb write-back writeback"))
        return NULL;
    return cb_error_create("'%s' is no policy; there are lru, plru, fifo, random, wb and wt", word);
}

/** @p ways is 0 for a fully associative cache. */
static struct cb_error *set_dimensions(struct cb_shape *shape, uint64_t lines, uint64_t ways,
                                       uint64_t most_lines, const char *noun)
{
    if (lines > most_lines)
        return cb_error_create("%" PRIu64 " %s are too many to simulate; the limit is %" PRIu64,
                               lines, noun, most_lines);
    ways = ways ?: CB_MAX(lines, 1);
    if (ways > lines)
        return cb_error_create("%" PRIu64 " ways are more than its %" PRIu64 " %s", ways, lines,
                               noun);
    if (!ways || lines % ways)
        return cb_error_create("its %" PRIu64 " %s do not divide into sets of %" PRIu64 " ways",
                               lines, noun, ways);
    shape->ways = ways;
    shape->sets = lines / ways;
    return NULL;
}

static struct cb_error *parse_shape(char *text, bool tlb, struct cb_shape *shape)
{
    char *fields[MAX_FIELDS];
    size_t count = 0;
    while (text && count < MAX_FIELDS)
        fields[count++] = trim(strsep(&text, ":"));
    if (count < 3 || text)
        return cb_error_create(tlb ? "expected ENTRIES:WAYS:PAGE[:POLICY], as in TLB=64:4:4K"
                                   : "expected SIZE:WAYS:LINE[:POLICY], as in L1=48K:12:64");
    uint64_t size = 0, ways = 1, line = 0;
    const char *line_noun = tlb ? "page size" : "line size";
    CB_TRY(tlb ? parse_number("entry count", fields[0], "entries", &size)
               : cb_parse_size("size", fields[0], &size));
    if (cb_is_spelling_of(fields[1], "full fully fa"))
        ways = 0;
    else if (!cb_is_spelling_of(fields[1], "direct dm"))
        CB_TRY(parse_number("way count", fields[1], "w way ways", &ways));
    CB_TRY(cb_parse_size(line_noun, fields[2], &line));
    bool replaces[MAX_FIELDS - 3] = {0};
    for (size_t i = 3; i < count; i++)
        CB_TRY(parse_policy(fields[i], shape, &replaces[i - 3]));
    if (count == MAX_FIELDS && replaces[0] == replaces[1] && strcasecmp(fields[3], fields[4]) != 0)
        return cb_error_create("'%s' and '%s' contradict each other", fields[3], fields[4]);

    uint64_t longest = tlb ? MAX_PAGE_SIZE : MAX_LINE_SIZE;
    if (line & (line - 1) || line < MIN_LINE_SIZE || line > longest)
        return cb_error_create("the %s must be a power of two from %d to %" PRIu64 ", not %" PRIu64,
                               line_noun, MIN_LINE_SIZE, longest, line);
    shape->line_bits = __builtin_ctzll(line);
    if (tlb && shape->write_through)
        return cb_error_create("a TLB has no write policy");
    if (tlb)
        return set_dimensions(shape, size, ways, MAX_TLB_ENTRIES, "entries");
    if (size % line)
        return cb_error_create("%" PRIu64 " bytes are no whole number of %" PRIu64 "-byte lines",
                               size, line);
    return set_dimensions(shape, size / line, ways, MAX_LINES, "lines");
}

static struct cb_error *name_shape(const struct parser *parser, const char *name,
                                   struct cb_shape *shape)
{
    if (!name) {
        snprintf(shape->name, sizeof(shape->name), "L%u", parser->geometry->level_count % 8 + 1);
        return NULL;
    }
    size_t length = 0;
    for (; length < sizeof(shape->name) - 1 &&
           (isalnum((unsigned char)name[length]) || name[length] == '_');
         length++)
        shape->name[length] = (char)toupper((unsigned char)name[length]);
    if (!length || name[length])
        return cb_error_create("a name is up to %zu letters and digits", sizeof(shape->name) - 1);
    return NULL;
}

static struct cb_error *add_shape(struct parser *parser, const char *name, char *text)
{
    struct cb_geometry *geometry = parser->geometry;
    struct cb_shape shape = {0};
    CB_TRY(name_shape(parser, name, &shape));
    bool tlb = strstr(shape.name, "TLB");
    CB_TRY(parse_shape(text, tlb, &shape));
    if (tlb && parser->tlb.sets)
        return cb_error_create("there can be only one TLB");
    if (tlb) {
        parser->tlb = shape;
        return NULL;
    }
    for (unsigned i = 0; i < geometry->level_count; i++) {
        if (strcmp(geometry->units[i].name, shape.name) == 0)
            return cb_error_create("%s is given twice", shape.name);
        if (shape.line_bits < geometry->units[i].line_bits)
            return cb_error_create("its lines are shorter than those of %s, which it has to fill",
                                   geometry->units[i].name);
    }
    if (geometry->level_count == CB_MAX_CACHE_LEVELS)
        return cb_error_create("there can be at most %d levels", CB_MAX_CACHE_LEVELS);
    geometry->units[geometry->level_count++] = shape;
    return NULL;
}

/** For a level that the host lists without a size: a usual one, between its neighbours' sizes. */
static uint64_t guess_size(const struct cb_host_cache *caches, size_t count, size_t level)
{
    static const uint64_t usual[CB_MAX_CACHE_LEVELS] = {32 << 10, 1 << 20, 32 << 20, 128 << 20};
    uint64_t size = CB_MAX(usual[level], level ? 2 * caches[level - 1].size : 0);
    for (size_t outer = level + 1; outer < count; outer++) {
        if (caches[outer].size)
            size = CB_MIN(size, caches[outer].size >> (outer - level));
    }
    return size;
}

static struct cb_error *add_host(struct parser *parser)
{
    struct cb_host_cache caches[CB_MAX_CACHE_LEVELS];
    size_t count = cb_read_host_caches(parser->host_folder, caches);
    parser->geometry->origin =
        count ? CB_HOST_ORIGIN : "generic, since this host does not list its caches";
    if (!count)
        return parse_items(parser, presets[0].spec);
    uint64_t line = 0;
    for (size_t i = count; i--;)
        line = caches[i].line_size ?: line;
    for (size_t i = 0; i < count; i++) {
        /* Hypervisors leave fields out, and give sizes that are no whole number of sets. */
        if (!caches[i].size) {
            caches[i].size = guess_size(caches, count, i);
            parser->geometry->origin =
                CB_HOST_ORIGIN ", with a guess where it does not list a size";
        }
        line = caches[i].line_size ?: line ?: 64;
        uint64_t ways = caches[i].ways ?: 8;
        uint64_t size = CB_MAX(caches[i].size / (line * ways), 1) * line * ways;
        char text[64];
        snprintf(text, sizeof(text), "%" PRIu64 ":%" PRIu64 ":%" PRIu64, size, ways, line);
        CB_TRY(add_shape(parser, NULL, text));
    }
    return NULL;
}

static struct cb_error *add_word(struct parser *parser, const char *word)
{
    if (cb_is_spelling_of(word, "prefetch prefetcher")) {
        parser->geometry->prefetcher = true;
        return NULL;
    }
    if (cb_is_spelling_of(word, "host native"))
        return add_host(parser);
    char names[256] = "host";
    for (size_t i = 0; i < CB_ARRAY_SIZE(presets); i++) {
        if (strcasecmp(word, presets[i].name) == 0) {
            parser->geometry->origin = presets[i].name;
            return parse_items(parser, presets[i].spec);
        }
        snprintf(names + strlen(names), sizeof(names) - strlen(names), ", %s", presets[i].name);
    }
    return cb_error_create("expected NAME=SIZE:WAYS:LINE, as in L1=48K:12:64, or one of %s", names);
}

static struct cb_error *parse_item(struct parser *parser, char *item)
{
    if (!strpbrk(item, ":="))
        return add_word(parser, item);
    const char *name = strchr(item, '=') ? trim(strsep(&item, "=")) : NULL;
    return add_shape(parser, name, item);
}

#define SPACES " \t\r"

/** Whether the word at @p text belongs to the number before it, as in "64 bytes". */
static bool is_unit(const char *text)
{
    char word[8] = "";
    size_t length = strcspn(text, SPACES ",;\n:=");
    if (length < sizeof(word))
        memcpy(word, text, length);
    return cb_is_spelling_of(word, "b byte bytes k kb kib m mb mib g gb gib");
}

/** Items end at a comma, a semicolon or a line's end, and at a space once they are whole. */
static size_t item_length(const char *text)
{
    size_t length = strcspn(text, ",;\n"), colons = 0;
    bool named = false;
    for (size_t i = 1; i < length; i++) {
        colons += text[i] == ':';
        named |= text[i] == '=';
        if (!strchr(SPACES, text[i]) || strchr(SPACES ":=", text[i - 1]))
            continue;
        const char *next = text + i + strspn(text + i, SPACES);
        bool whole = colons >= 2 || (!colons && !named && isalpha((unsigned char)*text));
        if (whole && *next != ':' && *next != '=' && !is_unit(next))
            return i;
    }
    return length;
}

static struct cb_error *parse_items(struct parser *parser, const char *spec)
{
    while (*(spec += strspn(spec, ",; \t\r\n"))) {
        size_t length = item_length(spec);
        CB_AUTO_FREE char *copy = strndup(spec, length);
        CB_TRY_ALLOC(copy);
        char *item = trim(copy);
        int shown = (int)strlen(item);
        struct cb_error *error = parse_item(parser, item);
        if (error)
            return cb_error_wrap(error, "%.*s", shown, spec);
        spec += length;
    }
    return NULL;
}

struct cb_error *cb_parse_geometry(const char *spec, const char *host_folder,
                                   struct cb_geometry *ret)
{
    *ret = (struct cb_geometry){0};
    if (strlen(spec) > LONGEST_SPEC)
        return cb_error_create("a SPEC has at most %d characters", LONGEST_SPEC);
    struct parser parser = {.host_folder = host_folder, .geometry = ret};
    CB_TRY(parse_items(&parser, spec));
    if (!ret->level_count && !parser.tlb.sets && !ret->prefetcher)
        return cb_error_create("no cache is given; write NAME=SIZE:WAYS:LINE, as in L1=48K:12:64");
    if (!ret->level_count)
        CB_TRY(add_host(&parser));
    ret->unit_count = ret->level_count;
    if (parser.tlb.sets)
        ret->units[ret->unit_count++] = parser.tlb;
    return NULL;
}

static CB_PRINTF(2, 3) void append(char *text, const char *format, ...)
{
    size_t used = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + used, CB_GEOMETRY_TEXT_SIZE - used, format, arguments);
    va_end(arguments);
}

static void append_size(char *text, uint64_t size)
{
    static const char *const multiples[] = {"", "K", "M", "G"};
    size_t multiple = 0;
    for (; size % 1024 == 0 && multiple + 1 < CB_ARRAY_SIZE(multiples); size /= 1024)
        multiple++;
    append(text, "%" PRIu64 "%s", size, multiples[multiple]);
}

void cb_format_geometry(const struct cb_geometry *geometry, char ret[CB_GEOMETRY_TEXT_SIZE])
{
    *ret = '\0';
    for (unsigned i = 0; i < geometry->unit_count; i++) {
        const struct cb_shape *shape = &geometry->units[i];
        append(ret, "%s%s=", i ? "," : "", shape->name);
        if (i < geometry->level_count)
            append_size(ret, cb_shape_lines(shape) << shape->line_bits);
        else
            append(ret, "%" PRIu64, cb_shape_lines(shape));
        append(ret, ":%u:", shape->ways);
        append_size(ret, 1ULL << shape->line_bits);
        if (shape->policy != CB_LRU)
            append(ret, ":%s", policy_names[shape->policy]);
        if (shape->write_through)
            append(ret, ":wt");
    }
    if (geometry->prefetcher)
        append(ret, ",prefetch");
}
