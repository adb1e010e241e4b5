// Shows a profiler where its stack ends, and then has callers beyond that point.
//   fiber   the first stack is a fiber's, and lies within a frame of main()
//   exec    it replaces itself, at the same addresses but with a smaller environment
//   thread  a fiber right above a thread's stack calls back onto that stack
#include <alloca.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/personality.h>
#include <ucontext.h>
#include <unistd.h>

#include "burn.h"
#include "call_on_stack.h"

#define FIBER_STACK_SIZE 8192
#define THREAD_STACK_SIZE 262144
#define THREAD_STACK_IN_USE 16384 // a ucontext_t alone takes 4.5 KiB on AArch64
#define ENVIRONMENT_SIZE 4096

static volatile long turns = TURNS;
static ucontext_t home;
static _Alignas(4096) char stacks[THREAD_STACK_SIZE + FIBER_STACK_SIZE];

KEEP void before(void)
{
    burn(turns);
    NO_TAIL_CALL();
}

KEEP void after(void)
{
    char beneath_the_old_end[2 * ENVIRONMENT_SIZE] = { 0 };
    __asm__ volatile("" : : "r"(beneath_the_old_end) : "memory");
    burn(turns);
    NO_TAIL_CALL();
}

KEEP void on_new_stack(void)
{
    after();
    NO_TAIL_CALL();
}

static void run_fiber(void (*function)(void), char *stack)
{
    ucontext_t fiber;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = FIBER_STACK_SIZE };
    fiber.uc_link = &home;
    makecontext(&fiber, function, 0);
    swapcontext(&home, &fiber);
}

/** It never returns, so its frames stay as they are. */
KEEP void work_and_yield(void)
{
    before();
    setcontext(&home);
    NO_TAIL_CALL();
}

KEEP void call_back(void)
{
    call_on_stack(stacks + THREAD_STACK_SIZE - THREAD_STACK_IN_USE);
    NO_TAIL_CALL();
}

KEEP void *run_thread(void *unused)
{
    before();
    run_fiber(call_back, stacks + THREAD_STACK_SIZE);
    return unused;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    static char variable[ENVIRONMENT_SIZE];
    if (strcmp(mode, "fiber") == 0) {
        // The fiber takes the half that is far from the true root. An array would leave untouched
        // pages in the other modes, where the kernel's copy ends.
        const size_t size = 2 * (size_t)FIBER_STACK_SIZE;
        run_fiber(work_and_yield, memset(alloca(size), 0, size));
        after();
    } else if (strcmp(mode, "exec") == 0) {
        personality(ADDR_NO_RANDOMIZE);
        snprintf(variable, sizeof variable, "LARGE=%*s", ENVIRONMENT_SIZE - 16, "");
        execle(argv[0], argv[0], "before", NULL, (char *[]){ variable, NULL });
    } else if (strcmp(mode, "before") == 0) {
        before();
        execle(argv[0], argv[0], "after", NULL, (char *[]){ NULL });
    } else if (strcmp(mode, "after") == 0) {
        after();
    } else {
        pthread_t thread;
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        pthread_attr_setstack(&attributes, memset(stacks, 0, sizeof stacks), THREAD_STACK_SIZE);
        pthread_create(&thread, &attributes, run_thread, NULL);
        pthread_join(thread, NULL);
    }
    return 0;
}
