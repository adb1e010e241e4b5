// Usage: sample_times PROFILE
// Prints the time of each sample, in seconds.
#include "base/clock.h"
#include "bench/or_die.h"
#include "profile/file/reader.h"

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    SCOPED(profile_guard) struct profile *profile = NULL;
    or_die(profile_load(argv[1], &profile, NULL));
    vector_for_each (sample, &profile->samples)
        printf("%.6f\n", seconds_from_ns(sample->time));
    return 0;
}
