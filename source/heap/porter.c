#include "source/heap/porter.h"

#include <errno.h>
#include <sys/eventfd.h>

#include "base/alloc.h"
#include "base/map.h"
#include "base/thread.h"
#include "source/heap/entry.h"
#include "source/pace.h"

/** After so many questions in a row from one CPU, the porter moves there. */
#define STREAK 4

struct findings {
    uint32_t record;
    struct byte_vector pieces;
};

struct porter {
    struct heap_memory *memory;
    int fd;
    struct stack_reach *_Atomic reach;
    pthread_t thread;
    _Atomic bool is_stopped;
    _Atomic bool has_woken_reader;
    _Atomic bool has_had_questions;
    int32_t last_cpu;
    uint64_t streak;

    pthread_mutex_t lock;
    /** By place in the ring, which bounds those of records that were never finished. */
    struct map findings;
};

static void findings_destroy(struct findings *findings)
{
    if (findings)
        vector_deinit(&findings->pieces);
    free(findings);
}

/** To wake another CPU, and to be woken by it, takes far longer than the answer. */
static void follow(struct porter *porter, int32_t cpu)
{
    if (cpu != porter->last_cpu && porter->streak >= STREAK)
        pace_move_back();
    porter->streak = cpu == porter->last_cpu ? porter->streak + 1 : 1;
    porter->last_cpu = cpu;
    if (porter->streak == STREAK && (uint32_t)cpu < CPU_SETSIZE)
        pace_move_to_cpu((uint32_t)cpu);
}

static void answer(struct porter *porter, _Atomic uint32_t *question, uint32_t asked)
{
    struct findings *findings = xcalloc(1, sizeof *findings);
    findings->record = asked - 1;
    uint32_t place = findings->record % HEAP_RECORDS;
    struct heap_entry entry = porter->memory->records[place].entry;
    struct sample_event sample;
    if (porter->reach && heap_entry_sample(porter->memory, &entry, &sample))
        reach_read_findings(porter->reach, (struct thread_id){ (pid_t)entry.pid, (pid_t)entry.tid },
                            &sample, &findings->pieces);

    porter->has_had_questions = true;
    pthread_mutex_lock(&porter->lock);
    // If the thread has given up, it may have moved on during the read.
    if (atomic_compare_exchange_strong(question, &asked, 0)) {
        findings_destroy(map_remove(&porter->findings, place));
        map_put(&porter->findings, place, TAKE(findings));
    }
    pthread_mutex_unlock(&porter->lock);
    findings_destroy(findings);
    syscall(SYS_futex, question, FUTEX_WAKE, 1);
    follow(porter, entry.cpu);
}

static void *run(void *argument)
{
    struct porter *porter = argument;
    struct heap_memory *memory = porter->memory;
    pace_ask_for_slices(SHORTEST_SLICE_NS);
    for (uint32_t heard = 0; !porter->is_stopped;) {
        heap_sleep(&memory->doorbell, heard, 60 * NS_PER_SECOND);
        heard = memory->doorbell;
        memory->answers++;
        memory->is_deaf = false;
        for (size_t i = 0; i < HEAP_QUESTIONS; i++) {
            uint32_t asked = memory->questions[i];
            if (asked)
                answer(porter, &memory->questions[i], asked);
        }
        if (memory->has_rung || memory->is_awaited) {
            eventfd_write(porter->fd, 1);
            porter->has_woken_reader = true;
        }
    }
    return NULL;
}

struct error *porter_create(struct heap_memory *memory, struct porter **ret)
{
    SCOPED(fd_guard) int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (fd < 0)
        return error_os(errno, "cannot create an eventfd");
    SCOPED(free_guard) struct porter *porter = xmalloc(sizeof *porter);
    *porter = (struct porter){ memory, fd, .lock = PTHREAD_MUTEX_INITIALIZER };
    struct error *error = thread_start("sps-porter", run, porter, &porter->thread);
    if (error)
        return error;
    fd = -1;
    *ret = TAKE(porter);
    return NULL;
}

void porter_destroy(struct porter *porter)
{
    if (!porter)
        return;
    porter->is_stopped = true;
    heap_raise(&porter->memory->doorbell);
    pthread_join(porter->thread, NULL);
    map_for_each (entry, &porter->findings)
        findings_destroy(entry->value);
    map_deinit(&porter->findings);
    close(porter->fd);
    free(porter);
}

void porter_lend_reach(struct porter *porter, struct stack_reach *reach)
{
    porter->reach = reach;
}

int porter_fd(const struct porter *porter)
{
    return porter->fd;
}

void porter_acknowledge(struct porter *porter)
{
    if (porter->has_woken_reader && atomic_exchange(&porter->has_woken_reader, false))
        eventfd_read(porter->fd, &(eventfd_t){ 0 });
}

struct byte_vector porter_take_findings(struct porter *porter, uint32_t record)
{
    struct byte_vector pieces = { 0 };
    if (!porter->has_had_questions)
        return pieces;
    LOCK_SCOPE(&porter->lock);
    struct findings *findings = map_remove(&porter->findings, record % HEAP_RECORDS);
    if (findings && findings->record == record)
        vector_append(&pieces, findings->pieces.items, findings->pieces.count);
    findings_destroy(findings);
    return pieces;
}
