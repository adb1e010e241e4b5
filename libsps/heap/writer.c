// No descriptor stays open, so a program may close them all. System calls are made directly, as
// libc's are points at which a thread can be cancelled.
#include "libsps/heap/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "libsps/heap/shadow.h"
#include "libsps/preloaded.h"

/** For an answer from sps, and for room while it does answer. */
#define PATIENCE (500 * NS_PER_MS)
#define PATIENCE_OF_QUESTION (100 * NS_PER_MS)
#define USUAL_ANSWER (60 * NS_PER_US)
#define LONGEST_WAIT (20 * NS_PER_SECOND)
#define LONGEST_INTRODUCTION (2 * NS_PER_SECOND)
#define WAITING_STEP (20 * NS_PER_MS)
#define LARGEST_STACK (16 * MIB)
/** Below a thread's stack with no guard may lie others, which can be unmapped at any time. */
#define SURE_DEPTH (128 * KIB)
/** Of a stack whose end is not known, such as a coroutine's. */
#define BLIND_COPY (64 * KIB)
/** An unwinder reads a little past the first frame. */
#define STACK_MARGIN 64
#define LARGEST_PAGE (64 * KIB)

// NOLINTBEGIN(bugprone-reserved-identifier)
extern void *__libc_stack_end __attribute__((weak));
extern const char __asan_init[] __attribute__((weak)), __hwasan_init[] __attribute__((weak)),
    __lsan_init[] __attribute__((weak)), __msan_init[] __attribute__((weak)),
    __tsan_init[] __attribute__((weak));
// NOLINTEND(bugprone-reserved-identifier)
extern const char PyEval_EvalCode[] __attribute__((weak));

static struct heap_memory *_Atomic shared;
static _Atomic bool is_off;
static pthread_t first_thread;

/** The child of a fork finds it zeroed, however it was forked. */
static struct {
    _Alignas(LARGEST_PAGE) _Atomic uint32_t pid;
    _Atomic bool is_introduced;
} process;

static _Thread_local struct {
    uint32_t pid;
    uint32_t tid;
    /** From here to the end of its own stack, all has proved readable. 0 at first. */
    uintptr_t lowest_sp;
} thread;

bool is_sanitized(void)
{
    return __asan_init || __hwasan_init || __lsan_init || __msan_init || __tsan_init;
}

bool has_interpreter(void)
{
    return PyEval_EvalCode;
}

static struct heap_memory *map_memory(void)
{
    const char *path = getenv(HEAP_VARIABLE);
    // Once sps has ended, the path leads nowhere, or to another's file.
    struct stat status;
    if (!path || stat(path, &status) || !S_ISREG(status.st_mode) ||
        status.st_size != sizeof(struct heap_memory) ||
        madvise(&process, sizeof process, MADV_WIPEONFORK))
        return NULL;
    long fd = syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC);
    struct heap_memory *memory =
        (void *)syscall(SYS_mmap, NULL, sizeof *memory, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    syscall(SYS_close, fd);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, sizeof *memory, MADV_DONTDUMP);
    if (memory->magic == HEAP_MAGIC)
        return memory;
    syscall(SYS_munmap, memory, sizeof *memory);
    return NULL;
}

/** There is only one thread yet, since it takes an allocation to start another. */
static void attach(void)
{
    int saved_errno = errno;
    first_thread = pthread_self();
    is_off = true; // a preloaded stat() may allocate
    shared = is_sanitized() || !&__libc_stack_end ? NULL : map_memory();
    is_off = !shared;
    errno = saved_errno;
    writer_tell((struct heap_entry){ .action = HEAP_JOIN });
}

struct heap_memory *writer_memory(void)
{
    if (UNLIKELY(!shared) && !is_off && environ)
        attach();
    return shared && !shared->is_closed ? shared : NULL;
}

bool writer_is_off(void)
{
    return is_off || (shared && shared->is_closed);
}

__attribute__((constructor)) static void join(void)
{
    writer_memory();
}

ADMIT_ADDRESS_SANITIZER()

struct wait {
    uint64_t longest;
    uint64_t start;
    uint64_t answered_at;
    uint32_t answers;
};

/** Returns false once it is no use: a stopped or killed sps must not hold the program up. */
static bool await_progress(struct heap_memory *memory, struct wait *wait, uint32_t progress)
{
    uint64_t now = clock_now();
    wait->start = wait->start ?: now;
    // A long gap means that this thread was stopped, and perhaps sps with it.
    bool was_stopped = now > wait->answered_at + 4 * PATIENCE;
    if (was_stopped)
        wait->start = now;
    if (was_stopped || memory->answers != wait->answers) {
        wait->answers = memory->answers;
        wait->answered_at = now;
    }
    if (now > wait->answered_at + PATIENCE || now > wait->start + wait->longest)
        memory->is_stalled = true;
    if (memory->is_stalled || memory->is_closed)
        return false;
    memory->is_awaited = true;
    heap_raise(&memory->doorbell);
    heap_sleep(&memory->progress, progress, WAITING_STEP);
    return true;
}

