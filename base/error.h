/* SPDX-License-Identifier: MIT */
/**
 * @file Errors.
 *
 * A fallible function returns `struct cb_error *`, null for success. The message is one line that
 * names the cause, fit to be shown to the user as it is.
 */
#ifndef CB_BASE_ERROR_H
#define CB_BASE_ERROR_H

#include "base/util.h"

struct cb_error {
    /** The errno value behind the error, or 0. */
    int errnum;
    char *message;
};

/** Returned when allocation fails. Destroying it is harmless. */
extern struct cb_error cb_out_of_memory;

__attribute__((returns_nonnull)) struct cb_error *cb_error_create(const char *format, ...)
    CB_PRINTF(1, 2);
/** Appends ": " and the description of @p errnum to the message. */
__attribute__((returns_nonnull)) struct cb_error *cb_error_from_errno(int errnum,
                                                                      const char *format, ...)
    CB_PRINTF(2, 3);
/** Puts context and ": " before the message of @p cause, which it consumes. */
__attribute__((returns_nonnull)) struct cb_error *cb_error_wrap(struct cb_error *cause,
                                                                const char *format, ...)
    CB_PRINTF(2, 3);
/** Accepts null. */
void cb_error_destroy(struct cb_error *error);

/** Returns from the calling function if @p expression gives an error. */
#define CB_TRY(expression)                                                                         \
    do {                                                                                           \
        struct cb_error *tried_ = (expression);                                                    \
        if (cb_unlikely(tried_))                                                                   \
            return tried_;                                                                         \
    } while (0)

/** Returns cb_out_of_memory from the calling function if @p expression is null or false. */
#define CB_TRY_ALLOC(expression)                                                                   \
    do {                                                                                           \
        if (cb_unlikely(!(expression)))                                                            \
            return &cb_out_of_memory;                                                              \
    } while (0)

#endif
