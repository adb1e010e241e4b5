// The user's processes, from /proc.
#pragma once

#include "tui/picker.h"

/** For root, everyone's. Kernel threads and sps itself are left out. */
process_lister list_processes;
