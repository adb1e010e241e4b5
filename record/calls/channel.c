#include "record/calls/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/mman.h>

#include "base/alloc.h"
#include "module/elf_file.h"
#include "source/system/procfs.h"

#define PROBES_NAME "libsps-probes.so"

/** The caller frees `ret`. */
static struct error *find_probes(char **ret)
{
    SCOPED(free_guard) char *self = realpath("/proc/self/exe", NULL);
    const char *folder = self ? dirname(self) : ".";
    static const char *const places[] = { "../libsps/probes", PROBES_FROM_PROGRAMS, "." };
    for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
        SCOPED(free_guard) char *path = xasprintf("%s/%s/" PROBES_NAME, folder, places[i]);
        if ((*ret = realpath(path, NULL)))
            return NULL;
    }
    return error_advise(
        error_create("cannot find %s/" PROBES_FROM_PROGRAMS "/" PROBES_NAME, folder),
        "Install all of sps, or put that file beside the program sps.");
}

/** The caller frees it. */
static char *path_of_descriptor(int fd)
{
    // /proc may be that of an outer pid namespace.
    SCOPED(free_guard) char *self = realpath("/proc/self", NULL);
    return self ? xasprintf("%s/fd/%d", self, fd) : procfs_path(getpid(), "fd/%d", fd);
}

static struct error *set_variable(const char *name, const char *value)
{
    return setenv(name, value, true) ? error_os(errno, "cannot set %s", name) : NULL;
}

static struct error *preload_probes(struct trace_channel *channel)
{
    SCOPED(free_guard) char *path = NULL;
    struct error *error = find_probes(&path);
    if (error)
        return error;
    if ((channel->probes_fd = open(path, O_RDONLY | O_CLOEXEC)) < 0)
        return error_os(errno, "cannot read %s", path);
    // The loader has no way to quote these.
    SCOPED(free_guard)
    char *alias = strpbrk(path, " :$") ? path_of_descriptor(channel->probes_fd) : NULL;
    const char *others = getenv("LD_PRELOAD") ?: "";
    SCOPED(free_guard) char *all = xasprintf("%s%s%s", alias ?: path, *others ? ":" : "", others);
    return set_variable("LD_PRELOAD", all);
}

static struct error *share_memory(struct trace_channel *channel)
{
    int fd = channel->memory_fd = memfd_create("sps-trace", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    void *memory = MAP_FAILED;
    // Sealed, so that no program can cut it short under us.
    if (fd < 0 || ftruncate(fd, sizeof *channel->memory) ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) ||
        (memory = mmap(NULL, sizeof *channel->memory, PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_NORESERVE, fd, 0)) == MAP_FAILED)
        return error_advise(error_os(errno, "cannot set up memory to share with the program"),
                            "It takes 700 MiB of address space: check ulimit -v and ulimit -f.");
    madvise(memory, sizeof *channel->memory, MADV_DONTDUMP);
    channel->memory = memory;
    SCOPED(free_guard) char *path = path_of_descriptor(fd);
    char pid_namespace[64] = "";
    if (readlink(TRACE_NAMESPACE_LINK, pid_namespace, sizeof pid_namespace - 1) < 0)
        *pid_namespace = '\0'; // a kernel with no namespaces
    return set_variable(TRACE_VARIABLE, path)
               ?: set_variable(TRACE_NAMESPACE_VARIABLE, pid_namespace);
}

struct error *trace_channel_open(struct trace_channel *channel, bool uses_ticks)
{
    *channel = (struct trace_channel){ .memory_fd = -1, .probes_fd = -1 };
    struct error *error;
    if ((error = preload_probes(channel)) || (error = share_memory(channel)))
        return error;
    channel->memory->magic = TRACE_MAGIC;
    channel->memory->uses_ticks = uses_ticks;
    trace_life_begin(&channel->memory->recorder);
    return NULL;
}

void trace_channel_shut(struct trace_channel *channel)
{
    channel->memory->is_closed = true;
}

void trace_channel_deinit(struct trace_channel *channel)
{
    if (channel->memory) {
        trace_channel_shut(channel);
        munmap(channel->memory, sizeof *channel->memory);
    }
    fd_guard(&channel->memory_fd);
    fd_guard(&channel->probes_fd);
}

/** As execvp() finds it, or NULL. The caller frees it. */
static char *find_program(const char *program)
{
    if (strchr(program, '/'))
        return xstrdup(program);
    SCOPED(free_guard) char *folders = xstrdup(getenv("PATH") ?: "/bin:/usr/bin");
    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
        SCOPED(free_guard) char *path = xasprintf("%s/%s", *folder ? folder : ".", program);
        if (access(path, X_OK) == 0)
            return TAKE(path);
    }
    return NULL;
}

struct error *explain_untraceable(const char *program)
{
    SCOPED(free_guard) char *path = find_program(program);
    SCOPED(elf_file_guard) struct elf_file *file = NULL;
    if (path)
        error_destroy(elf_file_open(path, &file));
    if (!file)
        return NULL;
    if (!elf_file_segment(file, PT_INTERP))
        return error_advise(error_create("%s is linked statically, so no call was traced", program),
                            "Build it with -finstrument-functions, and without -static.");
    if (file->address_size != sizeof(void *))
        return error_advise(error_create("%s is a 32-bit program, so no call was traced", program),
                            "Build it with -finstrument-functions, and without -m32.");
    if (file->image.status.st_mode & (S_ISUID | S_ISGID))
        return error_advise(error_create("%s changes its user, so no call was traced", program),
                            "Trace a plain copy of it, built with -finstrument-functions.");
    return NULL;
}
