// Usage: spawn fork|vfork|memfd|thread PROGRAM. Starts PROGRAM in that way, and waits for it.
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

static volatile long turns = TURNS / 2;

KEEP void before_exec(void)
{
    burn(turns);
    NO_TAIL_CALL();
}

KEEP void *run(void *arguments)
{
    execv(*(char **)arguments, arguments);
    _exit(127);
}

KEEP void from_memory(char **arguments)
{
    int copy = memfd_create("copy", MFD_CLOEXEC);
    if (sendfile(copy, open(arguments[0], O_RDONLY), NULL, 1 << 30) > 0)
        fexecve(copy, arguments, environ);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    pthread_t thread;
    if (strcmp(argv[1], "memfd") == 0) {
        from_memory(argv + 2);
        return 1;
    }
    if (strcmp(argv[1], "thread") == 0)
        return pthread_create(&thread, NULL, run, argv + 2) || pthread_join(thread, NULL);
    // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    if ((strcmp(argv[1], "vfork") == 0 ? vfork() : fork()) == 0) {
        before_exec();
        run(argv + 2);
    }
    // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    int status;
    return wait(&status) < 0 || status != 0;
}
