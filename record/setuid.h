// Notes what a setuid program did to the recording, or the recording to it.
#pragma once

#include "record/family.h"

/** For a thread that the family drops. The kernel reports a setuid exec to perf events as an exit.
 */
void setuid_note_escape(const struct family *family, const struct thread *thread);
