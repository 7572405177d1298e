/* SPDX-License-Identifier: MIT */
/* The input is a byte for the language, one for the call, and a source file with an @ at the call.
 */
#include <fcntl.h>

#include "symbolize/module_private.h"
#include "symbolize/source/files.h"
#include "tests/fuzz/fuzz.h"

static const char *const paths[] = {"input.cpp", "input.f90", "input.f"};
static const char *const callees[] = {
    "malloc", NULL,        "posix_memalign", "operator new", "operator new[]",
    "vector", "push_back", "operator[]",     "make_unique",  "realloc",
};

static void save_without_mark(const char *path, struct cb_cursor text, struct cb_call *call)
{
    const unsigned char *mark = memchr(text.next, '@', text.left);
    ssize_t before = mark ? mark - text.next : 0, after = (ssize_t)text.left - before - !!mark;
    for (ssize_t i = 0; i < before; i++) {
        call->line += text.next[i] == '\n';
        call->column = text.next[i] == '\n' ? 1 : call->column + 1;
    }
    CB_AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT, 0600);
    REQUIRE(write(fd, text.next, before) == before);
    REQUIRE(write(fd, text.next + text.left - after, after) == after);
    REQUIRE(ftruncate(fd, before + after) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cb_cursor input = cb_cursor_over(data, size);
    const char *path = paths[cb_cursor_u8(&input) % CB_ARRAY_SIZE(paths)];
    uint8_t choice = cb_cursor_u8(&input);
    struct cb_call call = {1, 1, callees[(choice & 15) % CB_ARRAY_SIZE(callees)],
                           .out_argument = choice >> 4 & 3, .function_line = choice >> 6 & 1};
    save_without_mark(path, input, &call);
    call.column = choice >> 7 ? 0 : call.column;

    struct cb_module newer = {.file.modified.tv_sec = INT64_MAX};
    CB_CLEANUP(cb_source_cache_deinit) struct cb_source_cache cache = {0};
    struct cb_source_file *source = cb_source_find(&cache, &newer, path);
    REQUIRE(source);
    static struct cb_source_statement statement;
    cb_source_parse(source, &call, &statement);
    REQUIRE(statement.count <= CB_MOST_TARGETS);
    for (size_t i = 0; i < statement.count; i++)
        REQUIRE(statement.targets[i].name.length < sizeof(statement.targets[i].name.chars));
    cb_source_mentions(source, call.line, "allocate");
    cb_source_loop_around(source, call.line, call.line);
    return 0;
}
