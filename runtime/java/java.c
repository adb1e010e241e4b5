// HotSpot describes its own structures, and keeps all that changes from sample to sample on the
// stack. So its frames are walked in the copy, and named by later reads of the process.
#include <errno.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "runtime/java/threads.h"
#include "runtime/java/walk.h"
#include "runtime/runtime.h"
#include "source/system/remote_memory.h"
#include "symbols/dynamic.h"

/** A JVM that ends soon has most of its code still to be read, so its samples must not wait. */
#define YOUTH (500 * NS_PER_MS)

struct jvm {
    struct dialect dialect;
    enum {
        JVM_UNSEEN,
        JVM_READABLE,
        JVM_UNREADABLE,
    } state;
    uint64_t met_at;
    struct java_code *code;
    struct java_threads threads;
    const struct runtime_process *process;
    struct runtime_host *host;
    struct java_frames *frames;
};

static bool lives_in(const struct elf_file *file)
{
    return starts_with(basename(file->path), "libjvm.so");
}

static void deinit_own(void *own)
{
    struct jvm *jvm = own;
    if (jvm->code)
        java_code_deinit(jvm->code);
    free(jvm->code);
    java_threads_deinit(&jvm->threads);
}

static void deinit_shared(void *frames)
{
    java_frames_deinit(frames);
}

static void copy_rows(void *frames, struct copier *copier)
{
    java_frames_copy_rows(frames, copier);
}

static struct java_code *enter(const struct dialect *dialect)
{
    const struct jvm *jvm = CONTAINER_OF(dialect, const struct jvm, dialect);
    const struct runtime_process *process = jvm->process;
    if (process->time < jvm->met_at + YOUTH)
        jvm->host->last_refresh = process->time;
    jvm->code->vm.tid = process->tid;
    unloading_enter(&jvm->code->vm, process->time, process->stands_still);
    java_code_enter(jvm->code, jvm->host->profile, jvm->frames);
    return jvm->code;
}

static enum step_result walk(const struct dialect *dialect, const struct unwind_input *input,
                             struct frame_state *state, struct unwind_stack *stack)
{
    return java_walk(enter(dialect), input, state, stack);
}

static uint32_t tag(const struct dialect *dialect, const struct unwind_input *input,
                    struct code_address address)
{
    struct java_code *code = enter(dialect);
    return java_code_find(code, input, address).frame ?: java_code_unknown(code);
}

static uint64_t find_export(const void *context, const char *name)
{
    const struct runtime_mapping *mapping = context;
    uint64_t svma =
        dynamic_find_variable(mapping->file, name) ?: symtab_find_variable(mapping->file, name);
    return svma ? svma + mapping->load_bias : 0;
}

static void note_failure(struct runtime_instance *self, pid_t tid)
{
    bool is_refused = !system_read_memory(tid, self->mappings.items->avmas.start, &(char){ 0 }, 1);
    if (is_refused && errno == ESRCH)
        return;
    // Of no module, or it would count only as much as the nameless frames of the library.
    profile_note(self->host->profile, NOTE_NAMES, 0,
                 is_refused ? "sps may not read this JVM, so only a perf map can name its code"
                            : "sps doesn't know the layout of this JVM, so only a perf map can "
                              "name its code",
                 is_refused ? "Start it under sps, or record as root: see 'sps doctor' on tracing."
                            : "Use a 64-bit HotSpot 11, 17, 21 or 25.");
}

static bool try_to_read(struct runtime_instance *self)
{
    struct jvm *jvm = self->own;
    const struct runtime_mapping *library = self->mappings.items;
    pid_t pid = (pid_t)self->process->pid;
    if (!jvm->code)
        *jvm = (struct jvm){ { .walk = walk, .tag = tag }, JVM_UNSEEN,
                             self->process->time,          xcalloc(1, sizeof *jvm->code),
                             .process = self->process,     .host = self->host,
                             .frames = self->shared };
    struct vm *vm = &jvm->code->vm;
    vm->tid = vm->pid = remote_is_gone(pid) ? self->process->tid : pid;
    vm_forget_pages(vm);
    if (library->file && self->process->address_size == sizeof(uint64_t) &&
        jvm_layout_read(&vm->layout, vm->pid, (struct jvm_exports){ find_export, library }) &&
        java_code_init(jvm->code))
        jvm->state = JVM_READABLE;
    return jvm->state == JVM_READABLE;
}

static const struct dialect *dialect_of_generated_code(struct runtime_instance *self, uint64_t avma)
{
    struct jvm *jvm = self->own;
    // Generated code has run, so the JVM has filled its tables.
    if (jvm->state == JVM_UNSEEN && self->host->source->is_live && !try_to_read(self)) {
        jvm->state = JVM_UNREADABLE;
        note_failure(self, jvm->code->vm.pid);
    }
    return jvm->state == JVM_READABLE && range_contains(jvm->code->avmas, avma) ? &jvm->dialect
                                                                                : NULL;
}

static void name_thread(struct runtime_instance *self, const struct unwind_input *input,
                        struct unwind_stack *stack)
{
    (void)input, (void)stack;
    struct jvm *jvm = self->own;
    const struct runtime_process *process = self->process;
    // The first threads that a dump or an attach meets may have no Java frames.
    if (!jvm->code && process->stands_still && process->tid != (pid_t)process->pid)
        try_to_read(self);
    if (jvm->state != JVM_READABLE ||
        !java_threads_are_due(&jvm->threads, process->tid, process->time))
        return;
    SCOPED(free_guard)
    char *name = java_threads_news(&jvm->threads, &enter(&jvm->dialect)->vm, process->tid);
    if (name)
        self->host->name_thread(self->host->context, process, name);
}

static char *complete_name(struct runtime_instance *self, pid_t tid, uint64_t time,
                           const char *name)
{
    struct jvm *jvm = self->own;
    if (jvm->state != JVM_READABLE)
        return NULL;
    jvm->code->vm.tid = tid;
    unloading_enter(&jvm->code->vm, time, false);
    return java_threads_complete(&jvm->threads, &jvm->code->vm, tid, name);
}

const struct runtime runtime_java = {
    .lives_in = lives_in,
    .own_size = sizeof(struct jvm),
    .shared_size = sizeof(struct java_frames),
    .deinit_own = deinit_own,
    .deinit_shared = deinit_shared,
    .copy_rows = copy_rows,
    .dialect_of_generated_code = dialect_of_generated_code,
    .complete_name = complete_name,
    .amend_stack = name_thread,
};
