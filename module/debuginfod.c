#include "module/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "module/debug_files.h"

#define LIBRARY_NAME "libdebuginfod.so.1"
/** How long past the deadline the library may take to stop by itself. */
#define GRACE (4 * NS_PER_SECOND)

// clang-format off
#define FOR_EACH_FUNCTION(X) \
    X(begin) X(end) X(find_debuginfo) X(set_progressfn) X(set_user_data) X(get_user_data) \
    X(set_verbose_fd)
// clang-format on

static struct {
#define DECLARE(name) __typeof__(debuginfod_##name) *(name);
    FOR_EACH_FUNCTION(DECLARE)
} library;

struct debuginfod {
    debuginfod_client *client;
    struct debuginfod_watcher watcher;
    /** Of the module that is being fetched. */
    const char *name;
    int null_fd;
};

static struct error *load_library(void)
{
    // It stays loaded: TLS libraries leave handlers behind that run at exit.
    void *handle = dlopen(LIBRARY_NAME, RTLD_LAZY);
    bool loaded = handle;
#define LOAD(name) loaded = loaded && (library.name = dlsym(handle, "debuginfod_" #name));
    FOR_EACH_FUNCTION(LOAD)
    if (loaded)
        return NULL;
    return error_advise(error_create("cannot load the debuginfod client: %s", dlerror()),
                        "Install libdebuginfod1 (on Fedora, elfutils-debuginfod-client).");
}

/** Returns whether to give up. */
static int on_progress(debuginfod_client *client, long received, long total)
{
    const struct debuginfod *debuginfod = library.get_user_data(client);
    if (debuginfod->watcher.show_progress)
        debuginfod->watcher.show_progress(debuginfod->name, total > 0 ? (uint64_t)received : 0,
                                          (uint64_t)MAX(total, 0));
    return clock_now() >= debuginfod->watcher.deadline + GRACE;
}

struct error *debuginfod_create(struct debuginfod_watcher watcher, struct debuginfod **ret)
{
    const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);
    if (!urls || !urls[strspn(urls, " ")])
        return error_advise(error_create("no debuginfod server is set"),
                            "Put the address of your distribution's server in DEBUGINFOD_URLS.");
    struct error *error = load_library();
    if (error)
        return error;
    *ret = xmemdup(&(struct debuginfod){ .client = allocated(library.begin()), .watcher = watcher },
                   sizeof **ret);
    library.set_user_data((*ret)->client, *ret);
    library.set_progressfn((*ret)->client, on_progress);
    // elfutils 0.188 logs a timeout even when it has no log, and that failed write leaks memory.
    (*ret)->null_fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (!getenv(DEBUGINFOD_VERBOSE_ENV_VAR))
        library.set_verbose_fd((*ret)->client, (*ret)->null_fd);
    return NULL;
}

void debuginfod_destroy(struct debuginfod *debuginfod)
{
    if (!debuginfod)
        return;
    library.end(debuginfod->client);
    close(debuginfod->null_fd);
    free(debuginfod);
}

/** Returns an fd or a negative errno. */
static int find_in_time(struct debuginfod *debuginfod, const struct build_id *id, char **path_ret)
{
    uint64_t now = clock_now();
    if (now >= debuginfod->watcher.deadline)
        return -ETIME;
    // The library's own limit, in whole seconds, must end the wait. A transfer that on_progress()
    // gives up is cached as a file that no server has, and is not tried again for ten minutes.
    SCOPED(free_guard)
    char *seconds =
        xasprintf("%" PRIu64, (debuginfod->watcher.deadline - now - 1) / NS_PER_SECOND + 1);
    setenv("DEBUGINFOD_MAXTIME", seconds, true);
    return library.find_debuginfo(debuginfod->client, id->bytes, id->size, path_ret);
}

static struct error *download(struct debuginfod *debuginfod, const struct build_id *id,
                              struct debug_search *search)
{
    const char *name = debuginfod->name;
    SCOPED(free_guard) char *path = NULL;
    SCOPED(fd_guard)
    int fd = find_in_time(debuginfod, id, &path);
    if (fd < 0 && clock_now() >= debuginfod->watcher.deadline)
        return error_advise(error_create("the time to fetch the debug file of %s ran out", name),
                            "Allow more with --timeout.");
    if (fd == -ENOENT)
        return error_create("no debuginfod server has the debug file of %s", name);
    if (fd < 0)
        return error_advise(error_os(-fd, "cannot fetch the debug file of %s", name),
                            "Check DEBUGINFOD_URLS.");
    struct error *error = debug_search_add(search, path);
    if (!error && !debug_search_by_id(search, id, DEBUG_DWARF | DEBUG_SYMTAB))
        error = error_advise(
            error_create("what the debuginfod server sent is no debug file of %s", name),
            "Remove %s, and check DEBUGINFOD_URLS.", path);
    return error;
}

struct error *debuginfod_fetch(struct debuginfod *debuginfod, const char *name,
                               const struct build_id *id, struct debug_search *search)
{
    debuginfod->name = name;
    SCOPED(elf_file_guard) struct elf_file *file = NULL;
    struct error *error;
    if ((error = download(debuginfod, id, search)) ||
        (error = elf_file_open(debug_search_by_id(search, id, DEBUG_DWARF | DEBUG_SYMTAB), &file)))
        return error;
    const char *shared_path;
    struct build_id shared_id;
    if (!debug_file_names_shared(file, &shared_path, &shared_id) ||
        debug_search_by_id(search, &shared_id, DEBUG_DWARF))
        return NULL;
    return download(debuginfod, &shared_id, search);
}
