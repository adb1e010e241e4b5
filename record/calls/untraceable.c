#include "record/calls/untraceable.h"

#include "base/alloc.h"
#include "module/elf_file.h"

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
