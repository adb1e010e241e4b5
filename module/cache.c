#include "module/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <xxhash.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/vector.h"

// An entry is its bytes, and then their hash with the key as its seed.

struct listed_entry {
    char name[NAME_MAX + 1];
    struct stat status;
};

/** Under sudo, the environment may name another user's folders. */
static bool is_own_folder(const struct stat *status)
{
    return S_ISDIR(status->st_mode) && status->st_uid == geteuid();
}

/** NULL for a user who has no home. */
static char *make_folder(void)
{
    const char *chosen = getenv("XDG_CACHE_HOME");
    bool is_chosen = chosen && *chosen == '/';
    const char *base = is_chosen ? chosen : getenv("HOME");
    struct stat status;
    if (!base || stat(base, &status) || !is_own_folder(&status))
        return NULL;
    SCOPED(free_guard) char *caches = xasprintf("%s%s", base, is_chosen ? "" : "/.cache");
    SCOPED(free_guard) char *folder = xasprintf("%s/sps", caches);
    mkdir(caches, 0700);
    mkdir(folder, 0700);
    return lstat(folder, &status) == 0 && is_own_folder(&status) ? TAKE(folder) : NULL;
}

static uint64_t checksum(uint64_t key, const struct span *parts, size_t count)
{
    XXH3_state_t *state = allocated(XXH3_createState());
    XXH3_64bits_reset_withSeed(state, key);
    for (size_t i = 0; i < count; i++)
        XXH3_64bits_update(state, parts[i].data, parts[i].size);
    uint64_t sum = XXH3_64bits_digest(state);
    XXH3_freeState(state);
    return sum;
}

struct span cache_load(const char *name, uint64_t key, struct file_image *image_ret)
{
    SCOPED(free_guard) char *folder = make_folder();
    if (!folder)
        return (struct span){ 0 };
    SCOPED(free_guard) char *path = xasprintf("%s/%s", folder, name);
    struct file_image image;
    SCOPED(error_guard) struct error *error = file_image_open(path, &image);
    if (error)
        return (struct span){ 0 };
    struct cursor entry = cursor_over(image.bytes);
    struct span bytes = cursor_span(&entry, image.bytes.size - sizeof(uint64_t));
    if (!bytes.size || cursor_u64(&entry) != checksum(key, &bytes, 1)) {
        file_image_deinit(&image);
        return (struct span){ 0 };
    }
    *image_ret = image;
    return bytes;
}

static int compare_newest_first(const void *left, const void *right)
{
    const struct listed_entry *a = left, *b = right;
    return COMPARE(b->status.st_mtime, a->status.st_mtime);
}

static void make_room(const char *folder, uint64_t needed)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    SCOPED(vector_guard) VECTOR(struct listed_entry) entries = { 0 };
    for (const struct dirent *found; (found = readdir(listing));) {
        struct listed_entry entry;
        snprintf(entry.name, sizeof entry.name, "%s", found->d_name);
        if (fstatat(dirfd(listing), entry.name, &entry.status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(entry.status.st_mode))
            vector_push(&entries, entry);
    }
    vector_sort(&entries, compare_newest_first);
    vector_for_each (entry, &entries) {
        needed += (uint64_t)entry->status.st_size;
        if (needed > CACHE_MAX_SIZE)
            unlinkat(dirfd(listing), entry->name, 0);
    }
    closedir(listing);
}

void cache_store(const char *name, uint64_t key, const struct span *parts, size_t count)
{
    SCOPED(free_guard) char *folder = make_folder();
    if (!folder)
        return;
    uint64_t sum = checksum(key, parts, count), size = sizeof sum;
    for (size_t i = 0; i < count; i++)
        size += parts[i].size;
    make_room(folder, size);

    SCOPED(free_guard) char *path = xasprintf("%s/%s", folder, name);
    SCOPED(free_guard) char *temporary = xasprintf("%s.XXXXXX", path);
    SCOPED(fd_guard) int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return;
    int failure = 0;
    for (size_t i = 0; i < count && !failure; i++)
        failure = file_write_all(fd, parts[i].data, parts[i].size);
    if (failure || file_write_all(fd, &sum, sizeof sum) || rename(temporary, path))
        unlink(temporary);
}
