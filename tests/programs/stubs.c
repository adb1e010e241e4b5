// Calls through each kind of PLT stub: lazy, bound at once, and to an indirect function.
#include <stdlib.h>
#include <unistd.h>

static int plain(void)
{
    return 1;
}

__attribute__((used)) static int (*choose_a_version(void))(void)
{
    return plain;
}

__attribute__((visibility("hidden"), ifunc("choose_a_version"))) int chosen(void);

pid_t (*volatile taken)(void);
uid_t (*volatile also_taken)(void);

int main(int argc, char **argv)
{
    taken = getppid;
    also_taken = getuid;
    long sum = 0;
    for (long i = argc > 1 ? strtol(argv[1], NULL, 10) : 0; i; i--)
        sum += chosen();
    return sum + getpid() + getppid() + getuid() == 0;
}
