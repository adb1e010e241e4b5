// The door to the system that the target runs on: its /proc and /sys, its files, its memory and
// its clocks. All that a recording learns other than from events comes through these few
// operations, so a test can log the answers, or give its own. See tests/replay/tape.h.
#pragma once

#include <stdbool.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/vector.h"

/** Those that return an int give 0 or an errno. A `ret` of bytes starts out empty. */
struct system_ops {
    /** At most `limit` bytes from the start. */
    int (*read_file)(const char *path, size_t limit, struct byte_vector *ret);
    int (*read_link)(const char *path, struct byte_vector *ret);
    /** The names in the folder, each ended by NUL. After a failure, those that came before it. */
    int (*list_folder)(const char *path, struct byte_vector *ret);
    /** It follows links. */
    int (*stat)(const char *path, struct stat *ret);
    /** As file_open_regular(). The caller reads or maps the file, and closes it. */
    struct error *(*open)(const char *path, int *fd_ret);
    /** How far a file from `open` has grown. Read no further than that. */
    int (*stat_open)(int fd, struct stat *ret);
    /** Up to the first page that is not there. It fails only if that is the first. */
    int (*read_memory)(pid_t tid, uint64_t avma, void *buffer, size_t size, size_t *size_ret);
    int (*read_clock)(clockid_t clock, uint64_t *ret);
    /** The inode of the other end of a Unix socket in our network namespace. */
    int (*read_socket_peer)(uint64_t inode, uint64_t *ret);
};

extern const struct system_ops real_system;

/** Has `ops` answer the calling thread from now on. Each thread starts with the real system. */
void system_use(const struct system_ops *ops);

/** Returns 0 or an errno. */
int system_read_file(const char *path, size_t limit, struct byte_vector *ret);
/** The caller frees these. NULL sets errno. */
char *system_read_text(const char *format, ...) PRINTF_LIKE(1, 2);
char *system_read_link(const char *path);

/** The names in the folder, each ended by NUL. Returns 0 or an errno. */
int system_list_folder(const char *path, struct byte_vector *ret);
#define for_each_name(name, names)                                                                 \
    for (const char *name = (char *)(names)->items;                                                \
         name && name < (char *)(names)->items + (names)->count; name += strlen(name) + 1)

bool system_stat(const char *path, struct stat *ret);
bool system_has(const char *path);
MUST_CHECK struct error *system_open(const char *path, int *fd_ret);
/** False sets errno. */
bool system_stat_open(int fd, struct stat *ret);

/** Returns how many bytes could be read: up to the first page that is not there. 0 sets errno. */
size_t system_read_memory(pid_t tid, uint64_t avma, void *buffer, size_t size);

struct memory_read {
    uint64_t avma;
    void *buffer;
    /** Afterwards, how many bytes could be read. */
    size_t size;
};

/** Likewise for several places, mostly with one system call. */
void system_read_scattered(pid_t tid, struct memory_read *reads, size_t count);

/**
 * For a time that decides what goes into the profile. What only paces or measures the work of sps
 * reads base/clock.h. Returns false for the clock of a process that has been reaped.
 */
bool system_read_clock(clockid_t clock, uint64_t *ret);
uint64_t system_clock(clockid_t clock);
/** On CLOCK_MONOTONIC. */
uint64_t system_now(void);

/** 0 if it has none, or none that can be told. */
uint64_t system_socket_peer(uint64_t inode);

/**
 * A descriptor of a file in /proc, for pread(), or -1. It is always of the real system: it is for
 * the ptrace source, which has microseconds to learn what a real thread is doing.
 */
int system_open_for_polling(const char *path);
