// What /proc tells about running processes and threads.
#pragma once

#include <sys/types.h>

#include "base/vector.h"
#include "source/source.h"
#include "source/system/system.h"

struct thread_id {
    pid_t pid;
    pid_t tid;
};

struct thread_ids {
    VECTOR_FIELDS(struct thread_id);
};

/** Changes with each exec. A forked child starts with its parent's. */
struct program_image {
    /** 0 during an exec or an exit; IMAGE_HIDDEN if we may not look at the process. */
    uint64_t code_start;
    uint64_t code_end;
    uint64_t stack_start;
};

#define IMAGE_HIDDEN 1

static inline bool is_same_image(const struct program_image *a, const struct program_image *b)
{
    return !memcmp(a, b, sizeof *a);
}

struct thread_stat {
    /** As for procfs_state(). */
    char state;
    char name[16];
    pid_t parent_pid;
    /** In steps of 10 ms. */
    uint64_t rough_cpu_ns;
    uint64_t rough_kernel_ns;
    /** Of the children that the process has waited for. */
    uint64_t rough_reaped_ns;
    /** On CLOCK_BOOTTIME, likewise. It tells the thread from a later one with the same id. */
    uint64_t rough_birth;
    uint64_t resident_bytes;
    uint64_t minor_faults;
    uint64_t major_faults;
    bool is_exiting;
    bool is_of_kernel;
    /** Since its fork. */
    bool has_run_exec;
    /** It has run a virtual machine's CPU. */
    bool has_guest_time;
    pid_t process_group;
    uint32_t thread_count;
    uint32_t last_cpu;
    /** What its parent gets at its end; -1 for a thread that is not the leader. */
    int exit_signal;
    /** Those that the kernel drops as they are sent to it, by SIGNAL_BIT(). Up to signal 31. */
    uint64_t dropped_signals;
    /** Likewise those that it has a handler for, and does not block. */
    uint64_t handled_signals;
    struct program_image image;
};

#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))

/** A thread's file `schedstat`. */
struct run_counts {
    uint64_t cpu_ns;
    /** For how long it has waited for a CPU, and how often it has got one. */
    uint64_t delay_ns;
    uint64_t turns;
};

/** From a thread's file `sched`, on the scheduler's clocks; 0 if unknown. */
struct sched_times {
    /** When it last got or left a CPU, or was charged. */
    uint64_t ran_at;
    /** Likewise, but also when it was woken. In steps of 1,024 ns. */
    uint64_t stirred_at;
};

/** The system call that a thread is blocked in. */
struct blocked_call {
    /** Negative outside of system calls. */
    long number;
    uint64_t arguments[6];
    uint64_t sp;
    uint64_t ip;
};

/** The path of a file, such as "fd/3", in the folder of a process or thread. The caller frees it.
 */
char *procfs_path(pid_t id, const char *format, ...) PRINTF_LIKE(2, 3);
/** That of the link to the file that is mapped at just these addresses. */
char *procfs_mapping_path(pid_t id, struct address_range avmas);
/** The text of one of its files, such as "status". The caller frees it. NULL sets errno. */
char *procfs_text(pid_t id, const char *name);
/** Likewise, but only while the thread belongs to that process. */
char *procfs_thread_text(struct thread_id thread, const char *name);
/** See system_open_for_polling(). */
int procfs_open_for_polling(struct thread_id thread, const char *name);
/** These read such a descriptor. The text is as much as fits `buffer`, and empty on failure. */
char *procfs_poll_text(int fd, char *buffer, size_t size);
struct run_counts procfs_poll_run_counts(int schedstat_fd);
struct sched_times procfs_poll_sched_times(int sched_fd);
bool procfs_poll_stat(int stat_fd, struct thread_stat *ret);
/** The number that a file such as a sysctl holds, or `otherwise`. */
long procfs_number(const char *path, long otherwise);
/** The number after "NAME:" in the text of a status file, or `otherwise`. `status` may be NULL. */
uint64_t procfs_field(const char *status, const char *name, int base, uint64_t otherwise);
/** Likewise the last number of a line such as "NSpid", which has one for each namespace. */
uint32_t procfs_innermost_id(const char *status, const char *name, uint32_t otherwise);

/** What leads to the thread's files if it has a root of its own, else "". The caller frees it. */
char *procfs_root(pid_t tid);
/** The process that `tid` belongs to, or 0. */
pid_t procfs_process_of(pid_t tid);
void procfs_list_processes(struct u32_vector *pids);
/** Appends the threads that `pid` has now, a dead leader too. Returns an errno if it can't tell. */
int procfs_list_threads(pid_t pid, struct thread_ids *threads);
/** Returns false if the thread is gone. */
bool procfs_stat(struct thread_id thread, struct thread_stat *ret);
/** Likewise, but with the CPU time of all its threads. */
bool procfs_process_stat(pid_t pid, struct thread_stat *ret);
/** For the text of a thread's file `syscall`. Returns false if it runs, or has exited. */
bool procfs_parse_call(const char *text, struct blocked_call *ret);
/** Appends the children that the thread has started. Returns false if the kernel won't tell. */
bool procfs_list_children(struct thread_id thread, struct u32_vector *pids);
/** Fills `words` with at most `limit` bytes of its arguments, each ended by NUL. A zombie has none.
 */
void procfs_command(pid_t pid, size_t limit, struct byte_vector *words);
/** These give zeros if the thread is gone, or the kernel keeps no such counts. */
struct run_counts procfs_run_counts(struct thread_id thread);
struct run_counts procfs_parse_run_counts(char *text);
/** The CPU time of all threads of a process. Returns false if it has been reaped. */
bool procfs_process_clock(pid_t pid, uint64_t *ret);
/** The CPU time that the thread has used, or 0. While it runs, that can lag by a tick. */
uint64_t procfs_cpu_ns(struct thread_id thread);
/** The letter that ps shows, such as 'R', 'S' or 'Z'; 0 if the thread is gone. */
char procfs_state(struct thread_id thread);
/** Whether that letter is of a thread that has not exited. */
bool procfs_state_is_alive(char state);
/** It has exited and been reaped. */
bool procfs_is_gone(struct thread_id thread);
/** The numbers of its open descriptors. */
void procfs_list_descriptors_of(pid_t id, struct u32_vector *descriptors);
/** Appends those in the calling thread's table. */
void procfs_list_descriptors(struct u32_vector *descriptors);
size_t procfs_open_descriptors(void);
/** How far the CLOCK_MONOTONIC of `pid`, or ours for 0, is ahead of the kernel's. */
int64_t procfs_clock_offset(pid_t pid);

/** An event about `thread`, for the caller to complete. */
struct event procfs_event(enum event_type type, struct thread_id thread, uint64_t time);
/** Hands over an EVENT_NAME at `time`, unless the thread is gone. */
void procfs_tell_name(struct thread_id thread, uint64_t time, event_handler *handle, void *context);
/**
 * Hands over an EVENT_MAPPING at `time` for each executable mapping, as the kernel would have.
 * Returns false if there is none, as for a thread that has exited.
 */
bool procfs_tell_mappings(struct thread_id thread, uint64_t time, event_handler *handle,
                          void *context);
/** Likewise from the text of its file `maps`, which is cut up. It may be NULL. */
bool procfs_tell_maps(struct thread_id thread, char *maps, uint64_t time, event_handler *handle,
                      void *context);
