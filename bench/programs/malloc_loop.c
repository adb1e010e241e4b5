// Usage: malloc_loop [MILLIONS [LEAST_SIZE]]
// Nothing but malloc and free, of sizes that differ by up to 504 bytes.
#include <stdlib.h>

int main(int argc, char **argv)
{
    static void *volatile blocks[64];
    size_t rounds = (argc > 1 ? strtoul(argv[1], NULL, 10) : 50) * 1000000;
    size_t least = argc > 2 ? strtoul(argv[2], NULL, 10) : 16;
    for (size_t i = 0; i < rounds; i++) {
        free(blocks[i % 64]);
        blocks[i % 64] = malloc(least + i % 64 * 8);
    }
    return 0;
}