/** Moves `head` past the room for the entry, if there is that much. */
static bool take_room(struct heap_entry *entry, struct heap_position *head,
                      struct heap_position tail)
{
    static const uint32_t unit_bytes[] = { HEAP_USUAL_UNIT, HEAP_SPARE_UNIT };
    if (++head->record - tail.record > (entry->copy_size ? HEAP_RECORDS / 2 : HEAP_RECORDS))
        return false;
    memcpy(entry->units, head->units, sizeof entry->units);
    for (entry->ring = 0; entry->ring < HEAP_RING_COUNT; entry->ring++) {
        uint32_t units = (entry->copy_size + unit_bytes[entry->ring] - 1) / unit_bytes[entry->ring];
        if (heap_used_units(*head, tail, entry->ring) + units <= HEAP_UNITS) {
            head->units[entry->ring] += units;
            return true;
        }
    }
    return false;
}

/** A sample is worth no wait unless all are asked for. A lost free would look like a leak. */
static bool reserve(struct heap_memory *memory, struct heap_entry *entry, uint32_t *number_ret)
{
    struct wait wait = { .longest = LONGEST_WAIT };
    for (;;) {
        uint32_t progress = memory->progress;
        // In this order, the tail is never a lap behind a head that still holds.
        struct heap_position head = memory->head, tail = memory->tail, end = head;
        *number_ret = head.record;
        if (!take_room(entry, &end, tail)) {
            end = memory->head;
            if (end.record != head.record)
                continue;
            if ((entry->copy_size && memory->interval > 1) ||
                !await_progress(memory, &wait, progress))
                return false;
        } else if (atomic_compare_exchange_weak(&memory->head, &head, end)) {
            if (heap_load(end, tail) >= HEAP_PRESSING && !memory->has_rung &&
                !atomic_exchange(&memory->has_rung, true))
                heap_raise(&memory->doorbell);
            return true;
        }
    }
}

static void identify(void)
{
    if (!process.pid || thread.pid != process.pid) {
        find_own_ids(&thread.pid, &thread.tid);
        process.pid = thread.pid;
    }
}

/** Returns NULL if there is no room. */
static struct heap_record *claim(struct heap_memory *memory, struct heap_entry entry)
{
    identify();
    entry.pid = thread.pid;
    entry.tid = thread.tid;
    entry.time = entry.time ?: clock_now();
    uint32_t number;
    if (!reserve(memory, &entry, &number))
        return NULL;
    struct heap_record *record = &memory->records[number % HEAP_RECORDS];
    record->entry = entry;
    atomic_store_explicit(&record->claimed, number + 1, memory_order_release);
    return record;
}

static void commit(struct heap_record *record)
{
    atomic_store_explicit(&record->written, record->claimed, memory_order_release);
}

void writer_tell(struct heap_entry entry)
{
    struct heap_memory *memory = shared;
    if (!memory || memory->is_closed)
        return;
    int saved_errno = errno;
    struct heap_record *record = claim(memory, entry);
    if (record)
        commit(record);
    else if (entry.action != HEAP_JOIN)
        memory->lost_frees++;
    errno = saved_errno;
}

void writer_note_new_code(void)
{
    if (shared && shared->is_polling)
        process.is_introduced = false;
}

void writer_introduce(void)
{
    struct heap_memory *memory = shared;
    if (process.is_introduced || !(memory->is_polling || has_interpreter()))
        return;
    process.is_introduced = true;
    int saved_errno = errno;
    struct heap_record *record = claim(memory, (struct heap_entry){ .action = HEAP_INTRODUCE });
    if (record) {
        uint32_t number = record->claimed, progress;
        struct wait wait = { .longest = LONGEST_INTRODUCTION };
        commit(record);
        do {
            memory->introduction = number;
            progress = memory->progress;
        } while (record->written == number && await_progress(memory, &wait, progress));
    }
    errno = saved_errno;
}

struct registers {
    /** In the order of HEAP_REGISTERS. */
    uint64_t values[HEAP_REGISTER_COUNT];
};

/** Returns the stack pointer. */
ALWAYS_INLINE uintptr_t save_registers(struct registers *ret)
{
#if defined(__x86_64__)
    __asm__ volatile("mov %%rbx, (%1); mov %%rbp, 8(%1); mov %%rsp, 16(%1);"
                     "lea 0(%%rip), %%rax; mov %%rax, 24(%1);"
                     "mov %%r12, 32(%1); mov %%r13, 40(%1); mov %%r14, 48(%1); mov %%r15, 56(%1)"
                     : "=m"(*ret)
                     : "r"(ret)
                     : "rax", "memory");
    return ret->values[2];
#else
    __asm__ volatile("stp x19, x20, [%1]; stp x21, x22, [%1, 16]; stp x23, x24, [%1, 32];"
                     "stp x25, x26, [%1, 48]; stp x27, x28, [%1, 64]; stp x29, x30, [%1, 80];"
                     "mov x16, sp; adr x17, .; stp x16, x17, [%1, 96]"
                     : "=m"(*ret)
                     : "r"(ret)
                     : "x16", "x17", "memory");
    return ret->values[12];
#endif
}

