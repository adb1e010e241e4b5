// A function that can fail returns a `struct error *`, NULL on success. The caller owns it.
#pragma once

#include "base/cleanup.h"
#include "base/macros.h"

struct error {
    /** The cause, in one line. It may quote a target's names: print it as plain text. */
    char *message;
    /** What the user can do about it, or NULL. */
    char *advice;
    /** The errno behind it, or 0. */
    int number;
};

MUST_CHECK struct error *error_create(const char *format, ...) PRINTF_LIKE(1, 2);
/** Appends ": " and the text for the errno `number`. */
MUST_CHECK struct error *error_os(int number, const char *format, ...) PRINTF_LIKE(2, 3);
/** Sets the advice, and returns `error`. */
MUST_CHECK struct error *error_advise(struct error *error, const char *format, ...)
    PRINTF_LIKE(2, 3);
/** Puts context and ": " before the message, and returns `error`. */
MUST_CHECK struct error *error_prefix(struct error *error, const char *format, ...)
    PRINTF_LIKE(2, 3);
void error_destroy(struct error *error);
DEFINE_GUARD(error)

/** Returns `first`, unless it is NULL, and then `second`. Destroys the other. */
MUST_CHECK struct error *error_first(struct error *first, struct error *second);
