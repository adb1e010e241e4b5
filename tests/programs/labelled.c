// Labels in every kind of frame. It is C and C++ alike. A label's name begins with '@'.
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>

#include "../../libsps/sps.h"
#include "burn.h"

#define INLINED static inline __attribute__((always_inline))
#define SHORT 2500000L
#define ESCAPE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

static jmp_buf way_out;
static volatile int yes = 1;
static volatile long turns = SHORT;

INLINED void work(void)
{
    burn(turns);
    NO_TAIL_CALL();
}

static KEEP void nests(void)
{
    SPS_LABEL("@a");
    SPS_LABEL("@b");
    {
        SPS_LABEL("@c");
        work();
    }
    work();
}

INLINED void inner(void)
{
    work();
}

INLINED void middle(void)
{
    SPS_LABEL("@middle");
    inner();
}

static KEEP void inlines(void)
{
    SPS_LABEL("@outer");
    middle();
}

/** Without its label, it would keep all that it has in the red zone. */
static KEEP void calls_nothing(void)
{
    SPS_LABEL("@leaf");
    spin(turns);
}

static KEEP void recurses(int depth)
{
    char *text = (char *)malloc(16);
    snprintf(text, 16, "%d", depth);
    SPS_LABEL_TEXT("@level", text);
    memset(text, 'x', 15);
    free(text);
    if (depth)
        recurses(depth - 1);
    else
        work();
}

static KEEP void has_odd_texts(const char *name)
{
    char text[400] = "";
    for (size_t i = 0; i + 2 < sizeof text; i += 2)
        memcpy(text + i, "é", 2);
    SPS_LABEL(name);
    SPS_LABEL_TEXT("@none", NULL);
    SPS_LABEL_TEXT(name, "a;b");
    SPS_LABEL_TEXT("@long", text);
    work();
}

static KEEP void jumps(void)
{
    SPS_LABEL("@jumps");
    if (yes)
        longjmp(way_out, 1);
}

static KEEP void catches(void)
{
    SPS_LABEL("@catches");
    if (!setjmp(way_out)) {
        SPS_LABEL("@stale");
        jumps();
    }
    work();
}

static KEEP void covers_stale_records(void)
{
    char unused[2048];
    ESCAPE(unused);
    work();
}

/** Both are called from the same place, and get the same frame pointer. */
static KEEP void dispatches(void)
{
    static void (*const volatile steps[])(void) = { jumps, covers_stale_records };
    static volatile int step;
    for (step = 0; step < 2; step = step + 1)
        if (!setjmp(way_out))
            steps[step]();
}

/** A later call, from higher up, has the earlier one's records in its buffer. */
static KEEP void covers_own_records(int depth, int is_first)
{
    char unused[1024];
    ESCAPE(unused);
    if (!is_first) {
        work();
        return;
    }
    SPS_LABEL("@stale");
    if (depth)
        covers_own_records(depth - 1, is_first);
    jumps();
}

static KEEP void shifts(size_t bytes, int is_first)
{
    ESCAPE(__builtin_alloca(bytes));
    covers_own_records(2 * yes, is_first);
    NO_TAIL_CALL();
}

static KEEP void reenters(void)
{
    if (!setjmp(way_out))
        shifts(16 * (size_t)yes, yes);
    shifts(512 * (size_t)yes, !yes);
}

static KEEP void holds_a_copy(const char *stack)
{
    char copy[256];
    for (size_t i = 0; i < sizeof copy; i++)
        copy[i] = ((const volatile char *)stack)[i];
    ESCAPE(copy);
    work();
}

static KEEP void copies_its_caller(void)
{
    holds_a_copy((const char *)__builtin_frame_address(0));
    NO_TAIL_CALL();
}

static KEEP void is_copied(void)
{
    SPS_LABEL("@once");
    copies_its_caller();
}

static KEEP __attribute__((cold)) void rarely(void)
{
    NO_TAIL_CALL();
}

static KEEP void splits(void)
{
    SPS_LABEL("@hot");
    if (yes) {
        rarely();
        SPS_LABEL("@cold");
        work();
    }
}

static KEEP void realigns(void)
{
    __attribute__((aligned(64))) char aligned[64];
    ESCAPE(aligned);
    SPS_LABEL("@aligned");
    work();
}

static ucontext_t contexts[3];

static KEEP void fiber(int number)
{
    SPS_LABEL_TEXT("@fiber", number ? "high" : "low");
    swapcontext(&contexts[number], &contexts[2]);
    work();
}

/** The copy of the lower stack takes in the higher one, whose label is alive. */
static KEEP void switches(void)
{
    static char stacks[2][16384];
    SPS_LABEL("@scheduler");
    for (volatile int i = 0; i < 4; i = i + 1) {
        ucontext_t *context = &contexts[i % 2];
        if (i < 2) {
            getcontext(context);
            context->uc_stack.ss_sp = stacks[i];
            context->uc_stack.ss_size = sizeof stacks[i];
            context->uc_link = &contexts[2];
            makecontext(context, (void (*)(void))fiber, 1, i);
        }
        swapcontext(&contexts[2], context);
    }
}

static KEEP void handler(int number)
{
    SPS_LABEL("@handler");
    if (number)
        work();
}

static KEEP void is_interrupted(void)
{
    SPS_LABEL("@interrupted");
    struct sigaction action;
    memset(&action, 0, sizeof action);
    action.sa_handler = handler;
    sigaction(SIGURG, &action, NULL);
    raise(SIGURG);
}

static KEEP void fails(int kind)
{
    SPS_LABEL_TEXT("@kind", kind ? "odd" : "even");
    if (kind) {
        SPS_LABEL("@odd");
        SPS_LABEL_TEXT("@text", "odd");
        jumps();
    } else {
        SPS_LABEL("@even");
        SPS_LABEL_TEXT("@text", "even");
        jumps();
    }
}

/** Each label is written over a stale one of the other kind, and samples fall in between. */
static KEEP void keeps_failing(void)
{
    for (volatile int i = 0; i < 1000000; i = i + 1)
        if (!setjmp(way_out))
            fails(i % 2);
}

#ifdef __cplusplus
static KEEP void throws(void)
{
    SPS_LABEL("@stale");
    if (yes)
        throw 1;
}

static KEEP void handles(void)
{
    SPS_LABEL("@handles");
    try {
        SPS_LABEL("@stale");
        throws();
    } catch (int) {
        work();
    }
}
#endif

static KEEP void descends(int depth)
{
    char room[1024];
    ESCAPE(room);
    SPS_LABEL("@deep");
    if (depth)
        descends(depth - 1);
    else
        burn(60 * turns);
}

static KEEP void sleeps(void)
{
    SPS_LABEL_TEXT("@sleeps", "well");
    struct timespec time = { 600, 0 };
    nanosleep(&time, NULL);
}

static KEEP void tours(void)
{
    nests();
    inlines();
    calls_nothing();
    recurses(2 * yes);
    has_odd_texts(yes ? "@name" : "");
    catches();
    dispatches();
    reenters();
    is_copied();
    splits();
    realigns();
    switches();
    is_interrupted();
#ifdef __cplusplus
    handles();
#endif
    NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
    const char *what = argc > 1 ? argv[1] : "";
    SPS_LABEL("@main");
    if (strcmp(what, "deep") == 0)
        descends(100 * yes);
    else if (strcmp(what, "sleep") == 0)
        sleeps();
    else if (strcmp(what, "fail") == 0)
        keeps_failing();
    else
        do
            tours();
        while (strcmp(what, "forever") == 0);
    return 0;
}
