// Nothing but malloc and free, of 16 to 520 bytes.
#include <stdlib.h>

int main(void)
{
    static void *volatile blocks[64];
    for (unsigned i = 0; i < 50000000; i++) {
        free(blocks[i % 64]);
        blocks[i % 64] = malloc(16 + i % 64 * 8);
    }
    return 0;
}
