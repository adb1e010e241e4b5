#include "profile/file/output.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "base/thread.h"
#include "profile/file/numbered.h"

#define READER_PATIENCE_MS 1000

/** Those that have a temporary file. */
static LIST_HEAD(, output) uncommitted;
static pthread_mutex_t uncommitted_lock = PTHREAD_MUTEX_INITIALIZER;

static struct error *cannot_write(const char *path, int number)
{
    if (number == PATH_PLANTED)
        return error_advise(
            error_create("cannot write %s: it leads through another user's link or FIFO", path),
            "If that is where it should go, give the real path with -o FILE.");
    bool is_full = number == ENOSPC || number == EDQUOT || number == EFBIG;
    return error_advise(error_os(number, "cannot write %s", path), "%s with -o FILE.",
                        is_full ? "Make room, or choose another place" : "Choose another place");
}

/** Such a path is a link to what a descriptor holds: to rename it would be to break it. */
static bool names_a_descriptor(const char *path)
{
    return fnmatch("/dev/std*", path, FNM_PATHNAME) == 0 || fnmatch("/dev/fd/*", path, 0) == 0 ||
           fnmatch("/proc/*/fd/*", path, 0) == 0;
}

/** Returns an O_PATH descriptor of the FIFO or device that is the output, or -1. */
static int find_stream(const struct output *output)
{
    SCOPED(fd_guard) int found = path_open_unplanted(output->path);
    struct stat status;
    bool is_stream = found >= 0 && fstat(found, &status) == 0 &&
                     (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode)) &&
                     !path_is_planted(output->folder, &status);
    return is_stream ? take_fd(&found) : -1;
}

/** The errno that a rename from or onto `path` would meet, or 0. */
static int why_not_replaceable(int folder, const char *path)
{
    struct stat file, parent;
    if (fstatat(folder, *basename(path) ? basename(path) : ".", &file, AT_SYMLINK_NOFOLLOW))
        return errno == ENOENT ? 0 : errno;
    if (S_ISDIR(file.st_mode))
        return EISDIR;
    if (!S_ISREG(file.st_mode) && !S_ISLNK(file.st_mode))
        return path_is_planted(folder, &file) ? PATH_PLANTED : EEXIST;

    if (fstat(folder, &parent))
        return errno;
    uid_t user = geteuid();
    bool is_ours = user == 0 || user == file.st_uid || user == parent.st_uid;
    return parent.st_mode & S_ISVTX && !is_ours ? EPERM : 0;
}

static struct error *open_temporary(struct output *output)
{
    int folder = output->folder;
    int number = *output->path ? why_not_replaceable(folder, output->path) : ENOENT;
    if (number)
        return cannot_write(output->path, number);
    output->earlier = shelf_stamp(folder, basename(output->path));
    if (output->keep_old && output->earlier.inode) {
        SCOPED(free_guard) char *old_path = xasprintf("%s.old", output->path);
        if ((number = why_not_replaceable(folder, old_path)))
            return cannot_write(old_path, number);
    }
    uint32_t suffix;
    if (getrandom(&suffix, sizeof suffix, 0) < 0)
        return cannot_write(output->path, errno);
    SCOPED(free_guard) char *name = xasprintf("%s.%08" PRIx32 "~", basename(output->path), suffix);
    output->fd = openat(folder, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (output->fd < 0)
        return cannot_write(output->path, errno);
    shelf_lock(output->fd);
    output->temporary_name = TAKE(name);
    LOCK_SCOPE(&uncommitted_lock);
    LIST_INSERT_HEAD(&uncommitted, output, link);
    return NULL;
}

static void forget_temporary(struct output *output)
{
    LOCK_SCOPE(&uncommitted_lock);
    LIST_REMOVE(output, link);
    free(TAKE(output->temporary_name));
}

void output_remove_temporaries(void)
{
    LOCK_SCOPE(&uncommitted_lock);
    for (struct output *output = LIST_FIRST(&uncommitted); output; output = LIST_NEXT(output, link))
        unlinkat(output->folder, output->temporary_name, 0);
}

/** The folder is held open, so that its path can't be led elsewhere later. */
static struct error *open_in_folder(struct output *output)
{
    const char *path = output->path;
    SCOPED(free_guard) char *folder = xasprintf("%.*s.", (int)(basename(path) - path), path);
    if ((output->folder = path_open_unplanted(folder)) < 0)
        return cannot_write(path, errno);
    SCOPED(fd_guard) int stream = find_stream(output);
    if (stream < 0)
        return open_temporary(output);
    output->fd = file_reopen(stream, O_WRONLY | O_APPEND);
    return output->fd < 0 ? cannot_write(path, errno) : NULL;
}

struct error *output_init(struct output *output, const char *path, bool keep_old)
{
    bool is_stdout = strcmp(path, "-") == 0;
    *output = (struct output){
        .path = xstrdup(is_stdout ? "standard output" : path),
        .keep_old = keep_old,
        .folder = -1,
        .fd = -1,
    };
    struct error *error = NULL;
    if (is_stdout)
        output->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    else if (names_a_descriptor(path))
        output->fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
    else if ((error = open_in_folder(output)))
        return error;

