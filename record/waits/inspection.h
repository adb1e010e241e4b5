// A blocked thread as a dump shows it.
#pragma once

#include "profile/dump.h"
#include "record/waits/objects.h"

/** Sets the system call, the stack, and what it waits for. */
void inspect_wait(struct object_finder *finder, struct stacker *stacker, struct thread *waiter,
                  const struct wait_site *site, struct dump_thread *ret);

/** Once all threads have been walked. */
void inspect_gil_holders(struct object_finder *finder, struct dump *dump);
