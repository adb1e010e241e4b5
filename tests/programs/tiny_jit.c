// A JIT whose code has no CFI, no frame pointer and no name. It loops, and calls back into C.
#include <string.h>
#include <sys/mman.h>

#include "burn.h"

static volatile long turns = TURNS / 2;

KEEP void called_back(void)
{
    burn(turns);
    NO_TAIL_CALL();
}

KEEP int run_generated(void)
{
    static const char code[] = "\x55"             // push %rbp
                               "\x48\x83\xec\x20" // sub $32,%rsp
                               "\x31\xed"         // xor %ebp,%ebp
                               "\x48\x0f\xaf\xc0" // 1: imul %rax,%rax
                               "\x48\xff\xcf"     // dec %rdi
                               "\x75\xf7"         // jnz 1b
                               "\xff\xd6"         // call *%rsi
                               "\x48\x83\xc4\x20" // add $32,%rsp
                               "\x5d\xc3";        // pop %rbp; ret
    void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return 1;
    memcpy(page, code, sizeof code);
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