    if (output->fd < 0)
        return cannot_write(output->path, errno);
    if (isatty(output->fd))
        return error_advise(error_create("%s is a terminal, and a profile is binary", output->path),
                            "Name a file with -o FILE.");
    struct stat status;
    output->has_reader =
        fstat(output->fd, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
    return NULL;
}

void output_deinit(struct output *output)
{
    if (output->temporary_name) {
        unlinkat(output->folder, output->temporary_name, 0);
        forget_temporary(output);
    }
    fd_guard(&output->folder);
    fd_guard(&output->fd);
    free(output->path);
}

/** A recorder keeps these blocked, and takes them only between writes. */
static bool is_told_to_end(void)
{
    sigset_t set;
    sigpending(&set);
    return sigismember(&set, SIGINT) || sigismember(&set, SIGTERM) || sigismember(&set, SIGHUP) ||
           sigismember(&set, SIGQUIT);
}

/** In pieces that can't block. Others may share the descriptor, so its flags stay as they are. */
static struct error *write_to_reader(struct output *output, const uint8_t *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        int ready = poll(&(struct pollfd){ output->fd, POLLOUT, 0 }, 1, READER_PATIENCE_MS);
        if (!ready && is_told_to_end())
            return error_create("cannot write %s: its reader has stopped, and sps was told to end",
                                output->path);
        if (!ready || (ready < 0 && errno == EINTR))
            continue;
        size_t piece = MIN(size - done, PIPE_BUF);
        int number = file_write_all(output->fd, bytes + done, piece);
        if (number)
            return cannot_write(output->path, number);
        done += piece;
    }
    return NULL;
}

struct error *output_write(struct output *output, const void *bytes, size_t size)
{
    if (output->has_reader)
        return write_to_reader(output, bytes, size);
    int number = file_write_all(output->fd, bytes, size);
    return number ? cannot_write(output->path, number) : NULL;
}

/** `failure` is the errno of the rename, or 0. */
static struct error *end_commit(struct output *output, int failure)
{
    if (failure)
        return cannot_write(output->path, failure);
    forget_temporary(output);
    return NULL;
}

static struct error *replace(struct output *output)
{
    int folder = output->folder;
    bool fails = renameat(folder, output->temporary_name, folder, basename(output->path));
    return end_commit(output, fails ? errno : 0);
}

static bool finds_earlier(const struct output *output)
{
    return shelf_still_has(output->folder, basename(output->path), output->earlier);
}

struct error *output_commit_numbered(struct output *output, const char *stem, const char *ending,
                                     unsigned *number)
{
    if (!output->temporary_name)
        return NULL;
    int failure =
        numbered_move(output->folder, output->temporary_name, basename(stem), ending, number);
    char *path = xasprintf("%s.%u%s", stem, *number, ending);
    free(output->path);
    output->path = path;
    return end_commit(output, failure);
}

struct error *output_commit(struct output *output)
{
    if (!output->temporary_name)
        return NULL;
    if (!output->keep_old)
        return replace(output);
    SCOPED(free_guard) char *old_path = xasprintf("%s.old", output->path);
    const char *name = basename(output->path);
    int failure = shelf_retire(output->folder, name, basename(old_path), output->earlier);
    if (failure && failure != EEXIST)
        return cannot_write(old_path, failure);
    failure = failure ?: shelf_move(output->folder, output->temporary_name, name);
    if (failure != EEXIST)
        return end_commit(output, failure);
    unsigned number = numbered_last(output->folder, name) + 1;
    return output_commit_numbered(output, output->path, "", &number);
}

struct error *output_commit_as_newest(struct output *output)
{
    if (!output->temporary_name)
        return NULL;
    if (output->earlier.inode && finds_earlier(output))
        return replace(output);
    const char *name = basename(output->path);
    int failure;
    while ((failure = shelf_move(output->folder, output->temporary_name, name)) == EEXIST) {
        failure = numbered_move(output->folder, name, name, "", &(unsigned){ 1 });
        if (failure && failure != ENOENT)
            break;
    }
    return end_commit(output, failure);
}

struct error *output_commit_in_place(struct output *output)
{
    if (!output->temporary_name)
        return NULL;
    if (finds_earlier(output))
        return replace(output);
    return error_advise(
        error_create("%s has changed since it was read, so it is not replaced", output->path),
        "Run the command again.");
}

void output_remove(const struct output *output)
{
    const char *name = basename(output->path);
    if (shelf_still_has(output->folder, name, shelf_stamp(output->fd, "")))
        unlinkat(output->folder, name, 0);
}
