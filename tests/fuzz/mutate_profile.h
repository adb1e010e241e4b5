// Changes a profile inside its compression and checksums, which a blind change never gets past.
#pragma once

#include <stddef.h>
#include <stdint.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

/** Returns the new size, or 0 to leave this turn to a blind change. */
size_t mutate_profile(uint8_t *data, size_t size, size_t room, uint64_t seed);
