// The names of system calls, from the kernel headers that sps was built with.
#pragma once

#include <stdint.h>

/** For a process whose addresses have `address_size` bytes. NULL for a number that isn't known. */
const char *syscall_name(uint8_t address_size, uint64_t number);
