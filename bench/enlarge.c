// Usage: enlarge PROFILE SAMPLES NEW_FRAMES OUTPUT
// Makes a large profile from a real one. Each sample is a real one chosen at random, with
// NEW_FRAMES random frames on top, so that the table of stacks grows with the samples.
#include "base/clock.h"
#include "base/hash.h"
#include "bench/or_die.h"
#include "profile/file/reader.h"
#include "profile/file/writer.h"

int main(int argc, char **argv)
{
    if (argc != 5)
        return 2;
    SCOPED(profile_guard) struct profile *profile = NULL;
    or_die(profile_load(argv[1], &profile, NULL));
    size_t wanted = strtoull(argv[2], NULL, 10);
    size_t new_frames = strtoull(argv[3], NULL, 10);
    size_t real = profile->samples.count;
    size_t frames = profile->frames.count - FRAME_BUILT_IN_COUNT;
    if (!real || !frames)
        return 1;

    uint64_t draws = 0;
    uint64_t time = profile->facts.wall_ns;
    while (profile->samples.count < wanted) {
        struct profile_sample sample = profile->samples.items[hash_u64(draws++) % real];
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
