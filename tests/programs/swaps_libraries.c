// Usage: swaps_libraries MAPPINGS
// Loads ./liba.so and ./libb.so in turn, to the same address.
// With -DFUNCTION=NAME it is such a library.
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "burn.h"

#ifdef FUNCTION

void FUNCTION(void)
{
    spin(TURNS / 100);
}

#else

static KEEP void run(const char *path, const char *name)
{
    void *library = dlopen(path, RTLD_NOW);
    ((void (*)(void))dlsym(library, name))();
    dlclose(library);
}

KEEP void use_a(void)
{
    run("./liba.so", "in_a");
    NO_TAIL_CALL();
}

KEEP void use_b(void)
{
    run("./libb.so", "in_b");
    NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
    for (long i = argc > 1 ? strtol(argv[1], NULL, 10) : 0; i > 0; i--)
        if (mmap(NULL, 1, i % 2 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
            MAP_FAILED)
            return 1;
    void *first = dlopen("./liba.so", RTLD_NOW);
    burn(TURNS); // by then it passes for a program whose mappings stay
    dlclose(first);
    for (int i = 0; i < 200; i++) {
        use_b();
        use_a();
    }
    return 0;
}

#endif
