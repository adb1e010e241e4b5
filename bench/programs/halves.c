// Usage: halves FIRST_STEPS SECOND_STEPS
// Takes turns between two functions, which do that many steps in all. Its work is fixed, so its
// time follows the machine's speed.
#include <stdint.h>
#include <stdlib.h>

enum {
    TURNS = 20
};

#define HALF(name, factor)                                                                         \
    __attribute__((noipa)) uint64_t name(uint64_t value, uint64_t steps)                           \
    {                                                                                              \
        while (steps--)                                                                            \
            value = value * value + (factor);                                                      \
        return value;                                                                              \
    }

HALF(first_half, 3)
HALF(second_half, 5)

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    uint64_t first = strtoull(argv[1], NULL, 10), second = strtoull(argv[2], NULL, 10);
    volatile uint64_t value = 0;
    for (int turn = 0; turn < TURNS; turn++)
        value = second_half(first_half(value, first / TURNS), second / TURNS);
    return 0;
}
