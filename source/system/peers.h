// Who is at the other end of a pipe or a socket, and who has a file locked.
#pragma once

#include "base/map.h"
#include "source/system/procfs.h"

/** What /proc has told of all open ends, or of all sockets. */
struct peer_table {
    struct map by_inode;
    /** Whose view it is, and when it may be read again. */
    pid_t pid;
    uint64_t next_read;
};

/** A zeroed one is ready. */
struct peers {
    /** Else the tables, which can be long, take only a small share of the time. */
    bool is_thorough;
    /** Who has each pipe or socket open. */
    struct peer_table ends;
    struct peer_table sockets;
};

void peers_deinit(struct peers *peers);

struct peer {
    /** Of a socket, such as "127.0.0.1:5432" or "listening on [::]:80". Valid until the next call.
     */
    const char *address;
    /** A process that has the other end, or 0; and whether no other is seen to. */
    pid_t pid;
    bool is_alone;
};

/** It looks for the process at a Unix socket that has no address, or if it is thorough. */
struct peer peers_of_socket(struct peers *peers, struct thread_id thread, uint64_t inode);
/** The thread's own process comes last. */
struct peer peers_of_pipe(struct peers *peers, struct thread_id thread, int descriptor,
                          uint64_t inode);
/** The process whose lock on the file keeps the thread waiting, or 0. */
pid_t peer_of_file_lock(struct thread_id thread, int descriptor);

/** The number in a link such as "pipe:[123]", if it is of that kind; else 0. */
uint64_t inode_of_link(const char *link, const char *kind);
