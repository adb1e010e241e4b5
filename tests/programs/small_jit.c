// A JIT in miniature: small_jit map|dump. It runs code, replaces it, and in a jitdump moves it too.
#include <elf.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define PAGE 4096

#ifdef __aarch64__
// sub sp, sp, #32; 1: subs x0, x0, #1; b.ne 1b; add sp, sp, #32; ret.
static const char code[] = "\xff\x83\0\xd1\0\4\0\xf1\xe1\xff\xff\x54\xff\x83\0\x91\xc0\3\x5f\xd6";

// Its .eh_frame, as if placed 24 bytes after its start.
static const char eh_frame[] = "\x14\0\0\0\0\0\0\0\1zR\0\4\x78\x1e\1\x1b\x0c\x1f\0\0\0\0\0"
                               "\x14\0\0\0\x1c\0\0\0\xc8\xff\xff\xff\x14\0\0\0"
                               "\0\x41\x0e\x20\x43\x0e\0\0"
                               "\0\0\0";
#define MACHINE EM_AARCH64
#else
// sub $24, %rsp; 1: dec %rdi; jnz 1b; add $24, %rsp; ret. It keeps no frame pointer.
static const char code[] = "\x48\x83\xec\x18\x48\xff\xcf\x75\xfb\x48\x83\xc4\x18\xc3";

// Its .eh_frame, as if placed 16 bytes after its start.
static const char eh_frame[] = "\x14\0\0\0\0\0\0\0\1zR\0\1\x78\x10\1\x1b\x0c\7\x08\x90\1\0\0"
                               "\x14\0\0\0\x1c\0\0\0\xd0\xff\xff\xff\x0e\0\0\0"
                               "\0\x44\x0e\x20\x49\x0e\x08\0"
                               "\0\0\0";
#define MACHINE EM_X86_64
#endif
#define CODE_SIZE (sizeof code - 1)

static FILE *out;
static int is_dump;

static uint64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void put_record(uint64_t type, const uint64_t *fields, size_t count, const void *rest,
                       size_t rest_size)
{
    uint64_t prefix[] = { type | (16 + 8 * count + rest_size) << 32, read_clock(CLOCK_MONOTONIC) };
    fwrite(prefix, sizeof prefix, 1, out);
    fwrite(fields, 8, count, out);
    fwrite(rest, 1, rest_size, out);
}

static void load(char *at, const char *name)
{
    memcpy(at, code, CODE_SIZE);
    if (!is_dump) {
        fprintf(out, "%lx %zx %s\n", (uintptr_t)at, CODE_SIZE, name);
        return;
    }
    char rest[64];
    size_t name_size = strlen(name) + 1;
    memcpy(mempcpy(rest, name, name_size), code, CODE_SIZE);
    put_record(4, (uint64_t[]){ sizeof eh_frame, 0, 0 }, 3, eh_frame, sizeof eh_frame);
    put_record(0, (uint64_t[]){ 0, (uintptr_t)at, (uintptr_t)at, CODE_SIZE, 0 }, 5, rest,
               name_size + CODE_SIZE);
}

__attribute__((noinline)) static void run(char *at)
{
    __builtin___clear_cache(at, at + CODE_SIZE);
    fflush(out);
    uint64_t end = read_clock(CLOCK_THREAD_CPUTIME_ID) + 300000000;
    while (read_clock(CLOCK_THREAD_CPUTIME_ID) < end)
        ((void (*)(long))at)(1000000);
}

int main(int argc, char **argv)
{
    is_dump = argc > 1 && strcmp(argv[1], "dump") == 0;
    char path[64];
    snprintf(path, sizeof path, is_dump ? "jit-%d.dump" : "/tmp/perf-%d.map", getpid());
    out = fopen(path, "w+e");
    char *page =
        mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!out || page == MAP_FAILED)
        return 1;
    if (is_dump) {
        fwrite((uint32_t[10]){ 0x4A695444, 1, 40, MACHINE, 0, (uint32_t)getpid() }, 40, 1, out);
        fflush(out);
        if (mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(out), 0) == MAP_FAILED)
            return 1;
    }

    load(page, "early");
    run(page);
    load(page, "late");
    run(page);
    if (is_dump) {
        char *moved = memcpy(page + 256, code, CODE_SIZE);
        uint64_t move[] = { 0, (uintptr_t)moved, (uintptr_t)page, (uintptr_t)moved, CODE_SIZE, 0 };
        put_record(1, move, 6, "", 0);
        run(moved);
    }
    return is_dump ? 0 : unlink(path);
}
