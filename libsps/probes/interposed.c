// The library functions that change the stack, the code or a name behind the probes' backs. Each
// tells sps, and calls the real one. Where a program gets around them, sps repairs by the next
// probe.
#include <dlfcn.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <ucontext.h>

#include "libsps/probes/probes.h"

static void *next_function(void *_Atomic *cache, const char *name)
{
    if (!*cache)
        *cache = dlsym(RTLD_NEXT, name);
    return *cache;
}

/** It is looked up at the start, since a signal handler may be the first to jump. */
#define DEFINE_JUMP(name)                                                                          \
    static void *_Atomic real_##name;                                                              \
    __attribute__((constructor)) static void find_##name(void)                                     \
    {                                                                                              \
        next_function(&real_##name, #name);                                                        \
    }                                                                                              \
    EXPORTED _Noreturn void interposed_##name(jmp_buf target, int value) __asm__(#name);           \
    void interposed_##name(jmp_buf target, int value)                                              \
    {                                                                                              \
        void (*jump)(jmp_buf, int) = next_function(&real_##name, #name);                           \
        tell_of_frame(TRACE_JUMP, jump_target(target));                                            \
        jump(target, value);                                                                       \
        abort();                                                                                   \
    }

DEFINE_JUMP(longjmp)
DEFINE_JUMP(_longjmp)
DEFINE_JUMP(siglongjmp)
DEFINE_JUMP(__longjmp_chk)

EXPORTED void *__cxa_begin_catch(void *exception);
void *__cxa_begin_catch(void *exception)
{
    static void *_Atomic real;
    tell_of_frame(TRACE_CATCH, CALLING_FRAME());
    void *(*begin_catch)(void *) =
        next_function(&real, __func__) ?: function_seen_from(__builtin_return_address(0), __func__);
    if (!begin_catch)
        abort();
    return begin_catch(exception);
}

EXPORTED int dlclose(void *handle)
{
    static void *_Atomic real;
    // Another thread may map new code in the same place before this one is back.
    this_thread.closing++;
    forget_code();
    int result = ((int (*)(void *))next_function(&real, __func__))(handle);
    forget_code();
    this_thread.closing--;
    return result;
}

EXPORTED int swapcontext(ucontext_t *restrict oucp, const ucontext_t *restrict ucp)
{
    static void *_Atomic real;
    int (*swap)(ucontext_t *, const ucontext_t *) = next_function(&real, __func__);
    uint32_t serial = this_thread.slot ? ++shared_memory->last_serial : 0;
    tell(TRACE_SUSPEND, serial);
    int result = swap(oucp, ucp);
    tell(TRACE_RESUME, serial);
    return result;
}

EXPORTED int setcontext(const ucontext_t *ucp)
{
    static void *_Atomic real;
    tell(TRACE_RESUME, 0);
    return ((int (*)(const ucontext_t *))next_function(&real, __func__))(ucp);
}

EXPORTED int sigaltstack(const stack_t *restrict ss, stack_t *restrict oss)
{
    static void *_Atomic real;
    int result = ((int (*)(const stack_t *, stack_t *))next_function(&real, __func__))(ss, oss);
    if (result == 0 && ss && this_thread.slot)
        tell_of_altstack();
    return result;
}

/** `old` is the name that the calling thread had before it tried to take another. */
static void tell_of_name(const uint64_t old[2])
{
    struct trace_slot *slot = this_thread.slot;
    if (!slot || syscall(SYS_prctl, PR_GET_NAME, slot->name) ||
        memcmp(old, slot->name, sizeof slot->name) == 0)
        return;
    tell(TRACE_RENAME, old[0]);
    tell(TRACE_RENAME, old[1]);
}

EXPORTED int prctl(int option, ...)
{
    va_list list;
    va_start(list, option);
    unsigned long words[4];
    for (size_t i = 0; i < ARRAY_SIZE(words); i++)
        words[i] = va_arg(list, unsigned long);
    va_end(list);
    uint64_t old[2] = { 0 };
    bool renames =
        option == PR_SET_NAME && this_thread.slot && syscall(SYS_prctl, PR_GET_NAME, old) == 0;
    int result = (int)syscall(SYS_prctl, option, words[0], words[1], words[2], words[3]);
    if (renames && result == 0)
        tell_of_name(old);
    return result;
}

EXPORTED int pthread_setname_np(pthread_t thread, const char *name)
{
    static void *_Atomic real;
    uint64_t old[2] = { 0 };
    bool renames = this_thread.slot && syscall(SYS_prctl, PR_GET_NAME, old) == 0;
    int result = ((int (*)(pthread_t, const char *))next_function(&real, __func__))(thread, name);
    if (renames && result == 0)
        tell_of_name(old);
    return result;
}
