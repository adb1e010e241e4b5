// HotSpot describes its own structures, and keeps all that changes from sample to sample on the
// stack. So its frames are walked in the copy, and named by later reads of the process.
#include <errno.h>

#include "base/alloc.h"
#include "base/text.h"
#include "runtime/java/threads.h"
#include "runtime/java/walk.h"
#include "runtime/runtime.h"
#include "source/system/remote_memory.h"
#include "symbols/dynamic.h"

struct jvm {
    struct dialect dialect;
    enum {
        JVM_UNSEEN,
        JVM_READABLE,
        JVM_UNREADABLE,
    } state;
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

/** Threads come and go, but the launcher's first one waits for them all. */
static pid_t reader_of(const struct runtime_process *process)
{
    return remote_is_gone((pid_t)process->pid) ? process->tid : (pid_t)process->pid;
}

static void refresh(struct runtime_instance *self, bool is_last)
{
    struct jvm *jvm = self->own;
    if (jvm->state != JVM_READABLE || is_last)
        return;
    jvm->code->vm.tid = reader_of(jvm->process);
    vm_begin_batch(&jvm->code->vm);
}

static struct java_code *enter(const struct dialect *dialect)
{
    const struct jvm *jvm = CONTAINER_OF(dialect, const struct jvm, dialect);
    jvm->code->vm.time = jvm->process->time;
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
    uint64_t svma = dynamic_find_variable(mapping->file, name);
    return svma ? svma + mapping->load_bias : 0;
}

static void note_failure(struct runtime_instance *self, pid_t tid)
{
    bool is_refused = !system_read_memory(tid, self->mappings.items->avmas.start, &(char){ 0 }, 1);
    if (is_refused && errno == ESRCH)
        return;
    profile_note(self->host->profile, NOTE_NAMES, self->mappings.items->module_id,
                 is_refused ? "sps may not read this JVM, so only a perf map can name its code"
                            : "sps doesn't know the layout of this JVM, so only a perf map can "
                              "name its code",
                 is_refused ? "Start it under sps, or record as root: see 'sps doctor' on tracing."
                            : "Use a 64-bit HotSpot 11, 17, 21 or 25.");
}

/** Generated code has run, so the JVM has filled its tables. */
static void meet(struct runtime_instance *self)
{
    struct jvm *jvm = self->own;
    const struct runtime_mapping *library = self->mappings.items;
    *jvm = (struct jvm){
        { .walk = walk, .tag = tag }, JVM_UNREADABLE,     xcalloc(1, sizeof *jvm->code),
        .process = self->process,     .host = self->host, .frames = self->shared
    };
    struct vm *vm = &jvm->code->vm;
    vm->tid = reader_of(self->process);
    if (library->file && self->process->address_size == sizeof(uint64_t) &&
        jvm_layout_read(&vm->layout, vm->tid, (struct jvm_exports){ find_export, library }) &&
        java_code_init(jvm->code)) {
        jvm->state = JVM_READABLE;
        vm_begin_batch(vm);
    } else {
        note_failure(self, vm->tid);
    }
}

static const struct dialect *dialect_of_generated_code(struct runtime_instance *self, uint64_t avma)
{
    struct jvm *jvm = self->own;
    if (jvm->state == JVM_UNSEEN && self->host->source->is_live)
        meet(self);
    return jvm->state == JVM_READABLE && range_contains(jvm->code->avmas, avma) ? &jvm->dialect
                                                                                : NULL;
}

static void name_thread(struct runtime_instance *self, const struct unwind_input *input,
                        struct unwind_stack *stack)
{
    (void)input, (void)stack;
    struct jvm *jvm = self->own;
    const struct runtime_process *process = self->process;
    if (jvm->state != JVM_READABLE)
        return;
    jvm->code->vm.time = process->time;
    SCOPED(free_guard)
    char *name = java_threads_news(&jvm->threads, &jvm->code->vm, process->tid, process->renames);
    if (name)
        self->host->name_thread(self->host->context, process, name);
}

const struct runtime runtime_java = {
    .lives_in = lives_in,
    .own_size = sizeof(struct jvm),
    .shared_size = sizeof(struct java_frames),
    .deinit_own = deinit_own,
    .deinit_shared = deinit_shared,
    .copy_rows = copy_rows,
    .dialect_of_generated_code = dialect_of_generated_code,
    .refresh = refresh,
    .amend_stack = name_thread,
};
