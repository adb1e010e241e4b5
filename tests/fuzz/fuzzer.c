// libFuzzer's entry points. $FUZZ_TARGET names the target.
#include <stdio.h>

#include "tests/fuzz/mutate_profile.h"
#include "tests/fuzz/targets.h"

static const struct fuzz_target *target;

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    (void)argc, (void)argv;
    if ((target = fuzz_target_named(getenv("FUZZ_TARGET"))))
        return 0;
    for (target = fuzz_targets; target->name; target++)
        puts(target->name);
    exit(EXIT_SUCCESS);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    target->run((struct span){ data, size });
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    return (target->run == fuzz_profile ? mutate_profile(data, size, room, seed) : 0)
               ?: LLVMFuzzerMutate(data, size, room);
}
