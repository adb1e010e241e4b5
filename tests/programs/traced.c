// Makes known numbers of calls, and leaves them in every way there is. The argument picks a scene.
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define APART __attribute__((noinline))
#define INLINED inline __attribute__((always_inline))
#define UNTRACED __attribute__((no_instrument_function))

static char **arguments;
static volatile long sink;
static sigjmp_buf landing;

UNTRACED static long number(int index)
{
    return strtol(arguments[index], NULL, 10);
}

static int fib(int n)
{
    return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

APART static void leaf(void)
{
    sink++;
}

static INLINED void tiny(void)
{
    leaf();
}

APART static void work(long count)
{
    for (long i = 0; i < count; i++)
        tiny();
}

APART static void nap(int milliseconds)
{
    usleep(1000 * milliseconds);
}

static void recursion(void)
{
    printf("%d\n", fib((int)number(2)));
}

static void *worker(void *unused)
{
    pthread_setname_np(pthread_self(), "worker");
    work(number(3));
    return unused;
}

static void threads(void)
{
    pthread_t all[8];
    for (long round = 0; round < number(2); round++) {
        for (int i = 0; i < 8; i++)
            pthread_create(&all[i], NULL, worker, NULL);
        for (int i = 0; i < 8; i++)
            pthread_join(all[i], NULL);
    }
}

static void right(int depth);

/** Each call has a stack of its own. */
APART static void left(int depth)
{
    if (depth) {
        left(depth - 1);
        right(depth - 1);
    }
}

APART static void right(int depth)
{
    if (depth) {
        left(depth - 1);
        right(depth - 1);
    }
}

static void stacks(void)
{
    left((int)number(2));
}

static void times(void)
{
    nap(30);
    work(10);
    nap(60);
}

static INLINED void jump(void)
{
    siglongjmp(landing, 1);
}

APART static void dive(int depth)
{
    if (!depth)
        jump();
    dive(depth - 1);
    sink++;
}

APART UNTRACED void take_many(volatile char *room, int a, int b, int c, int d, int e, int f)
{
    sink += room[0] + a + b + c + d + e + f;
}

/** Alignment and arguments on the stack make gcc leave the CFA to an expression. */
APART static void realign(int depth)
{
    volatile char room[64] __attribute__((aligned(64))) = "";
    take_many(room, depth, depth, depth, depth, depth, depth);
    tiny();
    if (depth)
        realign(depth - 1);
    leaf();
}

static void realigned(void)
{
    realign(1);
    leaf();
}

/** Its frame is larger than those that it comes after. */
APART static void roomy(void)
{
    volatile char room[4000];
    room[sink & 1] = 0;
    sink += room[0] & 0;
}

static void jumps(void)
{
    for (volatile int i = 0; i < 10; i++) {
        if (!sigsetjmp(landing, 0))
            dive(2);
        roomy();
        if (!sigsetjmp(landing, 0))
            jump();
        tiny();
    }
}

#ifdef __x86_64__

static void *hidden_landing[5];

APART static void hidden_dive(int depth)
{
    if (!depth)
        __builtin_longjmp(hidden_landing, 1);
    hidden_dive(depth - 1);
    sink++;
}

/** No library sees these. */
static void hidden_jumps(void)
{
    for (volatile int i = 0; i < 10; i++) {
        if (!__builtin_setjmp(hidden_landing))
            hidden_dive(1);
        if (i % 2)
            roomy();
    }
}

#endif

APART UNTRACED static void far_below(void)
{
    volatile char room[1 << 18];
    room[sink & 1] = 0;
    dive(0);
    sink += room[0] & 0;
}

/** The calls that the jump leaves are the only open ones, and far from where it lands. */
UNTRACED static void *jumps_far(void *unused)
{
    if (!sigsetjmp(landing, 0))
        far_below();
    leaf();
    return unused;
}

/** For most of the time, the process has no thread that is traced. */
UNTRACED __attribute__((constructor)) static void untraced_main(void)
{
    if (!getenv("UNTRACED_MAIN"))
        return;
    for (int i = 0; i < 3; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, jumps_far, NULL);
        pthread_join(thread, NULL);
        usleep(20000);
    }
    exit(0);
}

static ucontext_t scheduler, contexts[2];

APART static void yield(int fiber)
{
    swapcontext(&contexts[fiber], &scheduler);
}

APART static void resume(int fiber)
{
    swapcontext(&scheduler, &contexts[fiber]);
}

static void endless_fiber(void)
{
    for (;;) {
        leaf();
        yield(0);
    }
}

static void brief_fiber(void)
{
    for (int i = 0; i < 9; i++) {
        yield(1);
        roomy();
    }
}

static void fibers(void)
{
    static char room[2][1 << 16];
    for (volatile int i = 0; i < 2; i++) {
        getcontext(&contexts[i]);
        contexts[i].uc_stack = (stack_t){ .ss_sp = room[i], .ss_size = sizeof room[i] };
        contexts[i].uc_link = &scheduler;
        makecontext(&contexts[i], i ? brief_fiber : endless_fiber, 0);
    }
    for (int i = 0; i < 20; i++)
        resume(i % 2);
    leaf();
}

