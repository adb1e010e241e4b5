// The beginnings and ends of processes and threads.
//
// Nothing is opened before the first probe, so a program without any pays next to nothing. No
// descriptor stays open, so a program may close them all.
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "libsps/probes/probes.h"

struct trace_memory *_Atomic shared_memory;
struct probed_image *_Atomic this_image;

#define LONGEST_VALUE 64

static char memory_path[LONGEST_VALUE];
static char pid_namespace[LONGEST_VALUE];
static pthread_key_t thread_end_key;
static bool has_thread_end_key;

static void save_variable(char *copy, const char *name)
{
    const char *value = getenv(name);
    if (!*copy && value && strlen(value) < LONGEST_VALUE)
        memcpy(copy, value, strlen(value));
}

/** The program may clear its environment. */
static void save_variables(void)
{
    save_variable(memory_path, TRACE_VARIABLE);
    save_variable(pid_namespace, TRACE_NAMESPACE_VARIABLE);
}

static bool sees_pids_as_sps_does(void)
{
    char link[LONGEST_VALUE] = "";
    return !*pid_namespace || (readlink(TRACE_NAMESPACE_LINK, link, sizeof link - 1) > 0 &&
                               strcmp(link, pid_namespace) == 0);
}

/** sps can't know of a process that fails to reach it. */
static void *complain(void)
{
    static const char message[] =
        "sps: a process is not traced: it can't map the memory of sps. It needs the same user and "
        "/proc, and 700 MiB of address space.\n";
    static _Atomic bool has_complained;
    if (!atomic_exchange(&has_complained, true))
        syscall(SYS_write, STDERR_FILENO, message, sizeof message - 1);
    return NULL;
}

/** Only what is in use can be accessed, or mlockall() would fault in every ring. */
static bool open_up(void *start, size_t size)
{
    size_t before = (uintptr_t)start % getauxval(AT_PAGESZ);
    return mprotect((char *)start - before, before + size, PROT_READ | PROT_WRITE) == 0;
}

static struct trace_memory *map_memory(void)
{
    save_variables();
    // Once sps has ended, the path leads nowhere, or to another's file.
    struct stat status;
    bool exists = stat(memory_path, &status) == 0;
    if (!exists && errno != ENOENT)
        return complain();
    if (!exists || !S_ISREG(status.st_mode) || status.st_size != sizeof(struct trace_memory))
        return sees_pids_as_sps_does() ? NULL : complain();
    // open() and close() are points at which the thread could be cancelled.
    int fd = (int)syscall(SYS_openat, AT_FDCWD, memory_path, O_RDWR | O_CLOEXEC);
    struct trace_memory *memory =
        mmap(NULL, sizeof *memory, PROT_NONE, MAP_SHARED | MAP_NORESERVE, fd, 0);
    syscall(SYS_close, fd);
    if (memory == MAP_FAILED || !open_up(memory, offsetof(struct trace_memory, large_rings)))
        return complain();
    madvise(memory, sizeof *memory, MADV_DONTDUMP);
    if (memory->magic == TRACE_MAGIC)
        return memory;
    munmap(memory, sizeof *memory);
    return NULL;
}

