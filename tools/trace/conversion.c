/* SPDX-License-Identifier: MIT */
#include "tools/trace/conversion.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>

#include "tools/output_name.h"
#include "tools/text.h"

/** The output, until it is kept. */
static const char *volatile unfinished;

static void drop_unfinished(void)
{
    if (unfinished)
        unlink(unfinished);
}

static void stop(int number)
{
    drop_unfinished();
    raise(number);
}

/** A signal that is ignored, as under nohup, stays so. */
static void drop_unfinished_on_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGXFSZ};
    for (size_t i = 0; i < CB_ARRAY_SIZE(numbers); i++) {
        struct sigaction action = {.sa_handler = stop, .sa_flags = SA_RESETHAND}, old;
        if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
    }
}

struct cb_error *cb_conversion_unwritable(const struct cb_conversion *conversion)
{
    return cb_error_from_errno(errno, "cannot write %s", conversion->output_name);
}

static struct cb_error *open_input(struct cb_conversion *conversion, const char *path)
{
    bool piped = strcmp(path, "-") == 0;
    const char *name = conversion->input_name = piped ? "standard input" : path;
    conversion->input = piped ? stdin : fopen(path, "re");
    if (!conversion->input || fstat(fileno(conversion->input), &conversion->input_status) != 0)
        return cb_error_from_errno(errno, "cannot read %s", name);
    if (S_ISDIR(conversion->input_status.st_mode))
        return cb_error_from_errno(EISDIR, "cannot read %s", name);
    if (isatty(fileno(conversion->input)))
        return cb_error_create("%s is a terminal; name a file, or pipe one in", name);
    return NULL;
}

/** @p earlier is null if there is no such file yet. */
static FILE *open_beside(struct cb_conversion *conversion, const char *path,
                         const struct stat *earlier)
{
    if (earlier && access(path, W_OK) != 0)
        return NULL;
    CB_AUTO_FREE char *linked = realpath(path, NULL);
    conversion->target = cb_format("%s", linked ?: path);
    const char *name = cb_base_name(conversion->target);
    char *temporary = (char *)cb_format("%.*s.cacheblame-XXXXXX", (int)(name - conversion->target),
                                        conversion->target);
    drop_unfinished_on_signals();
    int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return NULL;
    unfinished = temporary;
    mode_t mask = umask(0);
    umask(mask);
    fchmod(fd, earlier ? earlier->st_mode & 0777 : 0666 & ~mask);
    return fdopen(fd, "w");
}

static struct cb_error *open_output(struct cb_conversion *conversion, const char *path)
{
    bool piped = strcmp(path, "-") == 0;
    const char *name = conversion->output_name = piped ? "standard output" : path;
    struct stat status;
    bool exists = (piped ? fstat(STDOUT_FILENO, &status) : stat(path, &status)) == 0;
    if (exists && S_ISREG(status.st_mode) && status.st_dev == conversion->input_status.st_dev &&
        status.st_ino == conversion->input_status.st_ino)
        return cb_error_create("%s is the input, and cannot be the output too", name);
    if (piped)
        conversion->output = stdout;
    else if (exists && (!S_ISREG(status.st_mode) || cb_names_descriptor(path)))
        conversion->output = fopen(path, "we");
    else
        conversion->output = open_beside(conversion, path, exists ? &status : NULL);
    if (!conversion->output)
        return cb_conversion_unwritable(conversion);
    if (isatty(fileno(conversion->output)))
        return cb_error_create("%s is a terminal, and the output is not text; name a file, or "
                               "pipe it on",
                               name);
    return NULL;
}

struct cb_error *cb_conversion_open(struct cb_conversion *conversion, const char *command,
                                    char *const *operands)
{
    if (!operands[0] || !operands[1] || operands[2] || !*operands[0] || !*operands[1])
        return cb_error_create("trace %s needs two files, IN and OUT; - is standard input or "
                               "output",
                               command);
    return open_input(conversion, operands[0]) ?: open_output(conversion, operands[1]);
}

void cb_conversion_deinit(struct cb_conversion *conversion)
{
    if (conversion->input)
        fclose(conversion->input);
    if (conversion->output)
        fclose(conversion->output);
    drop_unfinished();
}

/** @p old is null, or the name under which to keep what is there. */
static struct cb_error *put_in_place(struct cb_conversion *conversion, const char *old)
{
    if (fclose(CB_TAKE(conversion->output)) != 0 || (old && rename(conversion->target, old) != 0) ||
        (conversion->target && rename(unfinished, conversion->target) != 0))
        return cb_conversion_unwritable(conversion);
    unfinished = NULL;
    return NULL;
}

struct cb_error *cb_conversion_keep(struct cb_conversion *conversion, uint64_t addresses,
                                    struct cb_error *flaw)
{
    if (!flaw)
        return put_in_place(conversion, NULL);
    flaw = cb_error_wrap(flaw, "%s", conversion->input_name);
    if (!addresses)
        return flaw;
    const char *old = conversion->target && access(conversion->target, F_OK) == 0
                          ? cb_format("%s.old", conversion->target)
                          : NULL;
    struct cb_error *error =
        put_in_place(conversion, old)
            ?: cb_error_create("%s; %s has the %s address%s before that%s", flaw->message,
                               conversion->output_name, cb_format_count(addresses),
                               addresses == 1 ? "" : "es",
                               old ? cb_format(", and the earlier file is now %s", old) : "");
    cb_error_destroy(flaw);
    return error;
}
