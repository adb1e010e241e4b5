// Takes a name in a folder so that no other process's file is lost. It needs libc alone, since
// libsps uses it too.
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"

/** Tells a file from a later one of the same name, and from itself once changed. Zero for none. */
struct file_stamp {
    uint64_t device;
    uint64_t inode;
    uint64_t changed_ns;
};

/** Of a link itself. An empty name means `folder`, which may then be any file. */
static inline struct file_stamp shelf_stamp(int folder, const char *name)
{
    struct stat file;
    if (fstatat(folder, name, &file, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH))
        return (struct file_stamp){ 0 };
    return (struct file_stamp){ file.st_dev, file.st_ino, ns_from_timespec(file.st_mtim) };
}

static inline bool shelf_still_has(int folder, const char *name, struct file_stamp stamp)
{
    struct file_stamp now = shelf_stamp(folder, name);
    return memcmp(&now, &stamp, sizeof stamp) == 0;
}

/** Renames, but gives EEXIST if `to` is there. Returns 0 or an errno. */
static inline int shelf_move(int folder, const char *from, const char *to)
{
    if (renameat2(folder, from, folder, to, RENAME_NOREPLACE) == 0)
        return 0;
    if (errno != EINVAL)
        return errno;
    // NFS has no such rename, and some file systems in user space have no links either.
    if (linkat(folder, from, folder, to, 0) == 0)
        return unlinkat(folder, from, 0) ? errno : 0;
    if (errno == EEXIST || shelf_stamp(folder, to).inode)
        return EEXIST;
    return renameat(folder, from, folder, to) ? errno : 0;
}

/** Locks a file until it is closed. Returns false only if another has the lock. */
static inline bool shelf_lock(int fd)
{
    return flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

/** A guard. Closing alone would leave the lock to a child that another thread has forked. */
static inline void shelf_release(const int *fd)
{
    if (*fd >= 0)
        flock(*fd, LOCK_UN);
    fd_guard(fd);
}

/** By inode alone, since btrfs and overlayfs show another device there than in stat(). */
static inline bool shelf_is_among_locks(uint64_t inode)
{
    char wanted[32], line[256];
    snprintf(wanted, sizeof wanted, ":%" PRIu64 " ", inode);
    FILE *locks = fopen("/proc/locks", "re");
    bool is_found = false;
    while (locks && !is_found && fgets(line, sizeof line, locks))
        is_found = strstr(line, "FLOCK") && strstr(line, wanted);
    if (locks)
        fclose(locks);
    return is_found;
}

/** Returns false if another has the lock. Else `fd_ret` has it, if the file can be opened. */
static inline bool shelf_take(int folder, const char *name, int *fd_ret)
{
    // On NFS, such a lock takes a descriptor for writing.
    *fd_ret = openat(folder, name, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (*fd_ret >= 0)
        return shelf_lock(*fd_ret);
    return errno != EACCES || !shelf_is_among_locks(shelf_stamp(folder, name).inode);
}

static inline bool shelf_is_free(int folder, const char *name)
{
    SCOPED(shelf_release) int lock = -1;
    return shelf_take(folder, name, &lock);
}

/**
 * Renames `name`, if it is there, to `old`. Returns 0 or an errno: EEXIST if either is locked, or
 * if `name` lacks the stamp.
 */
static inline int shelf_retire(int folder, const char *name, const char *old,
                               struct file_stamp stamp)
{
    if (!shelf_stamp(folder, name).inode)
        return 0;
    // While we hold this lock, no other sps moves the file.
    SCOPED(shelf_release) int lock = -1;
    if (!shelf_is_free(folder, old) || !shelf_take(folder, name, &lock) ||
        !shelf_still_has(folder, name, stamp))
        return EEXIST;
    // Between two links to one file, a rename does nothing.
    if (shelf_still_has(folder, old, stamp))
        unlinkat(folder, old, 0);
    return renameat(folder, name, folder, old) && errno != ENOENT ? errno : 0;
}
