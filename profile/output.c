#include "profile/output.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"

static struct error *cannot_write(const char *path, int number)
{
    bool is_full = number == ENOSPC || number == EDQUOT || number == EFBIG;
    return error_advise(error_os(number, "cannot write %s", path), "%s with -o FILE",
                        is_full ? "make room, or choose another place" : "choose another place");
}

/** Such a path is a link to what a descriptor holds: to rename it would be to break it. */
static bool names_a_descriptor(const char *path)
{
    return fnmatch("/dev/std*", path, FNM_PATHNAME) == 0 || fnmatch("/dev/fd/*", path, 0) == 0 ||
           fnmatch("/proc/*/fd/*", path, 0) == 0;
}

static bool is_stream(const char *path)
{
    struct stat status;
    if (lstat(path, &status))
        return false;
    // Another user's link may have been planted.
    if (S_ISLNK(status.st_mode) && (status.st_uid != geteuid() || stat(path, &status)))
        return false;
    return S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode);
}

/** The errno that a rename from or onto `path` would meet, or 0. */
static int why_not_replaceable(const char *path)
{
    struct stat file;
    if (lstat(path, &file))
        return errno == ENOENT ? 0 : errno;
    if (S_ISDIR(file.st_mode))
        return EISDIR;
    if (!S_ISREG(file.st_mode) && !S_ISLNK(file.st_mode))
        return EEXIST;

    SCOPED(free_guard) char *copy = xstrdup(path);
    struct stat folder;
    if (stat(dirname(copy), &folder))
        return errno;
    uid_t user = geteuid();
    bool is_ours = user == 0 || user == file.st_uid || user == folder.st_uid;
    return folder.st_mode & S_ISVTX && !is_ours ? EPERM : 0;
}

static struct error *open_temporary(struct output *output)
{
    int number = *output->path ? why_not_replaceable(output->path) : ENOENT;
    if (number)
        return cannot_write(output->path, number);
    struct stat earlier;
    if (output->keep_old && lstat(output->path, &earlier) == 0) {
        SCOPED(free_guard) char *old_path = xasprintf("%s.old", output->path);
        if ((number = why_not_replaceable(old_path)))
            return cannot_write(old_path, number);
    }
    SCOPED(free_guard) char *temporary_path = xasprintf("%s.XXXXXX", output->path);
    output->fd = mkostemp(temporary_path, O_CLOEXEC);
    if (output->fd < 0)
        return cannot_write(output->path, errno);
    output->temporary_path = TAKE(temporary_path);
    return NULL;
}

struct error *output_init(struct output *output, const char *path, bool keep_old)
{
    bool is_stdout = strcmp(path, "-") == 0;
    *output = (struct output){
        .path = xstrdup(is_stdout ? "standard output" : path),
        .keep_old = keep_old,
        .fd = -1,
    };
    if (is_stdout)
        output->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    else if (names_a_descriptor(path) || is_stream(path))
        output->fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
    else
        return open_temporary(output);

    if (output->fd < 0)
        return cannot_write(output->path, errno);
    if (isatty(output->fd))
        return error_advise(error_create("%s is a terminal, and a profile is binary", output->path),
                            "name a file with -o FILE");
    return NULL;
}

void output_deinit(struct output *output)
{
    if (output->temporary_path)
        unlink(output->temporary_path);
    fd_guard(&output->fd);
    free(output->temporary_path);
    free(output->path);
}

struct error *output_write(struct output *output, const void *bytes, size_t size)
{
    int number = file_write_all(output->fd, bytes, size);
    return number ? cannot_write(output->path, number) : NULL;
}

struct error *output_commit(struct output *output)
{
    if (!output->temporary_path)
        return NULL;
    SCOPED(free_guard) char *old_path = xasprintf("%s.old", output->path);
    if (output->keep_old && rename(output->path, old_path) && errno != ENOENT)
        return cannot_write(old_path, errno);
    if (rename(output->temporary_path, output->path))
        return cannot_write(output->path, errno);
    free(TAKE(output->temporary_path));
    return NULL;
}
