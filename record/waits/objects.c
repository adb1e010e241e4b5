#include "record/waits/objects.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/futex.h>

#include "base/hash.h"
#include "base/text.h"
#include "profile/waits.h"
#include "source/machine.h"
#include "source/system/futex.h"
#include "symbols/common/demangle.h"
#include "symbols/module_symbols.h"

/** A library's own function is among so many of a wait's innermost frames. */
#define TELLING_FRAMES 5
#define MOST_VARIABLES 4096
/** musl waits for a condition on a word in one of those frames, which looks like a lock. */
#define INNERMOST_BYTES 512
/** How far its thread's id lies before the word that musl's pthread_join() waits on. */
#define MUSL_TID_DISTANCE 8

void object_finder_deinit(struct object_finder *finder)
{
    peers_deinit(&finder->peers);
    map_free_all(&finder->variables);
    map_free_all(&finder->inner_tids);
    map_free_all(&finder->gil_owners);
}

void object_finder_forget_rows(struct object_finder *finder)
{
    map_free_all(&finder->variables);
}

// Futexes.

static const struct {
    const char *part;
    enum wait_kind kind;
} callers[] = {
    { "pthread_join", WAIT_THREAD },
    { "timedjoin", WAIT_THREAD },
    { "clockjoin", WAIT_THREAD },
    { "pthread_cond_", WAIT_CONDITION },
    { "Condvar", WAIT_CONDITION },
    { "sem_wait", WAIT_CONDITION },
    { "sem_timedwait", WAIT_CONDITION },
    { "sem_clockwait", WAIT_CONDITION },
    { "pthread_barrier_", WAIT_CONDITION },
    { "pthread_rwlock_", WAIT_RWLOCK },
    { "6RwLock", WAIT_RWLOCK },
    { "pthread_mutex_", WAIT_MUTEX },
    { "lll_lock_wait", WAIT_MUTEX },
    { "5Mutex", WAIT_MUTEX },
    { "pthread_once", WAIT_MUTEX },
    { "cxa_guard_acquire", WAIT_MUTEX },
};

/** As stored; "" if unknown. The names of frames come too late for this. */
static const char *symbol_of_frame(const struct process *process, const struct profile_frame *frame)
{
    mapping_set_for_each (mapping, &process->mappings.of_files) {
        struct known_module *module = mapping->module;
        if (module->id == frame->module && module_table_file(process->table->modules, module))
            return module_symbols_find(module_symbols(module->cfi.module), frame->svma,
                                       frame->start_svma)
                           .name
                       ?: "";
    }
    return "";
}

/** A thread that waits for a monitor sleeps on a condition of its own, which tells no more. */
static bool enters_java_monitor(const struct profile *profile, const struct process *process,
                                stack_id stack)
{
    for (int depth = 0; process->mappings.with_runtimes.count && depth <= TELLING_FRAMES && stack;
         depth++) {
        struct profile_stack call = profile->stacks.items[stack];
        const char *symbol = symbol_of_frame(process, &profile->frames.items[call.frame]);
        if (starts_with(symbol, "_ZN13ObjectMonitor") && strcasestr(symbol, "enter"))
            return true;
        stack = call.parent;
    }
    return false;
}

static enum wait_kind kind_by_callers(const struct profile *profile, const struct process *process,
                                      stack_id stack)
{
    for (int depth = 0; depth < TELLING_FRAMES && stack != STACK_ROOT; depth++) {
        struct profile_stack call = profile->stacks.items[stack];
        const char *symbol = symbol_of_frame(process, &profile->frames.items[call.frame]);
        for (size_t i = 0; i < ARRAY_SIZE(callers); i++)
            if (strstr(symbol, callers[i].part))
                return callers[i].kind;
        stack = call.parent;
    }
    return WAIT_UNKNOWN;
}