static bool map_image(void)
{
    struct probed_image *none = NULL;
    struct probed_image *image =
        mmap(NULL, sizeof *image, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (image == MAP_FAILED)
        return false;
    madvise(image, sizeof *image, MADV_WIPEONFORK);
    if (!atomic_compare_exchange_strong(&this_image, &none, image))
        munmap(image, sizeof *image);
    return true;
}

struct trace_memory *attach(void)
{
    // Threads that race here each do the work, and the first to finish wins.
    if (shared_memory || (!this_image && !map_image()))
        return shared_memory;
    struct trace_memory *none = NULL, *memory = map_memory();
    if (memory && !atomic_compare_exchange_strong(&shared_memory, &none, memory))
        munmap(memory, sizeof *memory);
    return shared_memory;
}

static struct trace_slot *take_free_slot(struct trace_memory *memory)
{
    for (uint32_t i = 0; i < TRACE_SLOTS; i++) {
        struct trace_slot *slot = &memory->slots[i];
        uint32_t state = TRACE_SLOT_FREE;
        struct trace_ring ring = trace_ring_of(memory, i);
        if (slot->state != state ||
            !open_up(ring.words, (ring.mask + 1 + TRACE_OVERHANG) * sizeof *ring.words) ||
            !atomic_compare_exchange_strong(&slot->state, &state, TRACE_SLOT_CLAIMED))
            continue;
        for (uint32_t used = memory->slots_used;
             used <= i && !atomic_compare_exchange_weak(&memory->slots_used, &used, i + 1);) {
        }
        return slot;
    }
    return NULL;
}

void tell_of_altstack(void)
{
    stack_t stack;
    if (syscall(SYS_sigaltstack, NULL, &stack) == 0) {
        uint64_t size = stack.ss_flags & SS_DISABLE ? 0 : MIN(stack.ss_size / 8, UINT32_MAX);
        (this_thread.is_off ? tell_now : tell)(TRACE_ALTSTACK,
                                               stack_position((uintptr_t)stack.ss_sp) | size);
    }
}

bool claim_slot(struct trace_memory *memory)
{
    uint64_t start = read_clock(memory->uses_ticks);
    struct trace_slot *slot = take_free_slot(memory);
    if (!slot) {
        memory->refused_threads++;
        return false;
    }
    uint32_t none = 0;
    slot->serial = ++memory->last_serial;
    atomic_compare_exchange_strong(&this_image->serial, &none, slot->serial);
    slot->image = this_image->serial;
    slot->fork = this_thread.fork;
    slot->start = start;
    slot->pause = memory->pause;
    find_own_ids(&slot->pid, &slot->tid);
    prctl(PR_GET_NAME, slot->name);
    trace_life_begin(&slot->life);
    this_thread = (struct probed_thread){
        .slot = slot,
        .ring = trace_ring_of(memory, (size_t)(slot - memory->slots)),
        .pause = slot->pause,
        .pause_now = &memory->pause,
        .image = slot->image,
        .closing = this_thread.closing,
        .uses_ticks = memory->uses_ticks,
        .is_off = true,
    };
    if (!memory->probe_cost)
        memory->probe_cost = time_probes();
    // Each thread begins a new lap, or many short ones would in time touch all of the ring.
    slot->head = (slot->head + this_thread.ring.mask) & ~this_thread.ring.mask;
    slot->tail = this_thread.first_head = slot->head;
    tell_now(TRACE_PAUSE, slot->pause);
    tell_of_altstack();
    slot->state = TRACE_SLOT_LIVE;
    if (has_thread_end_key)
        pthread_setspecific(thread_end_key, slot);
    return true;
}

/** A busy program can start threads faster than sps looks for the slots of those that ended. */
static void tell_of_end(enum trace_event kind)
{
    tell(kind, 0);
    if (this_thread.slot) {
        prctl(PR_GET_NAME, this_thread.slot->name);
        if (this_thread.slot - shared_memory->slots >= TRACE_LARGE_SLOTS / 2)
            trace_wake(&shared_memory->doorbell, &shared_memory->recorder_sleeps);
    }
}

static void end_thread(void *unused)
{
    (void)unused;
    tell_of_end(TRACE_THREAD_END);
}

static void before_fork(void)
{
    if (!this_thread.slot)
        return;
    uint32_t serial = ++shared_memory->last_serial;
    tell(TRACE_FORK, serial);
    this_thread.fork = serial;
}

static void after_fork_in_parent(void)
{
    this_thread.fork = 0;
}

__attribute__((constructor)) static void begin_process(void)
{
    save_variables();
    has_thread_end_key = pthread_key_create(&thread_end_key, end_thread) == 0;
    pthread_atfork(before_fork, after_fork_in_parent, NULL);
}

__attribute__((destructor)) static void end_process(void)
{
    tell_of_end(TRACE_STILL_HERE);
}

/** sps_pause() and sps_resume() call it where it exists. */
EXPORTED void sps_trace_set_paused(int paused);
void sps_trace_set_paused(int paused)
{
    int saved_errno = errno;
    struct trace_memory *memory = attach();
    if (memory)
        trace_set_paused(memory, paused, read_clock(memory->uses_ticks));
    errno = saved_errno;
}

ADMIT_ADDRESS_SANITIZER()
