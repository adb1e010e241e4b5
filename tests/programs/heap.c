// Allocates known amounts, in the way that its argument names. It prints nothing, since stdio would
// allocate too.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <sps.h>

#define SITE __attribute__((noipa)) static
#define MB 1000000
#define MIB (1 << 20)

static void *volatile kept;
static char *program;

static inline void *use(void *block)
{
    if (!block || block == MAP_FAILED)
        abort();
    return kept = block;
}

static inline void *map(size_t size, int protection)
{
    return use(mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

SITE void *aligned(size_t size)
{
    void *block = NULL;
    return posix_memalign(&block, 64, size) ? NULL : use(block);
}

#define DEFINE_USER(name, call)                                                                    \
    SITE void with_##name(int rounds)                                                              \
    {                                                                                              \
        for (int i = 0; i < rounds; i++)                                                           \
            free(use(call));                                                                       \
    }

static char text[1024];

DEFINE_USER(malloc, malloc(1024))
DEFINE_USER(calloc, calloc(4, 256))
DEFINE_USER(realloc, realloc(kept = NULL, 1024))
DEFINE_USER(reallocarray, reallocarray(NULL, 4, 256))
DEFINE_USER(aligned_alloc, aligned_alloc(64, 1024))
DEFINE_USER(memalign, memalign(16, 1024))
DEFINE_USER(posix_memalign, aligned(1024))
DEFINE_USER(valloc, valloc(1024))
DEFINE_USER(strdup, strdup(text))
DEFINE_USER(nothing, malloc(0))

static void family(int rounds)
{
    memset(text, 'x', sizeof text - 1);
    void (*users[])(int) = { with_malloc,         with_calloc,        with_realloc,
                             with_reallocarray,   with_aligned_alloc, with_memalign,
                             with_posix_memalign, with_valloc,        with_strdup,
                             with_nothing };
    for (size_t i = 0; i < sizeof users / sizeof *users; i++)
        users[i](rounds);
}

SITE void grow(void)
{
    void *block = use(realloc(use(realloc(use(malloc(10)), 100000)), 3000));
    volatile size_t too_much = (size_t)1 << 62;
    errno = 0;
    if (realloc(block, too_much) || errno != ENOMEM)
        abort();
}

SITE void spike(void)
{
    free(use(malloc(50 * MIB)));
}

SITE void mappings(void)
{
    char *pages = map(8 * MIB, PROT_READ | PROT_WRITE);
    munmap(pages + MIB, 2 * MIB);
    munmap(pages + 7 * MIB, MIB);
    map(64 * MIB, PROT_NONE);
    use(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, open(program, O_RDONLY), 0));
    use(mremap(map(MIB, PROT_READ), MIB, 3 * MIB, MREMAP_MAYMOVE));
}

SITE void *hand_over(void *unused)
{
    return use(malloc(7000 + (size_t)unused));
}

SITE void in_coroutine(void)
{
    use(malloc(600));
}

SITE void in_child(void)
{
    use(malloc(5000));
}

SITE void before_exec(void)
{
    use(malloc(9000));
}

SITE void after_exec(void)
{
    use(malloc(11000));
}

SITE void *before_fork(void)
{
    return use(malloc(4000));
}

__attribute__((constructor, noipa)) static void before_main(void)
{
    use(malloc(123));
}

static void lives(void)
{
    grow();
    spike();
    mappings();

    pthread_t thread;
    void *block;
    pthread_create(&thread, NULL, hand_over, NULL);
    pthread_join(thread, &block);
    free(block);

    static ucontext_t outer, inner;
    static char stack[1 << 16];
    getcontext(&inner);
    inner.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof stack };
    inner.uc_link = &outer;
    makecontext(&inner, in_coroutine, 0);
    swapcontext(&outer, &inner);

    block = before_fork();
    if (!fork()) {
        free(block);
        in_child();
        _exit(0);
    }
    wait(NULL);
    before_exec();
    execl(program, program, "after_exec", NULL);
}

#define DEFINE_SIZE(size)                                                                          \
    SITE void of_##size(void)                                                                      \
    {                                                                                              \
        for (int i = 0; i < 16 * MB / (size); i++)                                                 \
            free(use(malloc(size)));                                                               \
    }

DEFINE_SIZE(16)
DEFINE_SIZE(4000)
DEFINE_SIZE(50000)
DEFINE_SIZE(200000)
DEFINE_SIZE(16000000)

static void sizes(void)
{
    for (int round = 0; round < 7; round++)
        of_16(), of_4000(), of_50000(), of_200000(), of_16000000();
}

