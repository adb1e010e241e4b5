#include "libsps/marker_setup.h"
#include "libsps/sps.h"

/** The runtime that `sps trace` preloads has it. */
__attribute__((weak)) SPS_API void sps_trace_set_paused(int paused);

/** Also while nobody listens: a recorder that comes later goes by the last call. */
static void set_paused(int paused)
{
    if (sps_trace_set_paused)
        sps_trace_set_paused(paused);
    struct marker_header *header = sps_marker_header;
    if (!header)
        return;
    uint64_t time = clock_now();
    uint64_t number = header->pause_count++;
    header->pauses[number % MARKER_PAUSE_COUNT] = marker_pause_entry(number, time, paused);
}

void sps_pause(void)
{
    set_paused(1);
}

void sps_resume(void)
{
    set_paused(0);
}
