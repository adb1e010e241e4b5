#include "record/markers/marker_reader.h"

#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "libsps/sps.h"
#include "source/system/procfs.h"

#define ASKING_INTERVAL NS_PER_SECOND
/** A writer that takes longer over one record has died, or has jumped out of a signal handler. */
#define PATIENCE (2 * NS_PER_SECOND)
/** No honest record is from further in the future. */
#define CLOCK_SLACK NS_PER_SECOND
/** Each look at a head takes its cache line from the writers, so records are copied in batches. */
#define BATCH_SIZE (32 * KIB)
/** A lane with more waiting than this is filling. */
#define HIGH_WATER (MARKER_LANE_SIZE / 8)

struct saved_batch {
    STAILQ_ENTRY(saved_batch) link;
    /** The lane's `tail` before it. */
    uint64_t position;
    size_t size;
    /** The sink has had this much. */
    size_t consumed;
    _Alignas(struct marker_record) char records[];
};

/** Memory that can shrink, or has huge pages to run out of, would give us SIGBUS. */
static bool is_safe_to_map(int fd)
{
    struct stat status;
    struct statfs system;
    int seals = fcntl(fd, F_GET_SEALS);
    return seals > 0 && seals & F_SEAL_SHRINK && fstat(fd, &status) == 0 &&
           status.st_size >= (off_t)MARKER_MEMORY_SIZE && fstatfs(fd, &system) == 0 &&
           system.f_type == TMPFS_MAGIC;
}

static void ask_for_markers(struct marker_reader *reader, uint64_t now)
{
    if (reader->asked_at && now > reader->asked_at + MARKER_LEASE &&
        !reader->header->listened_until)
        profile_note(reader->sink->profile, NOTE_RECORDING, 0,
                     "markers are missing, uncounted: sps stood still for so long that the program "
                     "stopped writing them",
                     NULL);
    reader->asked_at = now;
    reader->header->wants_ticks = reader->sink->wants_ticks;
    reader->header->listened_until = marker_lease_from(now + (uint64_t)reader->clock_offset);
}

