// Usage: enlarge PROFILE SAMPLES NEW_FRAMES OUTPUT [DEPTH]
// Makes a large profile from a real one. Each sample is a real one chosen at random, with
// NEW_FRAMES random frames on top, so that the table of stacks grows with the samples. With DEPTH,
// the samples are spread evenly over a recursion of that many frames instead.
#include "base/clock.h"
#include "base/hash.h"
#include "bench/or_die.h"
#include "profile/file/reader.h"
#include "profile/file/writer.h"

int main(int argc, char **argv)
{
    if (argc != 5 && argc != 6)
        return 2;
    SCOPED(profile_guard) struct profile *profile = NULL;
    or_die(profile_load(argv[1], &profile, NULL));
    size_t wanted = strtoull(argv[2], NULL, 10);
    size_t new_frames = strtoull(argv[3], NULL, 10);
    size_t real = profile->samples.count;
    size_t frames = profile->frames.count - FRAME_BUILT_IN_COUNT;
    if (!real || !frames)
        return 1;

    size_t depth = argc == 6 ? strtoull(argv[5], NULL, 10) : 0;
    stack_id recursion = profile->samples.items[real / 2].stack;
    frame_id recursing = profile->stacks.items[recursion].frame;

    uint64_t draws = 0, levels = 0;
    uint64_t time = profile->facts.wall_ns;
    while (profile->samples.count < wanted) {
        struct profile_sample sample = profile->samples.items[hash_u64(draws++) % real];
        for (; levels < depth * (profile->samples.count + 1 - real) / (wanted - real); levels++)
            recursion = profile_intern_stack(profile, recursion, recursing);
        if (depth)
            sample.stack = recursion;
        for (size_t i = 0; i < new_frames; i++)
            sample.stack = profile_intern_stack(profile, sample.stack,
                                                FRAME_BUILT_IN_COUNT + hash_u64(draws++) % frames);
        time += sample.weight;
        sample.time = time + hash_u64(draws++) % (10 * NS_PER_US);
        profile->facts.cpu_ns += sample.weight;
        vector_push(&profile->samples, sample);
    }
    profile->facts.wall_ns = time;
    or_die(profile_save(profile, argv[4]));
    return 0;
}
