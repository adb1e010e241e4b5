// The open events of a recording. A tap is one event, on one thread and one CPU; the threads and
// children that the thread starts later inherit it. All taps of a kind on a CPU feed one channel.
#pragma once

#include "base/map.h"
#include "perf/open/annex.h"
#include "perf/open/attr.h"
#include "perf/open/cpus.h"
#include "ring/ring.h"
#include "source/system/procfs.h"

/** Its taps are CPU-wide. */
#define EVERY_THREAD ((struct thread_id){ -1, -1 })

struct tap {
    /** In the table of its thread's annex. -1 once it is closed. */
    int fd;
    bool samples;
    /** The kernel's id, which grows with the order of opening. */
    uint64_t id;
};

struct channel {
    uint32_t cpu;
    /** It gets no samples. */
    bool only_tracks;
    bool is_standby;
    struct ring ring;
    /** The descriptor through which the ring is mapped. */
    int ring_fd;
    /** The threads before this one have nothing more to write here. */
    size_t first_alive;
    /** Of a CPU-wide tap: how long it had run at the last look. */
    uint64_t seen_running_ns;
    /** Of the CPU-wide taps that went offline with their CPU. */
    struct event_counts retired;
};

struct tapped_thread {
    struct thread_id id;
    /** Else it is followed only for the mappings that it makes for its process. */
    bool sampled;
    /** NULL for our own table. */
    struct annex *annex;
    /** One for each channel, opened in that order. */
    struct tap taps[];
};

struct taps {
    struct attrs attrs;
    struct plan plan;
    /** Those for samples come first; those that only track follow in the same order of CPUs. */
    VECTOR(struct channel) channels;
    VECTOR(struct tapped_thread *) threads;
    struct map threads_by_tid;
    /** By the id of each tap. */
    struct map threads_by_tap;
    VECTOR(struct annex *) annexes;
    /** The threads that the newest table still has room for. */
    size_t room;
    /** Some thread has had all of its taps, so the channels have their rings. */
    bool has_rings;
};

void taps_init(struct taps *taps, const struct attrs *attrs, const struct plan *plan,
               const struct cpus *cpus);
void taps_deinit(struct taps *taps);

/**
 * Returns 0 or an errno: ESRCH if the thread has exited, ENOBUFS if a ring can't be locked, ENOLCK
 * if there can be no annex.
 */
MUST_CHECK int taps_add(struct taps *taps, struct thread_id thread, bool sampled);
/** Starts or stops every tap that samples, and those to come. */
void taps_set_sampling(struct taps *taps, bool on);

/** Closes the tap `id`, and those that were opened before it on the same thread. */
void taps_close_up_to(struct taps *taps, uint64_t id);
bool taps_is_open(const struct taps *taps, size_t channel, uint64_t id);

/** A descriptor to poll for the channel, or one of these. */
enum {
    POLL_ENDED = -1,   // all who fed it have exited
    POLL_ANNEXED = -2, // all who feed it are in annexes
};
int taps_poll_fd(struct taps *taps, size_t channel);
/** Takes note that this descriptor gave POLLHUP. */
void taps_hang_up(struct taps *taps, size_t channel);
/** No thread that was sampled is left, nor any that it started. */
bool taps_have_ended(struct taps *taps);

/** How long the sampled ones of the threads from `first` up to `end` have run. */
uint64_t taps_running_ns(struct taps *taps, size_t first, size_t end);
/** The records that the channel had no room for; 0 if the kernel doesn't count them. */
uint64_t taps_lost(struct taps *taps, size_t channel);

/**
 * A CPU-wide tap can't be opened while its CPU is offline, and ends for good when it goes offline.
 * Opens those that can be again, in place of their rings. Returns whether there were any.
 */
bool taps_follow_hotplug(struct taps *taps);