/** Such as "ledger" or "table+0x28"; "" for none. The caller frees it. */
static char *name_variable(struct module *module, uint64_t svma, enum wait_kind kind)
{
    vector_for_each (table, &module_symbols(module)->tables) {
        struct symbol symbol = symbol_table_find_variable(*table, svma);
        if (!symbol.name)
            continue;
        char *name = demangle(symbol.name);
        // Compilers number the static variables of functions.
        char *dot = strrchr(name, '.');
        if (dot && dot != name && !dot[1 + strspn(dot + 1, "0123456789")])
            *dot = '\0';
        bool is_whole = kind == WAIT_CONDITION && symbol.fields.size <= sizeof(pthread_cond_t);
        if (svma != symbol.fields.svma && !is_whole)
            text_append(&name, "", "+%#" PRIx64, svma - symbol.fields.svma);
        return name;
    }
    return xstrdup("");
}

static bool is_loaded(const struct elf_file *file, uint64_t svma)
{
    vector_for_each (segment, &file->segments)
        if (segment->type == PT_LOAD && svma - segment->svma < segment->memory_size)
            return true;
    return false;
}

static string_id find_variable(struct object_finder *finder, const struct process *process,
                               const struct wait_object *object)
{
    mapping_set_for_each (mapping, &process->mappings.of_files) {
        struct known_module *module = mapping->module;
        const struct elf_file *file = module_table_file(process->table->modules, module);
        uint64_t svma = object->avma - mapping->load_bias;
        if (!file || !is_loaded(file, svma))
            continue;
        if (finder->variables.count == MOST_VARIABLES)
            map_free_all(&finder->variables);
        uint64_t key = hash_combine(module->id, svma);
        char *name = map_get(&finder->variables, key);
        if (!name)
            map_put(&finder->variables, key,
                    name = name_variable(module->cfi.module, svma, object->kind));
        return profile_intern_string(finder->profile, name);
    }
    return 0;
}

/** 0 if the map has none under that number of the process. */
static uint32_t recall_tid(const struct map *tids, const struct process *process, uint32_t number)
{
    const uint32_t *tid = map_get(tids, (uint64_t)process->pid << 32 | number);
    return tid ? *tid : 0;
}

/** The map starts afresh once most of it is of threads that are gone. */
static void remember_tid(const struct object_finder *finder, struct map *tids,
                         const struct process *process, uint32_t number, uint32_t tid)
{
    uint64_t key = (uint64_t)process->pid << 32 | number;
    if (tids->count > 2 * finder->threads->by_tid.count)
        map_free_all(tids);
    free(map_remove(tids, key));
    map_put(tids, key, xmemdup(&tid, sizeof tid));
}

static uint32_t inner_tid_of(struct object_finder *finder, const struct process *process,
                             uint32_t tid)
{
    uint32_t inner = recall_tid(&finder->inner_tids, process, tid);
    if (!inner) {
        SCOPED(free_guard) char *status = procfs_text((pid_t)tid, "status");
        inner = procfs_innermost_id(status, "NSpid", tid);
        remember_tid(finder, &finder->inner_tids, process, tid, inner);
    }
    return inner;
}

void object_finder_note_walk(struct object_finder *finder, const struct thread *thread)
{
    const struct runtime_process *walked = &thread->process->runtimes.process;
    uint32_t owner = walked->tid == (pid_t)thread->tid ? gil_owner(walked->gil.own_state) : 0;
    if (owner && recall_tid(&finder->gil_owners, thread->process, owner) != thread->tid)
        remember_tid(finder, &finder->gil_owners, thread->process, owner, thread->tid);
}

/** The thread that `beside` knows by that id, or NULL. In a container, only of the same process. */
static struct thread *find_thread(struct object_finder *finder, const struct thread *beside,
                                  uint32_t tid)
{
    const struct process *process = beside->process;
    if (inner_tid_of(finder, process, process->pid) == process->pid)
        return map_get(&finder->threads->by_tid, tid);
    map_for_each (entry, &finder->threads->by_tid) {
        struct thread *thread = entry->value;
        if (thread->process == process && inner_tid_of(finder, process, thread->tid) == tid)
            return thread;
    }
    return NULL;
}

struct thread *find_holder(struct object_finder *finder, struct thread *waiter,
                           const struct wait_object *lock, uint32_t owner)
{
    if (!owner_is_named(owner))
        return NULL;
    struct thread *holder = lock->layout == LOCK_GIL
                                ? map_get(&finder->threads->by_tid,
                                          recall_tid(&finder->gil_owners, waiter->process, owner))
                                : find_thread(finder, waiter, owner);
    return holder && !holder->exited && (lock->is_shared || holder->process == waiter->process)
               ? holder
               : NULL;
}

