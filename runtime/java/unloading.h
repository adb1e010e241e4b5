// Tells for how long what was read from a JVM stays true.
//
// The reads come some milliseconds after their sample. Methods and their code hardly ever change,
// but once they are unloaded, others may take their addresses. The JVM counts the occasions for
// that, and what ran after one of them began is not freed before the next.
#pragma once

#include "runtime/java/vm.h"

/** When something that was read was last found to be still there. */
struct sighting {
    uint32_t look;
    /** Of the sample that it was read for. */
    uint64_t time;
    /** Before this, something else may have been in its place. */
    uint64_t sure_from;
};

/**
 * Call it before the reads for a sample. `is_still`: its thread is where it was, so all in its
 * stack is too.
 */
void unloading_enter(struct vm *vm, uint64_t time, bool is_still);

static inline bool is_trusted(const struct vm *vm, struct sighting sighting, enum perishable kind)
{
    return sighting.time > vm->freed_by[kind] || sighting.look == vm->look || vm->is_gone;
}

static inline bool is_in_doubt(const struct vm *vm, struct sighting sighting, enum perishable kind)
{
    bool is_unchecked =
        vm->is_gone && sighting.time <= vm->freed_by[kind] && sighting.look != vm->look;
    return is_unchecked || (vm->time < sighting.sure_from && !vm->is_still);
}

static inline void sighting_confirm(const struct vm *vm, struct sighting *sighting)
{
    if (!vm->is_gone)
        *sighting = (struct sighting){ vm->look, vm->time, sighting->sure_from };
}

/** For what has just been read for the first time. */
struct sighting sighting_first(struct vm *vm, enum perishable kind);
