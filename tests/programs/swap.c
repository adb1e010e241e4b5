// Loads, runs and unloads each library named; the loader reuses the address.
#include <dlfcn.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW);
        if (!library)
            return 1;
        ((void (*)(void))dlsym(library, "run"))();
        dlclose(library);
    }
    return 0;
}
