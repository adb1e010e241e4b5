// The plainest code space: the executable mappings of one process. The oracle and the benchmark of
// the unwinder use it, so that neither depends on the recorder.
#pragma once

#include "base/vector.h"
#include "source/event.h"
#include "unwind/code_space.h"
#include "unwind/module_cfi.h"

struct mapped_module {
    struct address_range avmas;
    uint64_t load_bias;
    struct module_cfi cfi;
};

struct mapped_code {
    struct code_space space;
    VECTOR(struct mapped_module) modules;
    /** The address that each frame's tag stands for. */
    struct u64_vector tagged;
};

void mapped_code_init(struct mapped_code *code);
void mapped_code_deinit(struct mapped_code *code);

/** Ignores a mapping that is known, or is not of an ELF file. The vdso is taken to equal ours. */
void mapped_code_add(struct mapped_code *code, const struct mapping_event *mapping);
struct mapped_module *mapped_code_find(const struct mapped_code *code, uint64_t avma);