APART static void *quit(void *how)
{
    nap(20);
    if (strcmp(how, "thread") == 0)
        pthread_exit(NULL);
    if (strcmp(how, "exit") == 0)
        exit(3);
    if (strcmp(how, "exec") == 0)
        execl(arguments[0], arguments[0], "recursion", "3", NULL);
    raise(strcmp(how, "kill") == 0 ? SIGKILL : SIGABRT);
    return NULL;
}

static void ending(void)
{
    quit(arguments[2]);
}

static void thread_ending(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, quit, arguments[2]);
    pthread_join(thread, NULL);
    leaf();
}

APART static pid_t spawn(void)
{
    return fork();
}

static void forks(void)
{
    closefrom(3);
    for (int i = 0; i < 3; i++) {
        if (!spawn()) {
            work(100);
            return;
        }
        wait(NULL);
    }
    if (!vfork())     // NOLINT(clang-analyzer-security.insecureAPI.vfork)
        quit("exec"); // NOLINT(clang-analyzer-unix.Vfork)
    wait(NULL);
    leaf();
}

static volatile sig_atomic_t handled;

static void handler(int signal)
{
    handled++;
    leaf();
    if (signal == SIGUSR2)
        siglongjmp(landing, 1);
}

APART static void provoke(int signal)
{
    raise(signal);
    leaf();
}

static void *on_altstack(void *room)
{
    sigaltstack(&(stack_t){ .ss_sp = room, .ss_size = 1 << 16 }, NULL);
    struct sigaction action = { .sa_handler = handler, .sa_flags = SA_ONSTACK };
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGUSR2, &action, NULL);
    provoke(SIGUSR1);
    if (!sigsetjmp(landing, 1))
        provoke(SIGUSR2);
    roomy();
    return NULL;
}

/** The handlers' stack lies above the frames that they interrupt. */
static void altstack(void)
{
    char room[1 << 16];
    on_altstack(room);
    sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, NULL);
}

/** Most of these signals come in the middle of a probe. */
static void storm(void)
{
    signal(SIGALRM, handler);
    setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 50 }, { 0, 50 } }, NULL);
    long rounds = 0;
    errno = 0;
    for (; handled < 1000; rounds++)
        work(100);
    signal(SIGALRM, SIG_IGN);
    printf("%ld %d %d\n", rounds, handled, errno);
}

#if defined __x86_64__ && __has_include(<sys/rseq.h>)
#include <sys/rseq.h>
#include <sys/syscall.h>

/** As a program does that registers an area of its own. */
UNTRACED static void give_up_rseq(void)
{
    syscall(SYS_rseq, (char *)__builtin_thread_pointer() + __rseq_offset, sizeof(struct rseq),
            RSEQ_FLAG_UNREGISTER, RSEQ_SIG);
}
#else
#define give_up_rseq()
#endif

UNTRACED static void storm_without_rseq(void)
{
    give_up_rseq();
    storm();
}

static void *root;
static volatile sig_atomic_t cut_backtraces;

UNTRACED static void *outermost_frame(void)
{
    void *frames[32];
    return frames[backtrace(frames, 32) - 1];
}

UNTRACED static void look_back(int signal)
{
    (void)signal;
    handled++;
    cut_backtraces += outermost_frame() != root;
}

static void backtraces(void)
{
    root = outermost_frame();
    sigaction(SIGALRM, &(struct sigaction){ .sa_handler = look_back }, NULL);
    // Each signal is asked for after the last is over, or a slow machine would do nothing else.
    for (int seen = 0; seen < 1000; seen++) {
        setitimer(ITIMER_REAL, &(struct itimerval){ .it_value = { 0, 50 } }, NULL);
        while (handled == seen)
            work(100);
    }
    printf("%d\n", cut_backtraces);
}

static void plugins(void)
{
    for (char **path = arguments + 2; *path; path++) {
        void *plugin = dlopen(*path, RTLD_NOW);
        void (*entry)(void) = (void (*)(void))dlsym(plugin, "entry");
        printf("%p\n", (void *)entry);
        entry();
        dlclose(plugin);
    }
}

/** Runs for as long as there is input, and says when it has made the calls for a line. */
static void lines(void)
{
    for (char line[32]; fgets(line, sizeof line, stdin);) {
        printf("begun %s", line);
        fflush(stdout);
        work(strtol(line, NULL, 10));
        printf("done %s", line);
        fflush(stdout);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        { "recursion", recursion },
        { "threads", threads },
        { "stacks", stacks },
        { "times", times },
        { "jumps", jumps },
        { "fibers", fibers },
        { "ending", ending },
        { "thread_ending", thread_ending },
        { "forks", forks },
        { "altstack", altstack },
        { "realigned", realigned },
        { "storm", storm },
        { "storm_without_rseq", storm_without_rseq },
        { "backtraces", backtraces },
        { "plugins", plugins },
        { "lines", lines },
#ifdef __x86_64__
        { "hidden_jumps", hidden_jumps },
#endif
    };
    arguments = argv;
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes && argc > 1; i++)
        if (strcmp(argv[1], scenes[i].name) == 0)
            scenes[i].play();
    return 0;
}
