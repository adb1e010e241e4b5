// Notes what a setuid program did to the recording, or the recording to it.
#pragma once

#include "record/threads/thread_table.h"

/** For the last thread of a live process. The kernel reports a setuid exec to perf as an exit. */
void setuid_note_escape(struct profile *profile, const struct thread *thread);
