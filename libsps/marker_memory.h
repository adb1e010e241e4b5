// The memory through which markers reach recorders: a header, and after it the lanes.
//
// A program makes it as a sealed memfd, and shares it with the children that it forks. A lane is a
// ring that any thread may write and any number of recorders may read. Writers never wait: they
// overwrite what is oldest, and each reader works out what it has missed.
//
// A recorder gets the memfd in one of two ways:
//
// - As it starts, the program sends it to whoever listens at marker_socket_address() for itself or
//   for one of its ancestors. So no marker is missed, however soon the program ends.
// - The program keeps it open, and maps one page from past its end as code. Recorders learn of all
//   such mappings, and this one's offset tells the number of the descriptor.
//
// Programs keep the libsps that they were built with, so the layout can only grow: by fields in the
// spare room of the header, and by kinds of records, which older readers skip.
#pragma once

#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/clock.h"
#include "base/macros.h"

#define MARKER_MEMORY_NAME "sps-markers-1"

#define MARKER_PAUSE_COUNT 4096
#define MARKER_LANE_COUNT 8
#define MARKER_LANE_SIZE (4 * MIB)
/** A multiple of any page size. */
#define MARKER_PAGE (64 * KIB)
/** A record that starts near the end of its lane runs on into a spare page. */
#define MARKER_LANE_OFFSET(lane) (MARKER_PAGE + (lane) * (MARKER_LANE_SIZE + MARKER_PAGE))
#define MARKER_MEMORY_SIZE MARKER_LANE_OFFSET(MARKER_LANE_COUNT)
#define MARKER_BEACON_OFFSET(fd) (MARKER_MEMORY_SIZE + (uint64_t)(fd)*MARKER_PAGE)

/** How long programs go on writing for a recorder that has stopped asking. */
#define MARKER_LEASE (30 * NS_PER_SECOND)

/** Bytes of the file on which its users hold shared locks, so that a recorder can tell who is left.
 */
enum marker_lock {
    MARKER_LOCK_PROGRAMS,
    MARKER_LOCK_RECORDERS,
};

/** Times are on the program's CLOCK_MONOTONIC. */
struct marker_header {
    /**
     * In seconds. Markers are written while it isn't 0. Recorders put it off, and writers clear it
     * when it has passed.
     */
    _Atomic uint32_t listened_until;
    /** Set by a recorder that can read times from sps_ticks(). */
    _Atomic uint32_t wants_ticks;

    _Alignas(2 * CACHE_LINE) _Atomic uint64_t pause_count;
    /** The newest calls of sps_pause() and sps_resume(); see marker_pause_entry(). */
    _Atomic uint64_t pauses[MARKER_PAUSE_COUNT];

    struct {
        /** The sum of marker_step() over all records so far. Its low half is a position. */
        _Alignas(2 * CACHE_LINE) _Atomic uint64_t head;
    } lanes[MARKER_LANE_COUNT];
};

enum marker_kind {
    MARKER_INSTANT = 1,
    MARKER_BEGIN,
    MARKER_END, // in the lane of its beginning
};

/** After it come a span's key of 8 bytes, the name, the detail, and padding to 8 bytes. */
struct marker_record {
    /** The complement of the lane's head before this record. It is written last. */
    _Atomic uint64_t stamp;
    uint64_t time;
    /** The thread, as its own pid namespace knows it; and the inode of that, or 0. */
    uint32_t tid;
    uint32_t pid_namespace;
    uint16_t size;
    /** An enum marker_kind. */
    uint8_t kind;
    uint8_t time_is_ticks;
    uint16_t name_size;
    uint16_t detail_size;
};

#define MARKER_MAX_RECORD_SIZE KIB

_Static_assert(sizeof(struct marker_header) <= MARKER_PAGE, "the header outgrew its page");
_Static_assert(sizeof(struct marker_record) == 32, "the layout is fixed");

static inline uint32_t marker_lease_from(uint64_t time)
{
    return (uint32_t)((time + MARKER_LEASE) / NS_PER_SECOND);
}

/** Its second bit changes with each lap, which tells a written entry from one that is to come. */
static inline uint64_t marker_pause_entry(uint64_t number, uint64_t time, bool paused)
{
    return time << 2 | (number / MARKER_PAUSE_COUNT + 1) % 2 << 1 | paused;
}

/** Counts markers in its high half and bytes in its low half, so one addition does for both. */
static inline uint64_t marker_step(enum marker_kind kind, size_t size)
{
    return (uint64_t)(kind != MARKER_END) << 32 | size;
}

static inline struct marker_record *marker_record_at(void *memory, unsigned lane, uint64_t head)
{
    return (void *)((char *)memory + MARKER_LANE_OFFSET(lane) + head % MARKER_LANE_SIZE);
}

/** It lasts for as long as any descriptor or mapping that stems from the opening of `fd`. */
static inline int marker_lock_hold(int fd, enum marker_lock lock)
{
    return fcntl(fd, F_OFD_SETLK,
                 &(struct flock){ .l_type = F_RDLCK, .l_start = lock, .l_len = 1 });
}

/** An abstract address, where a recorder of `pid` listens. Returns its size. */
static inline socklen_t marker_socket_address(pid_t pid, struct sockaddr_un *ret)
{
    *ret = (struct sockaddr_un){ AF_UNIX, "" };
    int length =
        snprintf(ret->sun_path + 1, sizeof ret->sun_path - 1, MARKER_MEMORY_NAME "-%d", pid);
    return offsetof(struct sockaddr_un, sun_path) + 1 + length;
}

/** What goes through that socket: one byte, with the memfd. */
struct marker_offer {
    struct msghdr message;
    struct iovec part;
    char byte;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static inline void marker_offer_init(struct marker_offer *offer)
{
    *offer = (struct marker_offer){
        .message = { .msg_iov = &offer->part,
                     .msg_iovlen = 1,
                     .msg_control = offer->control,
                     .msg_controllen = CMSG_LEN(sizeof(int)) },
        .part = { &offer->byte, 1 },
    };
}