bool marker_reader_init(struct marker_reader *reader, struct marker_sink *sink, const char *path,
                        pid_t pid, bool is_new)
{
    SCOPED(fd_guard) int readable = -1;
    error_destroy(system_open(path, &readable));
    if (readable < 0 || !is_safe_to_map(readable))
        return false;
    SCOPED(fd_guard) int fd = file_reopen(readable, O_RDWR | O_NONBLOCK);
    if (fd < 0)
        return false;
    struct marker_header *header =
        mmap(NULL, MARKER_MEMORY_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (header == MAP_FAILED)
        return false;
    marker_lock_hold(fd, MARKER_LOCK_RECORDERS);
    *reader = (struct marker_reader){
        .sink = sink,
        .fd = take_fd(&fd),
        .header = header,
        .clock_offset = procfs_clock_offset(pid) - procfs_clock_offset(0),
        .read_at = is_new ? sink->epoch : system_now(),
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    for (unsigned lane = 0; lane < MARKER_LANE_COUNT; lane++)
        STAILQ_INIT(&reader->lanes[lane].saved);
    if (!is_new) {
        uint64_t pause_count = header->pause_count;
        reader->pause_count = pause_count - (pause_count > 0); // the last one still holds
        for (unsigned lane = 0; lane < MARKER_LANE_COUNT; lane++)
            reader->lanes[lane].tail = header->lanes[lane].head;
    }
    ask_for_markers(reader, system_now());
    return true;
}

static bool is_locked_by_others(const struct marker_reader *reader, enum marker_lock lock)
{
    struct flock probe = { .l_type = F_WRLCK, .l_start = lock, .l_len = 1 };
    return fcntl(reader->fd, F_OFD_GETLK, &probe) || probe.l_type != F_UNLCK;
}

static void drop_oldest_saved(struct marker_reader *reader, struct marker_lane *lane)
{
    SCOPED(free_guard) struct saved_batch *batch = STAILQ_FIRST(&lane->saved);
    STAILQ_REMOVE_HEAD(&lane->saved, link);
    reader->saved_bytes -= batch->size;
}

void marker_reader_deinit(struct marker_reader *reader)
{
    if (!is_locked_by_others(reader, MARKER_LOCK_RECORDERS)) {
        reader->header->listened_until = 0;
        (void)!fallocate(reader->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, MARKER_PAGE,
                         MARKER_MEMORY_SIZE - MARKER_PAGE);
    }
    for (unsigned lane = 0; lane < MARKER_LANE_COUNT; lane++) {
        while (!STAILQ_EMPTY(&reader->lanes[lane].saved))
            drop_oldest_saved(reader, &reader->lanes[lane]);
        open_spans_deinit(&reader->lanes[lane].spans);
    }
    munmap(reader->header, MARKER_MEMORY_SIZE);
    close(reader->fd);
}

bool marker_reader_has_writers(const struct marker_reader *reader)
{
    return is_locked_by_others(reader, MARKER_LOCK_PROGRAMS);
}

bool marker_reader_next_pause(struct marker_reader *reader, uint64_t *time_ret, bool *paused_ret)
{
    uint64_t count = reader->header->pause_count;
    if (count - reader->pause_count > MARKER_PAUSE_COUNT) {
        reader->pause_count = count - MIN(count, MARKER_PAUSE_COUNT / 2);
        profile_note(reader->sink->profile, NOTE_RECORDING, 0,
                     "calls of sps_pause() and sps_resume() were missed, so the wrong samples may "
                     "have been left out",
                     "Pause less often, or use SPS_SPAN and --marker.");
    }
    for (uint64_t number = reader->pause_count; number != count; number++) {
        uint64_t entry = reader->header->pauses[number % MARKER_PAUSE_COUNT];
        *time_ret = (entry >> 2) - (uint64_t)reader->clock_offset;
        *paused_ret = entry & 1;
        if (entry >> 2 && entry == marker_pause_entry(number, entry >> 2, *paused_ret) &&
            *time_ret <= system_now()) {
            reader->pause_count = number + 1;
            return true;
        }
    }
    return false;
}

static void note_damage(struct marker_reader *reader)
{
    profile_note(reader->sink->profile, NOTE_RECORDING, 0,
                 "the program wrote over the memory that carries its markers",
                 "Look for a stray write, as with -fsanitize=address.");
}

/** Whether the records from `tail` up to `head` can all still be in the lane. */
static bool is_within_reach(uint64_t tail, uint64_t head)
{
    uint32_t bytes = (uint32_t)(head - tail);
    return tail % 8 == 0 && bytes <= MARKER_LANE_SIZE &&
           (head - tail) >> 32 <= bytes / sizeof(struct marker_record);
}

/** Goes on at the first whole record among the last `bytes` before `head`, and counts the loss. */
static void skip(struct marker_reader *reader, unsigned number, uint64_t head, uint32_t bytes)
{
    struct marker_lane *lane = &reader->lanes[number];
    uint64_t tail = head;
    for (bytes &= ~7U; bytes && head % 8 == 0 && tail == head; bytes -= 8) {
        uint64_t candidate = ~marker_record_at(reader->header, number, head - bytes)->stamp;
        if ((uint32_t)(head - candidate) == bytes && is_within_reach(candidate, head))
            tail = candidate;
    }
    // No program writes a marker a nanosecond.
    uint64_t lost = (tail - lane->tail) >> 32;
    if (lost <= system_now() - reader->read_at + MARKER_LANE_SIZE)
        marker_sink_lose(reader->sink, lost);
    else
        note_damage(reader);
    lane->tail = tail;
    lane->stuck_since = 0;
    lane->spans.gaps++;
}

static const char *copy_text(const char *text, size_t size, char ret[SPS_MARKER_TEXT_MAX + 1])
{
    size = size < SPS_MARKER_TEXT_MAX ? size : text_cut_utf8(text, SPS_MARKER_TEXT_MAX);
    *(char *)mempcpy(ret, text, size) = '\0';
    return ret;
}

static void hand_over(struct marker_reader *reader, struct marker_lane *lane,
                      const struct marker_record *record, uint64_t time)
{
    struct marker_event event = { time, .tid = record->tid,
                                  .pid_namespace = record->pid_namespace };
    char name[SPS_MARKER_TEXT_MAX + 1], detail[SPS_MARKER_TEXT_MAX + 1];
    const char *rest = (const char *)(record + 1);
    size_t key_size = record->kind == MARKER_INSTANT ? 0 : sizeof event.key;
    if (sizeof *record + key_size + record->name_size + record->detail_size > record->size)
        return;
    memcpy(&event.key, rest, key_size);
    event.name = copy_text(rest + key_size, record->name_size, name);
    event.detail = copy_text(rest + key_size + record->name_size, record->detail_size, detail);
    if (record->kind == MARKER_INSTANT)
        marker_sink_instant(reader->sink, &event);
    else if (record->kind == MARKER_BEGIN)
        marker_sink_begin(reader->sink, &lane->spans, &event);
    else if (record->kind == MARKER_END)
        marker_sink_end(reader->sink, &lane->spans, &event);
}

/** Copies finished records from the tail on. Returns their size. */
static size_t copy_batch(const struct marker_reader *reader, unsigned number, uint64_t head,
                         char *batch)
{
    size_t used = 0;
    for (uint64_t at = reader->lanes[number].tail;
         at != head && used + MARKER_MAX_RECORD_SIZE <= BATCH_SIZE;) {
        struct marker_record *shared = marker_record_at(reader->header, number, at);
        if (atomic_load_explicit(&shared->stamp, memory_order_acquire) != ~at)
            break;
        struct marker_record *copy = memcpy(batch + used, shared, sizeof *copy);
        if (copy->size < sizeof *copy || copy->size % 8 ||
            copy->size > MIN((uint32_t)(head - at), MARKER_MAX_RECORD_SIZE))
            break;
        memcpy(copy + 1, shared + 1, copy->size - sizeof *copy);
        used += copy->size;
        at += marker_step(copy->kind, copy->size);
    }
    return used;
}

/** Whether writers have come round since the tail was copied from, so that the copy may be torn. */
static bool is_overrun(const struct marker_reader *reader, unsigned number)
{
    atomic_thread_fence(memory_order_acquire);
    return !is_within_reach(reader->lanes[number].tail, reader->header->lanes[number].head);
}

/** Moves the tail past the records of which these are copies. */
static void advance(struct marker_lane *lane, const char *batch, size_t size)
{
    for (size_t at = 0; at < size;) {
        const struct marker_record *record = (const void *)(batch + at);
        at += record->size;
        lane->tail += marker_step(record->kind, record->size);
        lane->stuck_since = 0;
    }
}

/** Pages that we have read would count as our memory. */
static void unmap_read_pages(const struct marker_reader *reader, unsigned number, uint64_t old_tail)
{
    if ((uint32_t)old_tail / MARKER_PAGE != (uint32_t)reader->lanes[number].tail / MARKER_PAGE)
        madvise(marker_record_at(reader->header, number, 0), MARKER_LANE_SIZE, MADV_DONTNEED);
}

/** It stops at whatever is amiss, and leaves that to read_lane(). */
static bool save_lane(struct marker_reader *reader, unsigned number, size_t *room)
{
    struct marker_lane *lane = &reader->lanes[number];
    const uint64_t head = reader->header->lanes[number].head, first_tail = lane->tail;
    if ((uint32_t)(head - first_tail) < HIGH_WATER)
        return false;
    _Alignas(struct marker_record) char batch[BATCH_SIZE];
    while (*room >= BATCH_SIZE && is_within_reach(lane->tail, head)) {
        size_t size = copy_batch(reader, number, head, batch);
        if (!size || is_overrun(reader, number))
            break;
        struct saved_batch *saved = xmalloc(sizeof *saved + size);
        *saved = (struct saved_batch){ .position = lane->tail, .size = size };
        memcpy(saved->records, batch, size);
        STAILQ_INSERT_TAIL(&lane->saved, saved, link);
        reader->saved_bytes += size;
        *room -= size;
        advance(lane, batch, size);
    }
    unmap_read_pages(reader, number, first_tail);
    return lane->tail != first_tail;
}

bool marker_reader_save(struct marker_reader *reader, size_t *room)
{
    LOCK_SCOPE(&reader->lock);
    bool has_saved = false;
    for (unsigned lane = 0; lane < MARKER_LANE_COUNT; lane++)
        has_saved |= save_lane(reader, lane, room);
    return has_saved;
}

/** Stops at a record from after `until`. Returns the size of those before it. */
static size_t consume_batch(struct marker_reader *reader, struct marker_lane *lane,
                            const char *batch, size_t size, uint64_t until)
{
    const uint64_t latest = system_now() + CLOCK_SLACK;
    size_t at = 0;
    while (at < size) {
        const struct marker_record *record = (const void *)(batch + at);
        uint64_t time = record->time_is_ticks ? tick_clock_time(&reader->sink->ticks, record->time)
                                              : record->time - (uint64_t)reader->clock_offset;
        if (time > latest)
            marker_sink_lose(reader->sink, record->kind != MARKER_END);
        else if (time > until)
            break;
        else
            hand_over(reader, lane, record, time);
        at += record->size;
    }
    return at;
}

/** Returns whether none is left. It lets go of the lock meanwhile, so that saving can go on. */
static bool read_saved(struct marker_reader *reader, unsigned number, uint64_t until)
{
    struct marker_lane *lane = &reader->lanes[number];
    const uint64_t first_tail = lane->tail;
    for (struct saved_batch *batch; (batch = STAILQ_FIRST(&lane->saved));) {
        // False times must not hold us here for ever. Honest ones pass `until` within a lane.
        if ((int32_t)(batch->position - first_tail) > (int32_t)MARKER_LANE_SIZE)
            return false;
        pthread_mutex_unlock(&reader->lock);
        batch->consumed += consume_batch(reader, lane, batch->records + batch->consumed,
                                         batch->size - batch->consumed, until);
        pthread_mutex_lock(&reader->lock);
        if (batch->consumed < batch->size)
            return false;
        drop_oldest_saved(reader, lane);
    }
    return true;
}

static bool read_lane(struct marker_reader *reader, unsigned number, uint64_t until, bool is_final)
{
    LOCK_SCOPE(&reader->lock);
    struct marker_lane *lane = &reader->lanes[number];
    const bool has_saved = !STAILQ_EMPTY(&lane->saved);
    if (has_saved && !read_saved(reader, number, until))
        return true;
    const uint64_t head = reader->header->lanes[number].head, first_tail = lane->tail;
    if (head != lane->tail && !is_within_reach(lane->tail, head))
        skip(reader, number, head, MARKER_LANE_SIZE / 4 * 3);

    _Alignas(struct marker_record) char batch[BATCH_SIZE];
    while (lane->tail != head && is_within_reach(lane->tail, head)) {
        size_t size = copy_batch(reader, number, head, batch);
        if (is_overrun(reader, number)) {
            skip(reader, number, head, (uint32_t)(head - lane->tail) / 2);
        } else if (size) {
            size_t consumed = consume_batch(reader, lane, batch, size, until);
            advance(lane, batch, consumed);
            if (consumed < size)
                break;
        } else {
            uint32_t waiting = (uint32_t)(head - lane->tail);
            lane->stuck_since = lane->stuck_since ?: system_now();
            if (!is_final && waiting < MARKER_LANE_SIZE / 2 &&
                system_now() < lane->stuck_since + PATIENCE)
                break;
            skip(reader, number, head, waiting - MIN(waiting, 8));
        }
    }
    unmap_read_pages(reader, number, first_tail);
    return has_saved || (uint32_t)(head - first_tail) > MARKER_LANE_SIZE / 64;
}

bool marker_reader_read(struct marker_reader *reader, uint64_t until, bool is_final)
{
    uint64_t now = system_now();
    // A recorder that left just as we came may have switched markers off.
    if (now > reader->asked_at + ASKING_INTERVAL || !reader->header->listened_until)
        ask_for_markers(reader, now);
    bool is_busy = reader->pause_count - reader->pause_count_at_read > MARKER_PAUSE_COUNT / 64;
    reader->pause_count_at_read = reader->pause_count;
    for (unsigned lane = 0; lane < MARKER_LANE_COUNT; lane++)
        is_busy |= read_lane(reader, lane, until, is_final);
    reader->read_at = now;
    return is_busy;
}
