// A libjvm.so that is no HotSpot. It runs generated code, and names that in a perf map.
// It ends once the file "seen" is there.
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined(__x86_64__)
// push %rbp; mov %rsp,%rbp; 1: dec %edi; jne 1b; pop %rbp; ret
static const char spin[] = "\x55\x48\x89\xe5\xff\xcf\x75\xfc\x5d\xc3";
#else
// 1: subs w0,w0,#1; b.ne 1b; ret
static const unsigned spin[] = { 0x71000400, 0x54ffffe1, 0xd65f03c0 };
#endif

int main(void)
{
    char *code = mmap(NULL, sizeof spin, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    if (code == MAP_FAILED || !map)
        return 1;
    memcpy(code, spin, sizeof spin);
    __builtin___clear_cache(code, code + sizeof spin);
    fprintf(map, "%lx %zx Other.spin\n", (unsigned long)code, sizeof spin);
    fclose(map);
    while (access("seen", F_OK))
        ((void (*)(int))code)(1000000);
    return unlink(path);
}
