/* SPDX-License-Identifier: MIT */
#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

struct cb_error cb_out_of_memory = {ENOMEM, "out of memory"};

static CB_PRINTF(3, 0) struct cb_error *create(int errnum, const char *cause, const char *format,
                                               va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        return &cb_out_of_memory;
    CB_AUTO_FREE char *context = text;
    CB_AUTO_FREE struct cb_error *error = malloc(sizeof(*error));
    if (!error ||
        asprintf(&error->message, "%s%s%s", context, cause ? ": " : "", cause ? cause : "") < 0)
        return &cb_out_of_memory;
    error->errnum = errnum;
    return CB_TAKE(error);
}

struct cb_error *cb_error_create(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct cb_error *error = create(0, NULL, format, arguments);
    va_end(arguments);
    return error;
}

struct cb_error *cb_error_from_errno(int errnum, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *cause =
        errnum == EMFILE ? "Too many open files; raise `ulimit -n`" : strerror(errnum);
    struct cb_error *error = create(errnum, cause, format, arguments);
    va_end(arguments);
    return error;
}

struct cb_error *cb_error_wrap(struct cb_error *cause, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct cb_error *error = create(cause->errnum, cause->message, format, arguments);
    va_end(arguments);
    cb_error_destroy(cause);
    return error;
}

void cb_error_destroy(struct cb_error *error)
{
    if (!error || error == &cb_out_of_memory)
        return;
    free(error->message);
    free(error);
}
