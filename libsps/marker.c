// Writes markers. Any of it may run in a signal handler that has interrupted any of it.
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libsps/marker_setup.h"
#include "libsps/sps.h"
#include "libsps/ticks.h"

/** A writer looks at the lease once in this many bytes of its lane. */
#define LEASE_CHECK_SIZE (16 * KIB)
/** Above the bits of any address. */
#define PID_SHIFT 42

_Static_assert(sizeof(struct marker_record) + sizeof(uint64_t) + 2 * SPS_MARKER_TEXT_MAX <=
                   MARKER_MAX_RECORD_SIZE,
               "readers would refuse the longest records");

/** Other models of thread-local storage may allocate on first use. */
static _Thread_local __attribute__((tls_model("initial-exec"))) struct {
    /** That of the process in which the rest was found out. */
    _Atomic uint32_t generation;
    uint32_t tid;
} thread;

/** The header again, with the lanes. Until it is needed, it would only burden mlockall(). */
static _Atomic(void *) whole_memory;

static void map_lanes(void)
{
    // With no old size, this maps the same file again. The program may have closed our descriptor.
    void *mapped = mremap(sps_marker_header, 0, MARKER_MEMORY_SIZE, MREMAP_MAYMOVE);
    void *none = NULL;
    if (mapped != MAP_FAILED && !atomic_compare_exchange_strong(&whole_memory, &none, mapped))
        munmap(mapped, MARKER_MEMORY_SIZE);
}

static void introduce_process(struct marker_process *process)
{
    static _Atomic uint32_t last_generation;
    struct stat status;
    process->pid_namespace = stat("/proc/self/ns/pid", &status) ? 0 : (uint32_t)status.st_ino;
    process->pid = (uint32_t)getpid();
    if (!whole_memory)
        map_lanes();
    atomic_compare_exchange_strong(&process->generation, &(uint32_t){ 0 }, ++last_generation);
}

__attribute__((cold, noinline)) static void introduce_thread(void)
{
    int saved_errno = errno;
    if (!sps_marker_process->generation)
        introduce_process(sps_marker_process);
    thread.tid = (uint32_t)syscall(SYS_gettid);
    thread.generation = sps_marker_process->generation;
    errno = saved_errno;
}

static inline void know_thread(void)
{
    if (UNLIKELY(!thread.generation || thread.generation != sps_marker_process->generation))
        introduce_thread();
}

__attribute__((cold, noinline)) static void check_lease(struct marker_header *header)
{
    uint32_t until = header->listened_until;
    if (clock_now() / NS_PER_SECOND > until)
        atomic_compare_exchange_strong(&header->listened_until, &until, 0);
}

static inline size_t text_size(const char *text)
{
    if (!text)
        return 0;
    size_t size = strnlen(text, SPS_MARKER_TEXT_MAX);
    __asm__("" : "+r"(size)); // with a known bound, gcc would copy by a slow string instruction
    return size;
}

/** `span` is NULL for an instant. */
ALWAYS_INLINE void put(enum marker_kind kind, unsigned lane, const struct sps_span *span,
                       const char *name, const char *detail)
{
    struct marker_header *header = sps_marker_header;
    const uint8_t time_is_ticks = header->wants_ticks != 0;
    const uint64_t time = time_is_ticks ? sps_ticks() : clock_now();
    const size_t key_size = span ? sizeof(uint64_t) : 0;
    const size_t name_size = text_size(name);
    const size_t detail_size = text_size(detail);
    const size_t size =
        (sizeof(struct marker_record) + key_size + name_size + detail_size + 7) & ~7;

    const uint64_t head = atomic_fetch_add(&header->lanes[lane].head, marker_step(kind, size));
    if (UNLIKELY((head + size) % LEASE_CHECK_SIZE < size))
        check_lease(header);
    void *memory = whole_memory;
    if (UNLIKELY(!memory))
        return; // readers count it as dropped

    struct marker_record *record = marker_record_at(memory, lane, head & ~UINT64_C(7));
    // The next marker's atomic addition has to wait for these stores, so they must not miss.
    __builtin_prefetch((char *)record + 4 * CACHE_LINE, 1);
    record->time = time;
    record->tid = thread.tid;
    record->pid_namespace = sps_marker_process->pid_namespace;
    record->size = (uint16_t)size;
    record->kind = kind;
    record->time_is_ticks = time_is_ticks;
    record->name_size = (uint16_t)name_size;
    record->detail_size = (uint16_t)detail_size;
    char *rest = (char *)(record + 1);
    uint64_t key = (uintptr_t)span ^ (uint64_t)sps_marker_process->pid << PID_SHIFT;
    memcpy(rest, &key, key_size);
    if (name_size)
        memcpy(rest + key_size, name, name_size);
    if (detail_size)
        memcpy(rest + key_size + name_size, detail, detail_size);
    atomic_store_explicit(&record->stamp, ~head, memory_order_release);
}

void(sps_mark)(const char *name, const char *detail)
{
    if (!SPS_IS_HEARD_())
        return;
    know_thread();
    put(MARKER_INSTANT, thread.tid % MARKER_LANE_COUNT, NULL, name, detail);
}

void sps_span_begin_(struct sps_span *span, const char *name, const char *detail)
{
    know_thread();
    span->generation = thread.generation;
    span->lane = thread.tid % MARKER_LANE_COUNT;
    put(MARKER_BEGIN, span->lane, span, name, detail);
}

void sps_span_end_(struct sps_span *span)
{
    know_thread();
    // A span that was open during a fork belongs to the parent.
    if (span->generation == thread.generation)
        put(MARKER_END, span->lane % MARKER_LANE_COUNT, span, NULL, NULL);
    span->generation = 0;
}
