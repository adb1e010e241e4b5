// Notes what a setuid program did to the recording, or the recording to it.
#pragma once

#include "record/threads/thread_table.h"

/** For a thread that the family drops. The kernel reports a setuid exec to perf events as an exit.
 */
void setuid_note_escape(const struct thread_table *thread_table, const struct thread *thread);