/** How much of the thread's own stack lies above `sp`; 0 if that is too far off to be on it. */
static size_t depth_of(uintptr_t sp)
{
    // Any thread but the first has its descriptor right above its stack.
    uintptr_t end =
        pthread_self() == first_thread ? (uintptr_t)__libc_stack_end : (uintptr_t)pthread_self();
    return end - sp < LARGEST_STACK ? end - sp + STACK_MARGIN : 0;
}

size_t known_stack_bytes(uintptr_t sp)
{
    size_t depth = thread.lowest_sp && sp >= thread.lowest_sp ? depth_of(sp) : 0;
    return depth <= SURE_DEPTH || pthread_self() == first_thread ? depth : 0;
}

/** The kernel stops where memory ends. Where it refuses, the page at `sp` is sure to be there. */
static size_t copy_with_care(uint8_t *copy, uintptr_t sp, size_t size)
{
    struct iovec to = { copy, size }, from = { (void *)sp, size };
    long copied = syscall(SYS_process_vm_readv, syscall(SYS_gettid), &to, 1, &from, 1, 0);
    if (copied > 0)
        return (size_t)copied;
    size = MIN(size, 4 * KIB - sp % (4 * KIB));
    memcpy(copy, (void *)sp, size);
    return size;
}

/** An interpreter's frames are not on the stack, and will be gone by the time that sps reads it. */
static void stand_still(struct heap_memory *memory, struct heap_record *record)
{
    uint32_t number = record->claimed, none = 0;
    _Atomic uint32_t *question = &memory->questions[number % HEAP_QUESTIONS];
    record->entry.cpu = (int16_t)sched_getcpu();
    if (memory->is_deaf || !atomic_compare_exchange_strong(question, &none, number))
        return;
    heap_raise(&memory->doorbell);
    // A thread that sleeps is woken on another CPU, which takes longer than the answer.
    uint64_t start = clock_now();
    while (*question == number && clock_now() < start + USUAL_ANSWER)
        continue;
    uint64_t limit = start + (memory->interval == 1 ? PATIENCE : PATIENCE_OF_QUESTION);
    while (*question == number && !memory->is_closed && clock_now() < limit)
        heap_sleep(question, number, WAITING_STEP);
    if (atomic_compare_exchange_strong(question, &number, 0)) {
        memory->is_deaf = true;
        heap_raise(&memory->doorbell);
    }
}

/** Returns the bytes that it wrote. */
static size_t copy_stack(uint8_t *copy, uintptr_t sp, size_t size)
{
    if (known_stack_bytes(sp))
        memcpy(copy, (void *)sp, size);
    else if ((size = copy_with_care(copy, sp, size)) == depth_of(sp))
        thread.lowest_sp = MIN(thread.lowest_sp ?: sp, sp);
    return size;
}

bool writer_tell_with_stack(struct heap_entry entry)
{
    struct heap_memory *memory = shared;
    int saved_errno = errno;
    struct registers registers;
    uintptr_t sp = save_registers(&registers);
    size_t depth = depth_of(sp);
    size_t size = MIN(depth ?: BLIND_COPY,
                      HEAP_LONGEST_COPY - HEAP_REGISTER_BYTES - sizeof(struct heap_changes));
    identify();
    // The porter needs the whole stack, and at once.
    struct heap_shadow *shadow = known_stack_bytes(sp) && !has_interpreter()
                                     ? shadow_take(memory, thread.tid, sp, size)
                                     : NULL;
    entry.has_changes = shadow != NULL;
    entry.copy_size =
        (uint32_t)(HEAP_REGISTER_BYTES + (shadow ? shadow_bytes(shadow, size) : size));
    struct heap_record *record = claim(memory, entry);
    if (record) {
        uint8_t *copy = mempcpy(heap_copy_of(memory, &record->entry), &registers, sizeof registers);
        if (shadow) {
            shadow_send(shadow, sp, size, copy);
        } else {
            size = copy_stack(copy, sp, size);
            record->entry.copy_size = (uint32_t)(HEAP_REGISTER_BYTES + size);
        }
        record->entry.is_cut = size != depth;
        if (has_interpreter())
            stand_still(memory, record);
        commit(record);
    } else {
        memory->lost_samples++;
    }
    shadow_release(shadow);
    errno = saved_errno;
    return record;
}
