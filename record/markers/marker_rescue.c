#include "record/markers/marker_rescue.h"

#include "source/pace.h"

/** At 500,000 a second, the longest markers fill a lane in 15 ms, and short ones in 170. */
#define USUAL_REST (10 * NS_PER_MS)
#define SHORT_REST (2 * NS_PER_MS)
/** For all programs together: more than a second of short markers at that rate. */
#define MAX_SAVED_BYTES (32 * MIB)

/** Returns whether any lane was filling. */
static bool save_all(const struct marker_rescue *rescue)
{
    size_t room = MAX_SAVED_BYTES;
    vector_for_each (reader, &rescue->readers)
        room -= MIN(room, (*reader)->saved_bytes);
    bool is_busy = false;
    vector_for_each (reader, &rescue->readers)
        is_busy |= marker_reader_save(*reader, &room);
    return is_busy;
}

static void *run(void *argument)
{
    struct marker_rescue *rescue = argument;
    pace_ask_for_slices(SHORT_SLICE_NS);
    pace_ask_for_priority();
    LOCK_SCOPE(&rescue->lock);
    while (rescue->readers.count) {
        uint64_t rest = save_all(rescue) ? SHORT_REST : USUAL_REST;
        struct timespec end = timespec_from_ns(clock_now() + rest);
        pthread_cond_clockwait(&rescue->is_empty, &rescue->lock, CLOCK_MONOTONIC, &end);
    }
    return NULL;
}

void marker_rescue_add(struct marker_rescue *rescue, struct marker_reader *reader)
{
    LOCK_SCOPE(&rescue->lock);
    vector_push(&rescue->readers, reader);
    if (rescue->is_running)
        return;
    // Without the thread, markers are dropped sooner, and counted as ever.
    SCOPED(error_guard)
    struct error *error = thread_start("sps-rescue", run, rescue, &rescue->thread);
    rescue->is_running = !error;
}

void marker_rescue_remove(struct marker_rescue *rescue, const struct marker_reader *reader)
{
    pthread_mutex_lock(&rescue->lock);
    size_t index = 0;
    while (rescue->readers.items[index] != reader)
        index++;
    vector_erase(&rescue->readers, index, 1);
    pthread_mutex_unlock(&rescue->lock);
    if (rescue->readers.count)
        return;
    pthread_cond_signal(&rescue->is_empty);
    if (rescue->is_running)
        pthread_join(rescue->thread, NULL);
    rescue->is_running = false;
    vector_deinit(&rescue->readers);
}
