// Copies a part of its code into other memory at the same address, as is done for huge pages:
// moved_text anonymous|memfd|other [FILE]. "other" puts other code there. It makes FILE once it has
// moved, and waits for that to be removed.
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"

#define PAGE 65536
#define MOVED KEEP __attribute__((section("moved")))

__asm__(".pushsection moved, \"ax\"; .balign 65536; .subsection 1; .balign 65536; .popsection");
extern char __start_moved[], __stop_moved[]; // NOLINT(bugprone-reserved-identifier)

MOVED static void inner(void)
{
    spin(TURNS);
}

MOVED static void outer(void)
{
    inner();
    NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
    static char saved[PAGE];
    char *start = __start_moved;
    memcpy(saved, start, PAGE);
    if (strcmp(argv[1], "other") == 0)
        memset(saved + PAGE / 4, 0x55, PAGE / 2);
    int fd = strcmp(argv[1], "memfd") == 0 ? memfd_create("text", 0) : -1;
    if ((fd >= 0 && ftruncate(fd, PAGE)) ||
        mmap(start, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
             MAP_FIXED | (fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED), fd, 0) != start)
        return 1;
    memcpy(start, saved, PAGE);
    __builtin___clear_cache(start, start + PAGE);
    mprotect(start, PAGE, PROT_READ | PROT_EXEC);
    if (argc > 2)
        for (close(creat(argv[2], 0600)); access(argv[2], F_OK) == 0;)
            usleep(1000);
    outer();
    NO_TAIL_CALL();
    return 0;
}