/** The kernel clears a word when a thread ends: in glibc its id, in musl one beside that. */
static uint32_t find_joined(struct object_finder *finder, struct thread *waiter,
                            const struct wait_site *site)
{
    uint32_t tid = (uint32_t)site->arguments[2];
    if ((site->arguments[1] & (uint32_t)FUTEX_CMD_MASK) == FUTEX_WAIT &&
        site->futex.looks_like_lock)
        system_read_memory((pid_t)waiter->tid, site->arguments[0] - MUSL_TID_DISTANCE, &tid,
                           sizeof tid);
    struct thread *joined = find_holder(finder, waiter, &(struct wait_object){ 0 }, tid);
    return joined && joined != waiter ? joined->tid : 0;
}

static enum wait_kind kind_of_futex(struct object_finder *finder, struct thread *waiter,
                                    const struct wait_site *site, stack_id stack)
{
    const struct futex_sighting *futex = &site->futex;
    enum wait_kind kind = kind_by_callers(finder->profile, waiter->process, stack);
    bool is_plain = (site->arguments[1] & (uint32_t)FUTEX_CMD_MASK) != FUTEX_WAIT_BITSET;
    bool is_innermost = futex->avma - site->stack_avma < INNERMOST_BYTES;
    // After its condition, a thread takes the mutex again.
    if (kind == WAIT_CONDITION && is_plain && futex->looks_like_lock && !is_innermost)
        return WAIT_MUTEX;
    if (kind)
        return kind;
    if (futex->looks_like_lock)
        return futex->layout == LOCK_GLIBC_RWLOCK ? WAIT_RWLOCK : WAIT_MUTEX;
    return futex->is_shared && find_joined(finder, waiter, site) ? WAIT_THREAD : WAIT_CONDITION;
}

static void describe_bare_lock(struct wait_object *lock, const struct wait_site *site,
                               enum lock_layout layout, const char *wake_function)
{
    lock->layout = layout;
    lock->wake_function = wake_function;
    sample_register(&site->sample, REGISTER_IP, &lock->wait_avma);
    if (layout != site->futex.layout)
        lock->owner = lock_owner(
            layout, (struct span){ (const uint8_t *)&site->futex.word, sizeof site->futex.word });
}

/** Other data may follow a lock that is one word, and look like the rest of a pthread_mutex_t. */
static void recognize_bare_lock(const struct profile *profile, const struct process *process,
                                const struct wait_site *site, stack_id stack,
                                struct wait_object *lock)
{
    struct profile_stack call = profile->stacks.items[stack];
    const char *symbol = symbol_of_frame(process, &profile->frames.items[call.frame]);
    bool has_plain_word = lock->layout == LOCK_BARE || lock->layout == LOCK_GLIBC_MUTEX;
    bool is_direct = !strcmp(symbol, "syscall"), is_rwlock = lock->kind == WAIT_RWLOCK;
    if (lock->layout == LOCK_MUSL_BARE)
        describe_bare_lock(lock, site, LOCK_MUSL_BARE, "pthread_mutex_unlock");
    else if (has_plain_word && is_direct)
        describe_bare_lock(lock, site, LOCK_BARE, "syscall");
    else if (has_plain_word && strstr(symbol, "lll_lock_wait_private"))
        describe_bare_lock(lock, site, LOCK_BARE, "__lll_lock_wake_private");
    else if (is_rwlock && !is_direct && site->arguments[2] & FUTEX_WAITERS)
        describe_bare_lock(lock, site, LOCK_MUSL_RWLOCK, "pthread_rwlock_unlock");
    else if (is_rwlock && is_direct &&
             strstr(symbol_of_frame(
                        process, &profile->frames.items[profile->stacks.items[call.parent].frame]),
                    "write_contended"))
        lock->avma -= sizeof site->futex.word; // Rust's writers sleep on its second word
}

