#include "profile/file/numbered.h"

#include <dirent.h>
#include <limits.h>

#include "base/alloc.h"
#include "base/shelf.h"
#include "base/units.h"

unsigned numbered_last(int folder, const char *name)
{
    SCOPED(fd_guard) int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (!listing)
        return 0;
    take_fd(&fd);
    size_t length = strlen(name);
    unsigned last = 0;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (strncmp(entry->d_name, name, length) != 0 || entry->d_name[length] != '.')
            continue;
        const char *rest = entry->d_name + length + 1;
        SCOPED(free_guard) char *digits = xstrndup(rest, strcspn(rest, "."));
        uint64_t number;
        if (parse_count(digits, &number) && number < INT_MAX)
            last = MAX(last, (unsigned)number);
    }
    closedir(listing);
    return last;
}

int numbered_move(int folder, const char *from, const char *name, const char *ending,
                  unsigned *number)
{
    for (;; ++*number) {
        SCOPED(free_guard) char *to = xasprintf("%s.%u%s", name, *number, ending);
        int failure = shelf_move(folder, from, to);
        if (failure != EEXIST)
            return failure;
    }
}
