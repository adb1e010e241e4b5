// A JIT that names its code in a perf map, and has it run by another process or user:
// forking_jit fork|daemon|replace|user|wait. It prints its pid. "wait" waits for the file "go".
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

#ifdef __aarch64__
// stp x29, x30, [sp, #-16]!; mov x29, sp; blr x0; ldp x29, x30, [sp], #16; ret
static const unsigned code[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0 };
#else
// push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret
static const char code[] = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";
#endif

KEEP static void called_back(void)
{
    spin(TURNS);
}

static void name_code(FILE *map, void *at, const char *name)
{
    fprintf(map, "%lx %zx %s", (unsigned long)at, sizeof code, name);
    fflush(map);
}

int main(int argc, char **argv)
{
    const char *how = argv[argc - 1];
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    printf("%d\n", getpid());
    fflush(stdout);
    FILE *map = fopen(path, "we");
    char *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!map || page == MAP_FAILED)
        return 1;
    memcpy(page, code, sizeof code);
    __builtin___clear_cache(page, page + sizeof code);
    name_code(map, page, strcmp(how, "daemon") == 0 ? "inherited" : "inherited\n");

    if (strcmp(how, "user") == 0) {
        if (getuid() == 0 && setuid(65534))
            return 1;
    } else if (fork()) {
        if (strcmp(how, "replace") == 0) {
            usleep(50000); // the clock of files lags
            name_code(map, page, "of_the_parent\n");
        }
        return strcmp(how, "daemon") != 0 && wait(NULL) < 0;
    } else if (strcmp(how, "daemon") == 0 && fork()) {
        return 0;
    }
    if (strcmp(how, "wait") == 0) {
        printf("%d\n", getpid());
        fflush(stdout);
        while (access("go", F_OK))
            usleep(1000);
    }
    ((void (*)(void (*)(void)))page)(called_back);
    NO_TAIL_CALL();
    return 0;
}
