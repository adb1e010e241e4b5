// Follows paths that others may have prepared, a name at a time, so that no link goes unseen.
// Each function that opens returns an O_PATH descriptor, or -1 with errno set.
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/** As a process whose root is the folder `root` would: no link and no ".." leads out of it. */
int path_open_in_root(const char *root, const char *path);

/** Fails with PATH_PLANTED at a link that path_is_planted(). */
int path_open_unplanted(const char *path);
#define PATH_PLANTED ENOLINK

/**
 * Whether `entry`, in the open `folder`, may have been put there to mislead us: it is another
 * user's, and we are root or anyone may write there. Root and whoever ran sudo are trusted.
 */
bool path_is_planted(int folder, const struct stat *entry);

static inline bool is_same_inode(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/**
 * "src/../include/a.h" becomes "include/a.h": units reach one header by different ways. It is for
 * comparing, as past a symbolic link it names another file. The caller frees it.
 */
char *path_without_detours(const char *path);
