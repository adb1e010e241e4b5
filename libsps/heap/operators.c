// C++'s new and delete. Those of its library call malloc() and free(), and need nothing from us.
// jemalloc, tcmalloc and mimalloc bring their own, which don't. The same goes for C23's frees.
#include <errno.h>
#include <link.h>
#include <sys/mman.h>

#include "libsps/heap/allocator.h"
#include "libsps/heap/sampling.h"
#include "libsps/preloaded.h"

#pragma weak dladdr1

// Each operator takes at most three words, so one type serves to pass any of them on.
typedef void *cxx_operator(uintptr_t first, uintptr_t second, uintptr_t third);

/** X(its mangled name, whether its second parameter is an alignment) */
#define NEWS(X)                                                                                    \
    X(_Znwm, false)                                                                                \
    X(_Znam, false)                                                                                \
    X(_ZnwmRKSt9nothrow_t, false)                                                                  \
    X(_ZnamRKSt9nothrow_t, false)                                                                  \
    X(_ZnwmSt11align_val_t, true)                                                                  \
    X(_ZnamSt11align_val_t, true)                                                                  \
    X(_ZnwmSt11align_val_tRKSt9nothrow_t, true)                                                    \
    X(_ZnamSt11align_val_tRKSt9nothrow_t, true)

#define DELETES(X)                                                                                 \
    X(free_sized, false)                                                                           \
    X(free_aligned_sized, false)                                                                   \
    X(_ZdlPv, false)                                                                               \
    X(_ZdaPv, false)                                                                               \
    X(_ZdlPvm, false)                                                                              \
    X(_ZdaPvm, false)                                                                              \
    X(_ZdlPvRKSt9nothrow_t, false)                                                                 \
    X(_ZdaPvRKSt9nothrow_t, false)                                                                 \
    X(_ZdlPvSt11align_val_t, true)                                                                 \
    X(_ZdaPvSt11align_val_t, true)                                                                 \
    X(_ZdlPvmSt11align_val_t, false)                                                               \
    X(_ZdaPvmSt11align_val_t, false)                                                               \
    X(_ZdlPvSt11align_val_tRKSt9nothrow_t, true)                                                   \
    X(_ZdaPvSt11align_val_tRKSt9nothrow_t, true)

struct hook {
    const char *name;
    bool is_aligned;
    /** What we export under that name. */
    cxx_operator *ours;
    /** Each is NULL unless it is that: the C++ library's operator, or the allocator's own. */
    cxx_operator *plain;
    cxx_operator *own;
};

#define AS_HOOK(name, is_aligned)                                                                  \
    static cxx_operator ours##name;                                                                \
    static struct hook hook##name = { #name, is_aligned, ours##name, NULL, NULL };
NEWS(AS_HOOK)
DELETES(AS_HOOK)

static _Atomic bool are_found;

/**
 * Takes back what we export for nothing. A plugin may bring its own function, and must get that, as
 * it would without us. The loader passes over a symbol whose value is 0.
 */
static void withdraw(struct hook *const *hooks, size_t count)
{
    uintptr_t page_size = (uintptr_t)getpagesize();
    void *open_page = NULL;
    for (size_t i = 0; dladdr1 && i < count; i++) {
        Dl_info info;
        ElfW(Sym) *symbol = NULL;
        if (hooks[i]->own || !dladdr1(hooks[i]->ours, &info, (void **)&symbol, RTLD_DL_SYMENT) ||
            !symbol || is_within_allocator(symbol))
            continue;
        void *page = (void *)((uintptr_t)&symbol->st_value & -page_size);
        if (open_page && page != open_page)
            mprotect(open_page, page_size, PROT_READ);
        if (page != open_page && mprotect(page, page_size, PROT_READ | PROT_WRITE))
            return;
        open_page = page;
        symbol->st_value = 0;
    }
    if (open_page)
        mprotect(open_page, page_size, PROT_READ);
}

/** A library's constructor may run before ours, and use them. */
__attribute__((constructor)) static void find_operators(void)
{
#define AS_POINTER(name, is_aligned) &hook##name,
    static struct hook *const hooks[] = { NEWS(AS_POINTER) DELETES(AS_POINTER) };
    if (are_found || !find_allocator())
        return;
    int saved_errno = errno;
    for (size_t i = 0; i < ARRAY_SIZE(hooks); i++) {
        set_searching(true);
        cxx_operator *found = dlsym(RTLD_NEXT, hooks[i]->name);
        while (!found && dlerror()) // the second call frees the message
            continue;
        set_searching(false);
        *(is_within_allocator(found) ? &hooks[i]->own : &hooks[i]->plain) = found;
    }
    withdraw(hooks, ARRAY_SIZE(hooks));
    are_found = true;
    errno = saved_errno;
}

/**
 * For a plugin that was bound to us before we could withdraw. Its library may be unloaded at any
 * time, so that is only looked up to deal with a failure.
 */
static void *new_without_library(const struct hook *hook, size_t size, uintptr_t second,
                                 uintptr_t third, void *caller)
{
    size_t bytes = size + !size;
    void *block = hook->is_aligned ? real.memalign(second, bytes) : real.malloc(bytes);
    if (block)
        return block;
    // The library's new[] goes on to new, which is ours again, and then `caller` is too.
    static _Thread_local void *plugin_code;
    plugin_code = is_within_allocator(caller) ? plugin_code : caller;
    cxx_operator *of_plugin = function_seen_from(plugin_code, hook->name);
    if (!of_plugin || is_within_allocator(of_plugin))
        abort();
    return of_plugin(size, second, third);
}

static __attribute__((noinline)) void *new_slowly(size_t size, uintptr_t second, uintptr_t third,
                                                  const struct hook *hook, void *caller)
{
    find_operators();
    if (hook->plain)
        return hook->plain(size, second, third);
    void *block = hook->own ? hook->own(size, second, third)
                            : new_without_library(hook, size, second, third, caller);
    if (!passes_unsampled(size))
        sample_block(HEAP_ALLOCATE, block, size, caller);
    return block;
}

static __attribute__((noinline)) void *delete_slowly(void *block, uintptr_t second, uintptr_t third,
                                                     const struct hook *hook)
{
    find_operators();
    if (hook->plain)
        return hook->plain((uintptr_t)block, second, third);
    if (may_be_sampled(block))
        tell_of_free(block);
    if (hook->own)
        return hook->own((uintptr_t)block, second, third);
    real.free(block);
    return NULL;
}

#define DEFINE_NEW(name, is_aligned)                                                               \
    EXPORTED cxx_operator name __attribute__((alias("ours" #name)));                               \
    static void *ours##name(uintptr_t size, uintptr_t second, uintptr_t third)                     \
    {                                                                                              \
        if (hook##name.plain)                                                                      \
            return hook##name.plain(size, second, third);                                          \
        if (hook##name.own && passes_unsampled(size))                                              \
            return hook##name.own(size, second, third);                                            \
        return new_slowly(size, second, third, &hook##name, __builtin_return_address(0));          \
    }

#define DEFINE_DELETE(name, is_aligned)                                                            \
    EXPORTED cxx_operator name __attribute__((alias("ours" #name)));                               \
    static void *ours##name(uintptr_t block, uintptr_t second, uintptr_t third)                    \
    {                                                                                              \
        if (hook##name.plain)                                                                      \
            return hook##name.plain(block, second, third);                                         \
        if (hook##name.own && !may_be_sampled((void *)block))                                      \
            return hook##name.own(block, second, third);                                           \
        return delete_slowly((void *)block, second, third, &hook##name);                           \
    }

NEWS(DEFINE_NEW)
DELETES(DEFINE_DELETE)