SITE void churn(int rounds)
{
    for (int i = 0; i < rounds; i++)
        free(use(malloc(500 + i % 1000)));
}

SITE void leak(void)
{
    use(malloc(1000)); // leaks
}

static void *slow_leak(void *unused)
{
    for (int round = 0; round < 2000; round++) {
        churn(100);
        leak();
    }
    return unused;
}

static void *churn_for_ever(void *unused)
{
    for (;;)
        churn(100);
    return unused;
}

/** Each child ends while its threads are in the middle of their samples. */
static void torn(void)
{
    for (int child = 0; child < 10; child++) {
        pthread_t thread;
        if (!fork()) {
            pthread_create(&thread, NULL, churn_for_ever, NULL);
            pthread_create(&thread, NULL, churn_for_ever, NULL);
            churn(200);
            _exit(0);
        }
        wait(NULL);
    }
    with_malloc(50000);
}

/** Their parent allocates nothing between them. */
static void siblings(void)
{
    use(malloc(1));
    for (int child = 0; child < 300; child++) {
        if (!fork()) {
            with_malloc(32);
            _exit(0);
        }
        wait(NULL);
    }
}

#define DEFINE_DESCENT(name, other)                                                                \
    SITE void other(int depth, unsigned path);                                                     \
    SITE void name(int depth, unsigned path)                                                       \
    {                                                                                              \
        volatile char room[5000];                                                                  \
        room[0] = 0;                                                                               \
        if (!depth)                                                                                \
            free(use(malloc(1000 + room[0])));                                                     \
        else                                                                                       \
            (path & 1 ? right : left)(depth - 1, path / 2);                                        \
        room[0] = 1;                                                                               \
    }

DEFINE_DESCENT(left, right)
DEFINE_DESCENT(right, left)

static void *descend(void *unused)
{
    SPS_LABEL("descent");
    for (unsigned round = 0; round < 160; round++)
        left(round % 10 ? 4 : 30, round % 10 ? round / 10 : 0);
    return unused;
}

static void descents(void)
{
    pthread_t threads[40];
    for (int i = 0; i < 40; i++)
        pthread_create(&threads[i], NULL, descend, NULL);
    for (int i = 0; i < 40; i++)
        pthread_join(threads[i], NULL);
}

SITE void *wrapper(size_t size)
{
    return use(malloc(size));
}

#define DEFINE_NEIGHBOUR(name)                                                                     \
    SITE void name(int rounds)                                                                     \
    {                                                                                              \
        for (int i = 0; i < rounds; i++)                                                           \
            free(wrapper(10000));                                                                  \
    }

DEFINE_NEIGHBOUR(hot)
DEFINE_NEIGHBOUR(cold)

static void neighbours(const char *path)
{
    hot(100000);
    spike();
    while (access(path, F_OK))
        usleep(2000);
    for (int round = 0; round < 100; round++)
        hot(1000), cold(100);
}

static void await_file(const char *path)
{
    while (access(path, F_OK))
        churn(100), usleep(2000);
}

int main(int argc, char **argv)
{
    program = argv[0];
    const char *mode = argv[1];
    if (strcmp(mode, "family") == 0) {
        family((int)strtol(argv[2], NULL, 10));
    } else if (strcmp(mode, "lives") == 0) {
        lives();
    } else if (strcmp(mode, "after_exec") == 0) {
        after_exec();
    } else if (strcmp(mode, "sizes") == 0) {
        sizes();
    } else if (strcmp(mode, "leak") == 0) {
        slow_leak(NULL);
    } else if (strcmp(mode, "siblings") == 0) {
        siblings();
    } else if (strcmp(mode, "descents") == 0) {
        descents();
    } else if (strcmp(mode, "neighbours") == 0) {
        neighbours(argv[2]);
    } else if (strcmp(mode, "torn") == 0) {
        torn();
    } else if (strcmp(mode, "plugin") == 0) {
        return ((int (*)(void))dlsym(dlopen(argv[2], RTLD_NOW), argv[3]))();
    } else if (strcmp(mode, "hold") == 0) {
        memset(use(malloc(100 * MIB)), 1, 100 * MIB);
        void *block = before_fork();
        close(open("held", O_CREAT | O_WRONLY, 0600));
        await_file(argv[2]);
        free(block);
    } else if (strcmp(mode, "signal") == 0) {
        pid_t sps = getppid();
        kill(sps, (int)strtol(argv[2], NULL, 10));
        with_malloc(100000);
        close(open("done", O_CREAT | O_WRONLY, 0600));
        if ((int)strtol(argv[2], NULL, 10) == SIGSTOP)
            kill(sps, SIGCONT);
    }
    return argc < 2;
}
