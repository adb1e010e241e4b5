#include <errno.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/macros.h"
#include "libsps/helper.h"

static bool is_program(const char *path, struct stat *status)
{
    return stat(path, status) == 0 && S_ISREG(status->st_mode) && access(path, X_OK) == 0;
}

/** Nobody named this place, so another user may have put something there. */
static bool is_trusted_program(const char *path, uid_t library_owner)
{
    struct stat status;
    return is_program(path, &status) &&
           (status.st_uid == 0 || status.st_uid == geteuid() || status.st_uid == library_owner);
}

static int note_own_file(struct dl_phdr_info *module, size_t size, void *ret)
{
    (void)size;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        uintptr_t offset = (uintptr_t)note_own_file - module->dlpi_addr - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && offset < segment->p_memsz) {
            *(const char **)ret = module->dlpi_name;
            return 1;
        }
    }
    return 0;
}

/** Beside libsps.so, or beside the program that has the static library. */
static bool find_nearby(char ret[PATH_MAX])
{
    static const char *const folders[] = { SPS_BINDIR_FROM_LIBDIR, "../bin", ".", "../cli" };
    const char *name = "";
    dl_iterate_phdr(note_own_file, &name);
    struct stat status;
    if (!realpath(*name ? name : "/proc/self/exe", ret) || stat(ret, &status))
        return false;
    char *end = strrchr(ret, '/');
    for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
        snprintf(end, (size_t)(ret + PATH_MAX - end), "/%s/sps", folders[i]);
        if (is_trusted_program(ret, status.st_uid))
            return true;
    }
    return false;
}

static bool find_in(const char *folders, char ret[PATH_MAX])
{
    while (folders && *folders) {
        size_t length = strcspn(folders, ":");
        struct stat status;
        snprintf(ret, PATH_MAX, "%.*s/sps", (int)length, folders);
        if (*folders == '/' && is_program(ret, &status))
            return true;
        folders += length + (folders[length] == ':');
    }
    return false;
}

int sps_helper_find(char ret[PATH_MAX])
{
    const char *chosen = getenv("SPS_HELPER");
    struct stat status;
    if (chosen && *chosen) {
        snprintf(ret, PATH_MAX, "%s", chosen);
        return is_program(ret, &status) ? 0 : -ENOENT;
    }
    if (find_nearby(ret) || find_in(SPS_BINDIR, ret) || find_in(getenv("PATH"), ret))
        return 0;
    snprintf(ret, PATH_MAX, "%s", SPS_UNINSTALLED);
    return is_trusted_program(ret, 0) ? 0 : -ENOENT;
}
