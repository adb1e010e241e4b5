#include "tests/support/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <regex.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/vector.h"

struct kept {
    void *resource;
    void (*release)(void *);
};

static VECTOR(struct kept) kept;
static const char *folder;

/** cmocka reads this variable itself only in versions newer than Debian 12's. */
__attribute__((constructor)) static void choose_tests(void)
{
    cmocka_set_test_filter(getenv("CMOCKA_TEST_FILTER"));
}

void *keep(void *resource, void (*release)(void *))
{
    vector_push(&kept, { resource, release });
    return resource;
}

char *textf(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    return keep(text, free);
}

void fail_at(const char *file, int line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    _fail(file, line);
    abort();
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    remove(path);
    return 0;
}

static void remove_tree(void *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

static void return_to(void *path)
{
    assert_return_code(chdir(path), errno);
    free(path);
}

int scratch_setup(void **state)
{
    (void)state;
    umask(022);
    const char *parent = getenv("TMPDIR");
    char *path = textf("%s/sps-test-XXXXXX", parent && *parent ? parent : P_tmpdir);
    if (!mkdtemp(path))
        return -1;
    keep(path, remove_tree);
    keep(allocated(getcwd(NULL, 0)), return_to);
    if (chdir(path))
        return -1;
    folder = keep(allocated(getcwd(NULL, 0)), free);
    return 0;
}

int scratch_teardown(void **state)
{
    (void)state;
    while (kept.count) {
        struct kept last = kept.items[--kept.count];
        last.release(last.resource);
    }
    vector_deinit(&kept);
    folder = NULL;
    return 0;
}

const char *scratch_path(void)
{
    if (!folder)
        FAIL("this test must be listed with SCRATCH_TEST()");
    return folder;
}

struct span read_bytes(const char *path)
{
    SCOPED(fd_guard) int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct byte_vector bytes = { 0 };
    for (;;) {
        vector_reserve(&bytes, 4 * KIB);
        ssize_t size = fd < 0 ? -1 : read(fd, bytes.items + bytes.count, 4 * KIB);
        if (size < 0)
            FAIL("cannot read %s: %s", path, strerror(errno));
        if (size == 0)
            break;
        bytes.count += (size_t)size;
    }
    bytes.items[bytes.count] = 0;
    return (struct span){ keep(bytes.items, free), bytes.count };
}

const char *read_text(const char *path)
{
    return (const char *)read_bytes(path).data;
}

void write_bytes(const char *path, struct span bytes)
{
    SCOPED(fd_guard) int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0 || file_write_all(fd, bytes.data, bytes.size))
        FAIL("cannot write %s: %s", path, strerror(errno));
}

void write_text(const char *path, const char *text)
{
    write_bytes(path, (struct span){ (const uint8_t *)text, strlen(text) });
}

bool exists(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

bool matches(const char *text, const char *pattern)
{
    regex_t regex;
    if (regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB | REG_NEWLINE))
        FAIL("not a regular expression: %s", pattern);
    bool found = regexec(&regex, text, 0, NULL, 0) == 0;
    regfree(&regex);
    return found;
}

void check_match(const char *text, const char *pattern, bool wanted, const char *file, int line)
{
    if (matches(text, pattern) != wanted)
        fail_at(file, line, "/%s/ is %s:\n%s", pattern, wanted ? "not found in" : "found in", text);
}
