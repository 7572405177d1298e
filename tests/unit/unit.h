/* SPDX-License-Identifier: MIT */
/** @file What every unit test includes. */
#ifndef CB_TESTS_UNIT_H
#define CB_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_ok(expression)                                                                      \
    do {                                                                                           \
        struct cb_error *failure_ = (expression);                                                  \
        if (failure_) {                                                                            \
            fail_msg("%s", failure_->message);                                                     \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

/** Asserts that @p expression fails with a message that contains @p words. */
#define assert_fails_with(expression, words)                                                       \
    do {                                                                                           \
        struct cb_error *failure_ = (expression);                                                  \
        if (!failure_ || !strstr(failure_->message, (words)))                                      \
            fail_msg("wanted \"%s\", got \"%s\"", (words), failure_ ? failure_->message : "");     \
        cb_error_destroy(failure_);                                                                \
    } while (0)

#endif
