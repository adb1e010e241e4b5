// Preloaded, it fails allocation number $FAIL_ALLOC of the process; the file "injected" then
// appears. With 0, it adds a byte to the file "allocations" for each.
//
// With $STALL_THREAD, the thread of that name never returns from its 20th allocation instead.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define STALLED_ALLOCATION 20

static pid_t owner;
static const char *stalled_thread;
static long chosen;
static _Atomic long count;
static int tally = -1;
static __thread bool is_exempt __attribute__((tls_model("initial-exec")));

__attribute__((constructor)) static void begin(void)
{
    chosen = strtol(getenv("FAIL_ALLOC") ?: "0", NULL, 10);
    stalled_thread = getenv("STALL_THREAD");
    if (!chosen && !stalled_thread)
        tally = open("allocations", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    owner = getpid();
    unsetenv("LD_PRELOAD");
}

static void stall_if_chosen(void)
{
    static int allocations;
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    if (strcmp(name, stalled_thread) != 0 || ++allocations != STALLED_ALLOCATION)
        return;
    close(creat("injected", 0666));
    for (;;)
        pause();
}

static bool fails(void)
{
    if (stalled_thread)
        stall_if_chosen();
    if (is_exempt || !owner || getpid() != owner)
        return false;
    if (tally >= 0)
        (void)!write(tally, ".", 1);
    if (++count != chosen)
        return false;
    close(creat("injected", 0666));
    errno = ENOMEM;
    return true;
}

#define REAL(name)                                                                                 \
    ({                                                                                             \
        static __typeof__(name) *real;                                                             \
        real ?: (real = dlsym(RTLD_NEXT, #name));                                                  \
    })

/** AddressSanitizer calls it in each new thread, and takes no failure. */
int pthread_getattr_np(pthread_t th, pthread_attr_t *attr)
{
    is_exempt = true;
    int result = REAL(pthread_getattr_np)(th, attr);
    is_exempt = false;
    return result;
}

void *malloc(size_t size)
{
    return fails() ? NULL : REAL(malloc)(size);
}

void *calloc(size_t nmemb, size_t size)
{
    return fails() ? NULL : REAL(calloc)(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
    return fails() ? NULL : REAL(realloc)(ptr, size);
}

/** A sanitizer's own would go around realloc(). */
void *reallocarray(void *ptr, size_t nmemb, size_t size)
{
    size_t total;
    return __builtin_mul_overflow(nmemb, size, &total) ? NULL : realloc(ptr, total);
}
