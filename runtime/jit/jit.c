// Generated code that a JIT describes in a perf map or a jitdump.
#include <fnmatch.h>

#include "runtime/jit/files.h"

struct jit {
    /** NULL until it is needed. */
    struct jit_files *files;
    const struct runtime_process *process;
};

static struct jit_files *files_of(const struct runtime_instance *self)
{
    struct jit *jit = self->own;
    const struct runtime_process *process = self->process;
    if (!jit->files)
        *jit = (struct jit){ jit_files_create(self->host, process->pid, process->start_unix_ns),
                             process };
    return jit->files;
}

static void deinit(void *own)
{
    struct jit *jit = own;
    if (jit->files && jit->process->has_ended)
        jit_files_end(jit->files);
    jit_files_release(jit->files);
}

static void inherit(struct runtime_instance *self, const struct runtime_instance *parent)
{
    uint64_t time = self->process->time;
    // What the parent writes from now on is not about the child's code.
    jit_files_refresh(files_of(parent), (pid_t)parent->process->pid, time, false);
    jit_files_inherit(files_of(self), files_of(parent), time);
}

/** A JIT announces its jitdump by mapping it. */
static bool take_mapping(struct runtime_instance *self, const struct event *event)
{
    const char *path = event->mapping.path;
    if (fnmatch("jit-[0-9]*.dump", basename(path), 0) != 0)
        return false;
    jit_files_open_dump(files_of(self), (pid_t)event->tid, path);
    return true;
}

static void refresh(struct runtime_instance *self, bool is_last)
{
    const struct runtime_process *process = self->process;
    if (process->has_ended)
        jit_files_end(files_of(self));
    jit_files_refresh(files_of(self), process->tid, process->time, is_last);
}

static const struct jit_code *find_code(const struct runtime_instance *self, uint64_t avma)
{
    return jit_files_find(files_of(self), avma, self->process->time);
}

const struct runtime runtime_jit = {
    .is_everywhere = true,
    .own_size = sizeof(struct jit),
    .deinit_own = deinit,
    .inherit = inherit,
    .take_mapping = take_mapping,
    .refresh = refresh,
    .find_code = find_code,
};
