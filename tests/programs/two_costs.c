// Usage: two_costs FIRST SECOND
// Makes that many samples in each of two functions, under RECORD_FAULTS.
#include <stdlib.h>

#include "faults.h"

__attribute__((noipa)) void first(long count)
{
    make_samples(count);
}

__attribute__((noipa)) void second(long count)
{
    make_samples(count);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    first(strtol(argv[1], NULL, 10));
    second(strtol(argv[2], NULL, 10));
    return 0;
}
