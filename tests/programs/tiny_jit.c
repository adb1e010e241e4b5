// A JIT whose code has no CFI, no frame pointer and no name. It loops, and calls back into C.
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"

static volatile long turns = TURNS / 2;

KEEP void called_back(void)
{
    burn(turns);
#ifdef DOZE_US // and then be gone before the profiler gets to the last samples
    usleep(DOZE_US);
    burn(turns / 20);
#endif
    NO_TAIL_CALL();
}

KEEP int run_generated(void)
{
#ifdef __aarch64__
    static const unsigned code[] = {
        0xa9bd7bfd, // stp x29, x30, [sp, #-48]!
        0xd280001d, // mov x29, #0
        0xf1000400, // 1: subs x0, x0, #1
        0x54ffffe1, // b.ne 1b
        0xd63f0020, // blr x1
        0xa8c37bfd, // ldp x29, x30, [sp], #48
        0xd65f03c0, // ret
    };
#else
    static const char code[] = "\x55"             // push %rbp
                               "\x48\x83\xec\x20" // sub $32,%rsp
                               "\x31\xed"         // xor %ebp,%ebp
                               "\x48\x0f\xaf\xc0" // 1: imul %rax,%rax
                               "\x48\xff\xcf"     // dec %rdi
                               "\x75\xf7"         // jnz 1b
                               "\xff\xd6"         // call *%rsi
                               "\x48\x83\xc4\x20" // add $32,%rsp
                               "\x5d\xc3";        // pop %rbp; ret
#endif
    void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return 1;
    memcpy(page, code, sizeof code);
    __builtin___clear_cache(page, (char *)page + sizeof code);
    mprotect(page, 4096, PROT_READ | PROT_EXEC);
    ((void (*)(long, void (*)(void)))page)(turns, called_back);
    return 0;
}

int main(void)
{
    int status = run_generated();
    NO_TAIL_CALL();
    return status;
}
