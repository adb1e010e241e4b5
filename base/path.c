#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"

/** As the kernel has it. */
#define MAX_LINKS 40
#define LOOK (O_PATH | O_CLOEXEC)

struct walk {
    /** A confined walk stays under `root`. Any other refuses planted links. */
    bool is_confined;
    int root;
    int here;
    unsigned links;
};

static void walk_deinit(struct walk *walk)
{
    int saved_errno = errno;
    fd_guard(&walk->here);
    fd_guard(&walk->root);
    errno = saved_errno;
}

bool path_is_planted(int folder, const struct stat *entry)
{
    uid_t owner = entry->st_uid;
    if (owner == geteuid() || owner == 0)
        return false;
    struct stat status;
    if (geteuid() != 0)
        return fstat(folder, &status) || status.st_mode & S_IWOTH;
    const char *invoker = getenv("SUDO_UID");
    return !invoker || strtoul(invoker, NULL, 10) != owner;
}

// These return 0 or an errno.

static int move_to(struct walk *walk, int fd)
{
    if (fd < 0)
        return errno;
    fd_guard(&walk->here);
    walk->here = fd;
    return 0;
}

static bool is_at_root(const struct walk *walk)
{
    struct stat here, root;
    return fstat(walk->here, &here) || fstat(walk->root, &root) || is_same_inode(&here, &root);
}

static int follow(struct walk *walk, const char *path);

static int take_step(struct walk *walk, const char *name)
{
    if (walk->is_confined && strcmp(name, "..") == 0 && is_at_root(walk))
        return 0;
    SCOPED(fd_guard) int next = openat(walk->here, name, LOOK | O_NOFOLLOW);
    struct stat status;
    if (next < 0 || fstat(next, &status))
        return errno;
    if (!S_ISLNK(status.st_mode))
        return move_to(walk, take_fd(&next));
    if (++walk->links > MAX_LINKS)
        return ELOOP;

    // A link in /proc leads elsewhere than its text says, and only the kernel makes them.
    struct statfs system;
    if (!walk->is_confined && !fstatfs(next, &system) && system.f_type == PROC_SUPER_MAGIC)
        return move_to(walk, openat(walk->here, name, LOOK));
    if (!walk->is_confined && path_is_planted(walk->here, &status))
        return PATH_PLANTED;
    SCOPED(free_guard) char *target = xcalloc(PATH_MAX + 1, 1);
    return readlinkat(next, "", target, PATH_MAX) < 0 ? errno : follow(walk, target);
}

static int follow(struct walk *walk, const char *path)
{
    if (strnlen(path, PATH_MAX) == PATH_MAX)
        return ENAMETOOLONG;
    int number = *path == '/' ? move_to(walk, openat(walk->root, ".", LOOK)) : 0;
    SCOPED(free_guard) char *names = xstrdup(path);
    for (char *rest = names, *name; !number && (name = strsep(&rest, "/"));)
        if (*name)
            number = take_step(walk, name);
    return number;
}

static int open_by_walk(const char *root, const char *start, const char *path, bool is_confined)
{
    SCOPED(walk_deinit) struct walk walk = { is_confined, open(root, LOOK), .here = -1 };
    int number = walk.root < 0 ? errno : move_to(&walk, open(*path == '/' ? root : start, LOOK));
    errno = number ?: follow(&walk, path);
    return errno ? -1 : take_fd(&walk.here);
}

int path_open_in_root(const char *root, const char *path)
{
    return open_by_walk(root, root, path, true);
}

int path_open_unplanted(const char *path)
{
    return open_by_walk("/", ".", path, false);
}

char *path_without_detours(const char *path)
{
    char *plain = xstrdup(path);
    for (char *up = plain; (up = strstr(up, "/../"));) {
        char *folder = up;
        while (folder > plain && folder[-1] != '/')
            folder--;
        if (folder == up || starts_with(folder, "../")) {
            up++;
            continue;
        }
        const char *rest = up + strlen("/../");
        memmove(folder, rest, strlen(rest) + 1);
        up = folder - (folder > plain);
    }
    return plain;
}
