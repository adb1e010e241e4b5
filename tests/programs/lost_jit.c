// Generated code that runs on a stack of its own, with no frame pointer: nothing leads to its
// caller.
#include <string.h>
#include <sys/mman.h>

int main(void)
{
    static const char code[] = "\x48\x87\xe6"         // xchg %rsp,%rsi
                               "\x48\x89\xe9"         // mov %rbp,%rcx
                               "\xbd\x01\x00\x00\x00" // mov $1,%ebp
                               "\x48\xff\xcf"         // 1: dec %rdi
                               "\x75\xfb"             // jnz 1b
                               "\x48\x89\xcd"         // mov %rcx,%rbp
                               "\x48\x87\xe6"         // xchg %rsp,%rsi
                               "\xc3";                // ret
    static char stack[1 << 18];
    memset(stack, 1, sizeof stack);
    void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return 1;
    memcpy(page, code, sizeof code);
    mprotect(page, 4096, PROT_READ | PROT_EXEC);
    ((void (*)(long, char *))page)(300000000, stack + sizeof stack / 2);
    return 0;
}
