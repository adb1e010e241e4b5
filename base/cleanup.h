// Scope guards. Initialise a guarded variable where it is declared, and never jump past it.
#pragma once

#include <stdlib.h>
#include <unistd.h>

/** Calls guard(&variable) when the variable goes out of scope. */
#define SCOPED(guard) __attribute__((cleanup(guard), unused))

/** Moves a pointer out of a guarded variable, which is left NULL. */
#define TAKE(pointer)                                                                              \
    ({                                                                                             \
        __auto_type taken_ = (pointer);                                                            \
        (pointer) = NULL;                                                                          \
        taken_;                                                                                    \
    })

/** Defines `type##_guard`, for SCOPED(), from `type##_destroy`. */
#define DEFINE_GUARD(type)                                                                         \
    static inline void type##_guard(struct type **pointer)                                         \
    {                                                                                              \
        type##_destroy(*pointer);                                                                  \
    }

static inline void free_guard(void *pointer)
{
    free(*(void **)pointer);
}

static inline void fd_guard(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

static inline int take_fd(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}
