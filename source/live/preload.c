#include "source/live/preload.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/mman.h>

#include "base/alloc.h"
#include "base/units.h"
#include "source/system/procfs.h"

/** The caller frees `ret`. */
static struct error *find_library(const struct preload_request *request, char **ret)
{
    SCOPED(free_guard) char *self = realpath("/proc/self/exe", NULL);
    const char *folder = self ? dirname(self) : ".";
    SCOPED(free_guard) char *in_build = xasprintf("../libsps/%s", request->folder);
    const char *const places[] = { in_build, PROBES_FROM_PROGRAMS, "." };
    for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
        SCOPED(free_guard) char *path = xasprintf("%s/%s/%s", folder, places[i], request->name);
        if ((*ret = realpath(path, NULL)))
            return NULL;
    }
    return error_advise(
        error_create("cannot find %s/" PROBES_FROM_PROGRAMS "/%s", folder, request->name),
        "Install all of sps, or put that file beside the program sps.");
}

/** The caller frees it. */
static char *path_of_descriptor(int fd)
{
    // /proc may be that of an outer pid namespace.
    SCOPED(free_guard) char *self = realpath("/proc/self", NULL);
    return self ? xasprintf("%s/fd/%d", self, fd) : procfs_path(getpid(), "fd/%d", fd);
}

struct error *set_variable(const char *name, const char *value)
{
    return setenv(name, value, true) ? error_os(errno, "cannot set %s", name) : NULL;
}

static struct error *name_library(struct preload *preload)
{
    SCOPED(free_guard) char *path = NULL;
    struct error *error = find_library(&preload->request, &path);
    if (error)
        return error;
    if ((preload->library_fd = open(path, O_RDONLY | O_CLOEXEC)) < 0)
        return error_os(errno, "cannot read %s", path);
    // The loader has no way to quote these.
    SCOPED(free_guard)
    char *alias = strpbrk(path, " :$") ? path_of_descriptor(preload->library_fd) : NULL;
    const char *others = preload->others ?: "";
    SCOPED(free_guard) char *all = xasprintf("%s%s%s", alias ?: path, *others ? ":" : "", others);
    return set_variable("LD_PRELOAD", all);
}

static struct error *share_memory(struct preload *preload)
{
    size_t size = preload->request.memory_size;
    int fd = preload->memory_fd =
        memfd_create(preload->request.variable, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    void *memory = MAP_FAILED;
    // Sealed, so that no program can cut it short under us.
    if (fd < 0 || ftruncate(fd, (off_t)size) ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) ||
        (memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, fd, 0)) ==
            MAP_FAILED)
        return error_advise(error_os(errno, "cannot set up memory to share with the program"),
                            "It takes %s of address space: check ulimit -v and ulimit -f.",
                            format_size(size).text);
    madvise(memory, size, MADV_DONTDUMP);
    preload->memory = memory;
    SCOPED(free_guard) char *path = path_of_descriptor(fd);
    return set_variable(preload->request.variable, path);
}

struct error *preload_init(struct preload *preload, struct preload_request request)
{
    const char *others = getenv("LD_PRELOAD");
    *preload = (struct preload){ .request = request,
                                 .memory_fd = -1,
                                 .library_fd = -1,
                                 .others = others ? xstrdup(others) : NULL };
    return name_library(preload) ?: share_memory(preload);
}

void preload_deinit(struct preload *preload)
{
    if (preload->others)
        setenv("LD_PRELOAD", preload->others, true);
    else
        unsetenv("LD_PRELOAD");
    unsetenv(preload->request.variable);
    free(preload->others);
    if (preload->memory)
        munmap(preload->memory, preload->request.memory_size);
    fd_guard(&preload->memory_fd);
    fd_guard(&preload->library_fd);
}