static struct wait_object object_of_futex(struct object_finder *finder, struct thread *waiter,
                                          const struct wait_site *site, stack_id stack)
{
    const struct futex_sighting *futex = &site->futex;
    struct wait_object object = { kind_of_futex(finder, waiter, site, stack),
                                  .avma = site->arguments[0], .is_shared = futex->is_shared };
    if (object.kind == WAIT_CONDITION &&
        enters_java_monitor(finder->profile, waiter->process, stack))
        return (struct wait_object){ WAIT_MUTEX, .name = profile_intern_string(
                                                     finder->profile, "of a Java object") };
    if (object.kind == WAIT_THREAD)
        return (struct wait_object){ WAIT_THREAD, .peer = find_joined(finder, waiter, site) };
    if (object.kind == (futex->layout == LOCK_GLIBC_RWLOCK ? WAIT_RWLOCK : WAIT_MUTEX)) {
        object.avma = futex->avma;
        object.layout = futex->layout;
        object.owner = futex->owner;
    }
    if (wait_is_for_lock(object.kind))
        recognize_bare_lock(finder->profile, waiter->process, site, stack, &object);
    object.name = find_variable(finder, waiter->process, &object);
    if (object.kind == WAIT_CONDITION) // glibc's has two words that take turns
        object.avma &= ~UINT64_C(7);
    return object;
}

// Descriptors.

static bool takes_file_lock(const struct wait_site *site)
{
    enum {
        SETLKW_OF_32_BIT_CODE = 14
    };
    int command = (int)site->arguments[1];
    return !strcmp(site->syscall, "flock") ||
           (starts_with(site->syscall, "fcntl") &&
            (command == F_SETLKW || command == F_OFD_SETLKW || command == SETLKW_OF_32_BIT_CODE));
}

static struct wait_object object_of_descriptor(struct object_finder *finder,
                                               struct thread_id waiter,
                                               const struct wait_site *site)
{
    const char *name = (const char *)site->link.data;
    struct wait_object object = { .kind = takes_file_lock(site) ? WAIT_FILE_LOCK : WAIT_FILE };
    uint64_t socket = inode_of_link(name, "socket"), pipe = inode_of_link(name, "pipe");
    struct thread_stat stat;
    if (socket || pipe) {
        struct peer peer = socket ? peers_of_socket(&finder->peers, waiter, socket)
                                  : peers_of_pipe(&finder->peers, waiter, site->descriptor, pipe);
        bool is_there = peer.pid && procfs_stat((struct thread_id){ peer.pid, peer.pid }, &stat);
        object.kind = socket ? WAIT_SOCKET : WAIT_PIPE;
        object.peer = is_there ? (uint32_t)peer.pid : 0;
        object.is_shared = !peer.is_alone;
        name = peer.address ?: is_there ? stat.name : NULL;
    }
    object.name = profile_intern_string(finder->profile, name);
    return object;
}

struct wait_object find_wait_object(struct object_finder *finder, struct thread *waiter,
                                    const struct wait_site *site, stack_id stack)
{
    const struct runtime_process *walked = &waiter->process->runtimes.process;
    object_finder_note_walk(finder, waiter);
    if (walked->wait_name && !strcmp(walked->wait_name, "GIL"))
        return (struct wait_object){ WAIT_GIL, profile_intern_string(finder->profile, "GIL"),
                                     walked->gil.avma, walked->gil.avma ? LOCK_GIL : LOCK_NO_OWNER,
                                     .owner = gil_owner(walked->gil.holder_state) };
    if (site->futex.avma)
        return object_of_futex(finder, waiter, site, stack);
    if (site->link.size)
        return object_of_descriptor(finder, thread_ids_of(waiter), site);
    return (struct wait_object){ 0 };
}

frame_id frame_of_object(struct frame_table *frames, const struct wait_object *object)
{
    if (!object->name || object->kind == WAIT_CONDITION || object->kind == WAIT_GIL)
        return 0;
    SCOPED(free_guard)
    char *name = xasprintf("[%s: %s]", wait_kind_name(object->kind),
                           profile_string(frames->profile, object->name));
    frame_id frame = frame_stand_in(frames, name);
    frames->profile->frames.items[frame].kind = FRAME_KIND_BLOCKED;
    return frame;
}
