// The shared memory of markers.
#include <sys/mman.h>

#include "base/alloc.h"
#include "record/markers/marker_reader.h"
#include "tests/fuzz/targets.h"

/** Writes at the lane's head as a program does, but for the record's own word on its size. */
static void add_record(struct marker_header *header, unsigned lane, struct cursor *input)
{
    struct span bytes = cursor_span(input, MIN(cursor_u8(input) * 8U, cursor_left(input) / 8 * 8));
    uint64_t head = header->lanes[lane].head;
    struct marker_record *record = marker_record_at(header, lane, head & ~UINT64_C(7));
    if (bytes.size)
        memcpy(&record->time, bytes.data, bytes.size);
    record->stamp = ~head;
    header->lanes[lane].head += marker_step(record->kind, sizeof record->stamp + bytes.size);
}

/** Enough of them for the lane to count as filling. */
static void repeat_record(struct marker_header *header, unsigned lane, struct cursor *input)
{
    for (size_t i = 0; i < MARKER_LANE_SIZE / 4 / MARKER_MAX_RECORD_SIZE; i++) {
        struct cursor again = *input;
        add_record(header, lane, &again);
    }
}

static void read_all(struct marker_reader *reader, bool is_final)
{
    uint64_t time;
    for (bool paused; marker_reader_next_pause(reader, &time, &paused);)
        continue;
    marker_reader_read(reader, clock_now(), is_final);
    for (unsigned lane = 0; lane < MARKER_LANE_COUNT; lane++)
        marker_sink_add_unfinished(reader->sink, &reader->lanes[lane].spans, clock_now(), is_final);
}

/** The input is a series of things that a program does to the memory, between reads. */
void fuzz_markers(struct span input)
{
    SCOPED(fd_guard) int fd = memfd_create(MARKER_MEMORY_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    SCOPED(free_guard) char *path = xasprintf("/proc/self/fd/%d", fd);
    REQUIRE(!ftruncate(fd, MARKER_MEMORY_SIZE) && !fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK));
    SCOPED(profile_guard) struct profile *profile = profile_create();
    for (uint32_t tid = 1; tid <= 3; tid++)
        profile_add_thread(profile, (struct profile_thread){ 1, tid, .end = tid % 2 * 1000 });
    struct marker_sink sink = { profile, .epoch = 1, .threads.profile = profile };
    marker_threads_update(&sink.threads);
    struct marker_reader reader;
    REQUIRE(marker_reader_init(&reader, &sink, path, getpid(), true));

    struct marker_header *header = reader.header;
    struct cursor steps = cursor_over(input);
    for (int reads = 0; cursor_left(&steps) && reads < 8;) {
        uint8_t step = cursor_u8(&steps);
        unsigned lane = step / 8 % 2;
        if (step % 8 == 0) {
            read_all(&reader, false);
            reads++;
        } else if (step % 8 == 1) {
            header->lanes[lane].head += cursor_u64(&steps);
        } else if (step % 8 == 2) {
            header->pause_count += cursor_u64(&steps);
        } else if (step % 8 == 3) {
            header->pauses[header->pause_count++ % MARKER_PAUSE_COUNT] = cursor_u64(&steps);
        } else if (step == UINT8_MAX) {
            repeat_record(header, lane, &steps);
            marker_reader_save(&reader, &(size_t){ MARKER_LANE_SIZE });
            reads++;
        } else {
            add_record(header, lane, &steps);
        }
    }
    read_all(&reader, true);
    marker_reader_deinit(&reader);
    marker_threads_deinit(&sink.threads);
    require_round_trip(profile);
}
