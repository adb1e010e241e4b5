// Writes markers and pauses in the way that its argument names.
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../libsps/sps.h"
#include "burn.h"
#include "faults.h"
#include "stretch.h"

#define MILLISECOND 800000L

static char **arguments;

#define WORK(name)                                                                                 \
    static KEEP void name(long turns)                                                              \
    {                                                                                              \
        spin(turns + __LINE__);                                                                    \
    }

WORK(inside)
WORK(outside)

static void alternate(const char *who)
{
    for (int i = 0; i < 10; i++) {
        outside(stretch() * MILLISECOND);
        SPS_SPAN_TEXT("work", who);
        inside(stretch() * MILLISECOND);
    }
}

static void *run_thread(void *unused)
{
    pthread_setname_np(pthread_self(), "worker");
    alternate("thread");
    return unused;
}

static void once(void)
{
    sps_mark("once", arguments[2]);
}

/** A raw fork runs no handlers. */
static void family(void)
{
    SPS_SPAN("whole");
    pthread_t thread;
    pthread_create(&thread, NULL, run_thread, NULL);
    pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (!child) {
        alternate("child");
        return;
    }
    if (!vfork()) { // NOLINT(clang-analyzer-unix.Vfork)
        execl(arguments[0], arguments[0], "once", "exec", NULL);
        _exit(1);
    }
    alternate("main");
    pthread_join(thread, NULL);
    while (wait(NULL) > 0)
        continue;
}

static volatile sig_atomic_t signals;

static void on_alarm(int number)
{
    SPS_SPAN("signal");
    signals += number == SIGALRM;
}

static void flood(void)
{
    sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm }, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 250 }, { 0, 250 } }, NULL);
    long count = strtol(arguments[2], NULL, 10);
    for (long i = 0; i < count; i++)
        sps_mark("flood", "some detail");
    setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
    printf("%ld\n", count + signals);
}

static void long_texts(void)
{
    static char text[5000];
    for (size_t i = 0; i + 2 < sizeof text; i += 2)
        memcpy(text + i, "é", 2);
    sps_mark("long", text);
    sps_mark(NULL, NULL);
    sps_mark("\033[2J", "\n");
}

static void crash(void)
{
    make_samples(2);
    SPS_SPAN_TEXT("stall", "for ever");
    make_samples(3);
    raise(SIGKILL);
}

static void pauses(void)
{
    for (int i = 0; i < 20; i++) {
        sps_pause();
        outside(MILLISECOND);
        sps_resume();
        inside(MILLISECOND);
    }
}

static void flickers(void)
{
    for (int i = 0; i < 5000; i++) {
        sps_pause();
        sps_resume();
    }
}

/** Many short waits outside the span, around one inside, which input ends. */
static void waits(void)
{
    for (int i = 0; i < 40; i++) {
        usleep(500);
        if (i == 20) {
            SPS_SPAN("request");
            (void)!read(STDIN_FILENO, &(char){ 0 }, 1);
        }
    }
}

/** A marker for each line of input. */
static void echo(void)
{
    puts("started");
    fflush(stdout);
    for (char line[64]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        line[strcspn(line, "\n")] = '\0';
        sps_mark(line, NULL);
        printf("%s %s\n", line, *sps_listening_ ? "heard" : "unheard");
    }
}

static void idle(void)
{
    once();
    SPS_SPAN("span");
    SPS_LABEL("label");
    puts("started");
    fflush(stdout);
    pause();
}

static void scribble_over(uint64_t *words, size_t count, int round)
{
    for (size_t i = 0; i < count; i++)
        if (round % 3 == 0 || random() % 16 == 0)
            words[i] = round % 2 ? (uint64_t)random() << 33 ^ random() : words[i] ^ 1UL << i % 64;
}

static void scribble(void)
{
    for (int fd = 3; fd < 1024; fd++)
        if (fcntl(fd, F_GET_SEALS) > F_SEAL_SEAL)
            (void)!ftruncate(fd, 0);
    for (int round = 0; round < 12; round++) {
        for (int i = 0; i < 1000; i++) {
            SPS_SPAN_TEXT("span", "detail");
        }
        FILE *maps = fopen("/proc/self/maps", "r");
        for (char line[512], *rest; fgets(line, sizeof line, maps);) {
            uintptr_t start = strtoul(line, &rest, 16), end = strtoul(rest + 1, &rest, 16);
            for (; strstr(rest, "rw-s") && start < end; start += (4 << 20) + 65536)
                scribble_over((uint64_t *)start, (end - start > 65536 ? 131072 : 65536) / 8, round);
        }
        fclose(maps);
        inside(5 * MILLISECOND);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {
        { "once", once },         { "family", family },     { "flood", flood },
        { "long", long_texts },   { "crash", crash },       { "pauses", pauses },
        { "waits", waits },       { "echo", echo },         { "idle", idle },
        { "flickers", flickers }, { "scribble", scribble },
    };
    arguments = argv;
    for (size_t i = 0; argc > 1 && i < sizeof ways / sizeof *ways; i++)
        if (strcmp(ways[i].name, argv[1]) == 0)
            ways[i].run();
    return 0;
}
