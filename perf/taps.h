// The open events of a recording. A tap is one event, on one thread and one CPU; the threads and
// children that the thread starts later inherit it. All taps of a kind on a CPU feed one channel.
#pragma once

#include "base/map.h"
#include "perf/attr.h"
#include "perf/procfs.h"
#include "ring/ring.h"

struct tap {
    /** -1 once it is closed. */
    int fd;
    /** The kernel's id, which grows with the order of opening. */
    uint64_t id;
    bool samples;
};

struct channel {
    uint32_t cpu;
    /** It gets no samples. */
    bool only_tracks;
    struct ring ring;
    /** The descriptor through which the ring is mapped. */
    int ring_fd;
    /** The threads before this one have nothing more to write here. */
    size_t first_alive;
};

struct tapped_thread {
    struct thread_id id;
    /** Else it is followed only for the mappings that it makes for its process. */
    bool sampled;
    /** One for each channel, opened in that order. */
    struct tap taps[];
};

struct taps {
    struct attrs attrs;
    struct plan plan;
    /** Those for samples come first. */
    VECTOR(struct channel) channels;
    VECTOR(struct tapped_thread *) threads;
    struct map threads_by_tid;
    /** By the id of each tap. */
    struct map threads_by_tap;
};

void taps_init(struct taps *taps, const struct attrs *attrs, const struct plan *plan,
               const struct u32_vector *cpus);
void taps_deinit(struct taps *taps);

/** Returns 0 or an errno: ESRCH if the thread has exited, ENOBUFS if a ring can't be locked. */
MUST_CHECK int taps_add(struct taps *taps, struct thread_id thread, bool sampled);
/** Starts or stops every tap that samples. */
void taps_set_sampling(struct taps *taps, bool on);

/** Closes the tap `id`, and those that were opened before it on the same thread. */
void taps_close_up_to(struct taps *taps, uint64_t id);
bool taps_is_open(const struct taps *taps, size_t channel, uint64_t id);

/** A descriptor to poll for the channel, or -1 if all who fed it have exited. */
int taps_poll_fd(struct taps *taps, size_t channel);
/** Takes note that this descriptor gave POLLHUP. */
void taps_hang_up(struct taps *taps, size_t channel);
/** No thread that was sampled is left, nor any that it started. */
bool taps_have_ended(struct taps *taps);

/** The sum over the channel's taps. Only those that sample count their time. */
struct event_counts taps_count(const struct taps *taps, size_t channel);
