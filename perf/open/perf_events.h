// The open perf events of a recording. Each is on one thread and one CPU, and the threads and
// children that the thread starts later inherit it. All of a kind on a CPU feed one channel.
#pragma once

#include <pthread.h>

#include "base/map.h"
#include "perf/open/attr.h"
#include "perf/open/cpus.h"
#include "perf/open/fd_table.h"
#include "ring/ring.h"
#include "source/system/procfs.h"

/** Its events are CPU-wide. */
#define EVERY_THREAD ((struct thread_id){ -1, -1 })

struct open_event {
    /** In the table of its thread. -1 once it is closed. */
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
    /** The thread that gets SIGIO for each sample, or 0. */
    pid_t signalled_tid;
    /** Of the CPU-wide events that went offline with their CPU; `lost` also of removed threads. */
    struct event_counts retired;
};

struct watched_thread {
    struct thread_id id;
    /** Else it is followed only for the mappings that it makes for its process. */
    bool sampled;
    /** See perf_events_anchor(). */
    bool is_anchor;
    /** NULL for our own table. */
    struct fd_table *table;
    /** One for each slot, opened in that order. */
    struct open_event events[];
};

struct watched_threads {
    VECTOR_FIELDS(struct watched_thread *);
};

struct perf_events {
    struct attrs attrs;
    struct plan plan;
    /** Those for samples come first; those that only track follow in the same order of CPUs. */
    VECTOR(struct channel) channels;
    size_t cpu_count;
    struct watched_threads threads;
    struct map threads_by_tid;
    /** By the id of each event. */
    struct map threads_by_event;
    /** The attr of each further event, by its id. The rings' readers use it too. */
    struct map further_by_id;
    pthread_mutex_t further_lock;
    VECTOR(struct fd_table *) extra_tables;
    /** The threads that the newest table still has room for. */
    size_t room;
    /** By further event: the samples that closed ones have lost. */
    uint64_t retired_losses[1 + MAX_FURTHER_EVENTS];
    /** Some thread has had all of its events, so the channels have their rings. */
    bool has_rings;
    /** The rings' own events then stay open, and never hang up. */
    bool has_anchor;
};

/** A thread has a slot for each channel, and then for each further event on each CPU. */
static inline size_t perf_events_slot(const struct perf_events *perf, size_t channel,
                                      size_t further)
{
    return further ? perf->channels.count + (further - 1) * perf->cpu_count + channel : channel;
}

static inline size_t perf_events_slot_count(const struct perf_events *perf)
{
    return perf_events_slot(perf, 0, perf->attrs.further_count + 1);
}

void perf_events_init(struct perf_events *perf, const struct attrs *attrs, const struct plan *plan,
                      const struct cpus *cpus);
void perf_events_deinit(struct perf_events *perf);

/**
 * Returns 0 or an errno: ESRCH if the thread has exited, ENOBUFS if a ring can't be locked, ENOLCK
 * if there can be no extra table.
 */
MUST_CHECK int perf_events_add(struct perf_events *perf, struct thread_id thread, bool sampled);
/**
 * Before any thread: gives the channels their rings, through events on the calling thread that
 * report nothing. Threads can then come and go, and the events never end. Fails likewise.
 */
MUST_CHECK int perf_events_anchor(struct perf_events *perf);
/** With an anchor: appends the threads that have exited, as have all of their heirs. */
void perf_events_list_ended(struct perf_events *perf, struct watched_threads *ret);
/** Forgets such a thread. Returns for how long its events have run. */
uint64_t perf_events_remove(struct perf_events *perf, struct watched_thread *thread);
/** Starts or stops every event that samples, and those to come. */
void perf_events_set_sampling(struct perf_events *perf, bool on);
/** Has each sample in the channel send SIGIO to `tid`, one of our threads. 0 ends that. */
void perf_events_signal_samples(struct perf_events *perf, size_t channel, pid_t tid);
/** Likewise for one event. */
void event_signal_samples(int fd, pid_t tid);
/** How many more events the plan has room for in our own table. */
size_t perf_events_spare_descriptors(const struct perf_events *perf);

/** Closes the event `id`, and those that were opened before it on the same thread. */
void perf_events_close_up_to(struct perf_events *perf, uint64_t id);
bool perf_events_is_open(const struct perf_events *perf, size_t slot, uint64_t id);
/** Which further event has that id, from 1; else 0. Any thread may ask. */
size_t perf_events_further_of(struct perf_events *perf, uint64_t id);

/** A descriptor to poll for the channel, or one of these. */
enum {
    POLL_ENDED = -1,     // all who fed it have exited
    POLL_ELSEWHERE = -2, // all who feed it are in extra tables
};
int perf_events_poll_fd(struct perf_events *perf, size_t channel);
/** Takes note that this descriptor gave POLLHUP. */
void perf_events_hang_up(struct perf_events *perf, size_t channel);
/** No thread that was sampled is left, nor any that it started. */
bool perf_events_have_ended(struct perf_events *perf);

/** How long the sampled ones of the threads from `first` up to `end` have run. */
uint64_t perf_events_running_ns(struct perf_events *perf, size_t first, size_t end);
/** Of one event on all threads. It may run for less than they do, if it has to share a counter. */
struct event_counts perf_events_counts(struct perf_events *perf, size_t further);
/** The records that the channel had no room for; 0 if the kernel doesn't count them. */
uint64_t perf_events_lost(struct perf_events *perf, size_t channel);

// For CPU-wide events. `cpu_index` is below `cpu_count`.

/** For how long the CPU's present events have run, paused or not. */
uint64_t perf_events_cpu_running_ns(const struct perf_events *perf, size_t cpu_index);
/** Replaces the CPU's events and rings, and keeps their counts. Returns whether it has new ones. */
bool perf_events_reopen_cpu(struct perf_events *perf, size_t cpu_index);
