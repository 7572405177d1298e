/* SPDX-License-Identifier: MIT */
#include "symbolize/source/files.h"

#include <ctype.h>
#include <sys/stat.h>

#include "symbolize/dwarf/debug_info.h"
#include "symbolize/elf/debuginfod.h"
#include "symbolize/module_private.h"
#include "symbolize/naming/known_code.h"

/* libiberty has this, but not every distribution installs its md5.h. */
void *md5_buffer(const char *buffer, size_t size, void *digest);

enum {
    LARGEST_SOURCE = 64 << 20
};

void cb_source_cache_deinit(struct cb_source_cache *cache)
{
    cb_map_for_each (entry, &cache->files) {
        struct cb_source_file *source = entry->value;
        cb_tokens_deinit(&source->tokens);
        cb_vector_deinit(&source->line_starts);
        cb_vector_deinit(&source->loops);
        free(source->text);
        free(source);
    }
    cb_map_deinit(&cache->files);
}

static bool is_later(struct timespec a, struct timespec b)
{
    return (CB_COMPARE(a.tv_sec, b.tv_sec) ?: CB_COMPARE(a.tv_nsec, b.tv_nsec)) > 0;
}

/** Takes @p fd. Without a checksum, the text must not be newer than @p built, if that is given. */
static bool read_if_current(struct cb_source_file *source, int fd,
                            const struct cb_line_file *listed, const struct timespec *built)
{
    CB_AUTO_CLOSE int file = fd;
    struct stat status;
    if (file < 0 || fstat(file, &status) < 0 || status.st_size > LARGEST_SOURCE ||
        (!listed && built && is_later(status.st_mtim, *built)))
        return false;
    source->size = status.st_size;
    free(source->text);
    source->text = malloc(source->size + 1);
    if (!source->text || pread(file, source->text, source->size, 0) != status.st_size)
        return false;
    if (!listed)
        return true;
    uint32_t digest[4];
    md5_buffer(source->text, source->size, digest);
    return memcmp(digest, listed->md5, sizeof(digest)) == 0;
}

static bool read_text(struct cb_source_file *source, struct cb_module *module, const char *path)
{
    const struct cb_line_file *listed =
        module->dwarf ? cb_dwarf_find_file(module->dwarf, path) : NULL;
    if (read_if_current(source, cb_open_regular_file(path), listed, &module->file.modified))
        return true;
    /* A program that has its own DWARF was not packaged, and no server need learn its paths. */
    if (!module->debug_file.elf || module->is_runtime || *path != '/' || cb_is_system_source(path))
        return false;
    const char *id = cb_elf_build_id(&module->file, &module->arena);
    return read_if_current(source, cb_debuginfod_open(CB_DOWNLOAD_SOURCE, id, path), listed, NULL);
}

static bool index_lines(struct cb_source_file *source)
{
    const char *next = source->text, *end = next + source->size;
    while (next < end) {
        if (!cb_vector_push(&source->line_starts, next - source->text))
            return false;
        next = (const char *)(memchr(next, '\n', end - next) ?: end) + 1;
    }
    return true;
}

static bool is_fixed_form(const char *path)
{
    return cb_is_spelling_of(strrchr(path, '.') ?: "", ".f .for .ftn .f77 .fpp");
}

bool cb_is_fortran_source(const char *path)
{
    return is_fixed_form(path) ||
           cb_is_spelling_of(strrchr(path, '.') ?: "", ".f90 .f95 .f03 .f08 .f18");
}

struct cb_source_file *cb_source_find(struct cb_source_cache *cache, struct cb_module *module,
                                      const char *path)
{
    if (!path)
        return NULL;
    uint64_t key = cb_hash_string(path);
    struct cb_source_file *source = cb_map_get(&cache->files, (uintptr_t)module, key);
    if (!source) {
        source = calloc(1, sizeof(*source));
        if (!source || !cb_map_put(&cache->files, (uintptr_t)module, key, source)) {
            free(source);
            return NULL;
        }
        source->is_fixed_form = is_fixed_form(path);
        source->is_fortran = cb_is_fortran_source(path);
        source->usable = read_text(source, module, path) && index_lines(source);
    }
    return source->usable ? source : NULL;
}

void cb_source_mark_stale(struct cb_source_file *source)
{
    source->usable = false;
}

const char *cb_source_text(const struct cb_source_file *source, unsigned line, size_t *length_ret)
{
    if (!line || line > source->line_starts.count)
        return NULL;
    const char *start = source->text + source->line_starts.items[line - 1];
    const char *end =
        source->text +
        (line < source->line_starts.count ? source->line_starts.items[line] : source->size);
    if (line == 1 && end - start >= 3 && memcmp(start, "\xef\xbb\xbf", 3) == 0)
        start += 3;
    while (start < end && isspace((unsigned char)*start))
        start++;
    while (start < end && isspace((unsigned char)end[-1]))
        end--;
    *length_ret = end - start;
    return start;
}

bool cb_source_mentions(const struct cb_source_file *source, unsigned line, const char *word)
{
    size_t size, length = strlen(word);
    const char *text = cb_source_text(source, line, &size);
    for (size_t i = 0; text && i < size; i++) {
        if (length <= size - i && strncasecmp(text + i, word, length) == 0)
            return true;
        if (!source->is_fortran && i && text[i] == '(' && isupper((unsigned char)text[i - 1]))
            return true;
    }
    return false;
}

const struct cb_tokens *cb_source_tokens(struct cb_source_file *source)
{
    if (!source->tokenized)
        source->tokenized = cb_tokens_init(&source->tokens, source->text, source->size);
    return &source->tokens;
}

void cb_source_parse(struct cb_source_file *source, const struct cb_call *call,
                     struct cb_source_statement *ret)
{
    if (source->is_fortran) {
        cb_parse_fortran_statement(source->text, source->size, source->is_fixed_form, call, ret);
        return;
    }
    cb_parse_c_statement(cb_source_tokens(source), call, ret);
}
