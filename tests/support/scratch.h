// The fixture of tests that touch files or run commands. The test runs in an empty folder of its
// own. When it ends, pass or fail, its jobs are killed and its folder and kept memory are freed.
#pragma once

#include <stdbool.h>

#include "base/cursor.h"
#include "tests/test.h"

#define SCRATCH_TEST(name) cmocka_unit_test_setup_teardown(name, scratch_setup, scratch_teardown)

int scratch_setup(void **state);
int scratch_teardown(void **state);

/** The absolute path of the test's folder, which is its working folder. */
const char *scratch_path(void);

/** Has `release(resource)` called when the test ends, the newest first. Returns `resource`. */
void *keep(void *resource, void (*release)(void *));
/** Formatted text that lasts until the test ends. */
char *textf(const char *format, ...) PRINTF_LIKE(1, 2);

/** A file's content, with a NUL after it, that lasts until the test ends. */
struct span read_bytes(const char *path);
const char *read_text(const char *path);
void write_bytes(const char *path, struct span bytes);
void write_text(const char *path, const char *text);
bool exists(const char *path);

/** Whether a POSIX extended regular expression is found. ^ and $ match at each line. */
bool matches(const char *text, const char *pattern);

#define assert_matches(text, pattern) check_match(text, pattern, true, __FILE__, __LINE__)
#define assert_no_match(text, pattern) check_match(text, pattern, false, __FILE__, __LINE__)
void check_match(const char *text, const char *pattern, bool wanted, const char *file, int line);

/** Like fail_msg(), with no limit on the message's length. */
#define FAIL(...) fail_at(__FILE__, __LINE__, __VA_ARGS__)
_Noreturn void fail_at(const char *file, int line, const char *format, ...) PRINTF_LIKE(3, 4);
