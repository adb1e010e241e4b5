// What switches and samples can't tell, and the kernel's own counts for the thread can.
#pragma once

#include "record/waits/timesheet.h"
#include "source/system/procfs.h"

/** The counts at the start, and what has been made of their growth. A zeroed one is a newborn's. */
struct corrections {
    uint64_t start_cpu_ns;
    uint64_t start_kernel_ns;
    /** The scheduler's count of the wait for a CPU, less the timesheet's, as far as it is placed.
     */
    int64_t placed_delay_ns;
    uint64_t kernel_ns;
};

/** For a thread that was not followed until now. */
void corrections_begin(struct corrections *corrections, struct thread_id thread,
                       const struct timesheet *sheet);

/** No event tells of a wake-up, so the wait for a CPU that follows one has passed as blocked. */
void correct_wake_ups(struct corrections *corrections, struct thread_id thread,
                      struct timesheet *sheet);
/** Where the kernel gives no samples of itself: finds which of the missing ones were there. */
void correct_silences(struct corrections *corrections, struct thread_id thread,
                      struct timesheet *sheet);
