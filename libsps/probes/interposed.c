// The library functions that change the stack or the code behind the probes' backs. Each tells sps,
// and calls the real one. Where a program gets around them, sps repairs by the next probe.
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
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

/** For a plugin that brought its C++ library along, out of the sight of RTLD_NEXT. */
static void *function_seen_from(void *code, const char *name)
{
    Dl_info info;
    void *plugin = dladdr(code, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!plugin)
        return NULL;
    static void *_Atomic real_dlclose;
    void *function = dlsym(plugin, name);
    ((int (*)(void *))next_function(&real_dlclose, "dlclose"))(plugin);
    return function;
}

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
