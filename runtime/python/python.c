// CPython. A thread's frames are read at the instant of its sample (gather.h), named (codes.h), and
// put among the native ones (splice.h).
#include "base/alloc.h"
#include "runtime/python/gather.h"
#include "runtime/python/splice.h"

#define MAX_STILL_THREADS 256

_Static_assert(sizeof(struct python) <= sizeof((struct briefing){ 0 }.facts), "it is a briefing");

struct all_pythons {
    struct python_frames frames;
    struct splicer splicer;
    /** Counts the times that frames have got new ids. */
    uint64_t renumberings;
    // For the sample in hand.
    struct byte_vector findings;
    struct anchored_frames found;
};

struct one_python {
    /** The mapping that `python` is for, as a library may be loaded again. */
    const struct module *module;
    uint64_t load_bias;
    bool is_readable;
    struct python python;
    struct python_binary binary;
    struct python_codes codes;
    uint64_t renumberings;
    /** By tid: struct python_memo, of threads that the recorder itself has read. */
    struct map memos;
};

static void all_pythons_deinit(void *shared)
{
    struct all_pythons *all = shared;
    python_frames_deinit(&all->frames);
    splicer_deinit(&all->splicer);
    vector_deinit(&all->findings);
    vector_deinit(&all->found);
}

static void one_python_deinit(void *own)
{
    struct one_python *one = own;
    python_binary_deinit(&one->binary);
    python_codes_forget(&one->codes);
    map_free_all(&one->memos);
    *one = (struct one_python){ 0 };
}

static void copy_rows(void *shared, struct copier *copier)
{
    struct all_pythons *all = shared;
    python_frames_copy_rows(&all->frames, copier);
    splicer_copy_rows(&all->splicer, copier);
    all->renumberings++;
}

static bool gather(struct reading *reading)
{
    struct python python;
    memcpy(&python, reading->facts, sizeof python);
    python_gather(&python, reading->tid, reading->sample, reading->sp,
                  (struct python_memo *)reading->memo, reading->findings);
    return false;
}

static void brief(const struct elf_file *file, uint64_t load_bias, struct briefing *ret)
{
    struct python python;
    if (!python_identify(file, load_bias, &python))
        return;
    *ret = (struct briefing){ gather, .memo_size = sizeof(struct python_memo) };
    memcpy(ret->facts, &python, sizeof python);
}

static void note_version(struct profile *profile, module_id module, unsigned minor)
{
    SCOPED(free_guard) char *name = minor ? xasprintf("this build of Python 3.%u", minor) : NULL;
    SCOPED(free_guard)
    char *cause = xasprintf("sps can't read the frames of %s", name ?: "this Python");
    profile_note(profile, NOTE_RECORDING, module, cause,
                 "It reads the 64-bit releases of CPython 3.9 to 3.15.");
}

/** Returns false for an interpreter that can't be read. */
static bool enter_process(struct runtime_instance *self, const struct runtime_mapping *mapping)
{
    struct one_python *one = self->own;
    struct all_pythons *all = self->shared;
    if (mapping->file && (one->module != mapping->module || one->load_bias != mapping->load_bias)) {
        one_python_deinit(one);
        one->module = mapping->module;
        one->load_bias = mapping->load_bias;
        one->codes = (struct python_codes){ self->host->profile, &all->frames,
                                            .layout = &one->python.layout };
        one->is_readable = python_identify(mapping->file, mapping->load_bias, &one->python);
        if (one->is_readable)
            python_binary_init(&one->binary, mapping->file);
        else
            note_version(self->host->profile, mapping->module_id, one->python.layout.minor);
    }
    if (one->renumberings != all->renumberings)
        python_codes_forget_frames(&one->codes);
    one->renumberings = all->renumberings;
    return one->is_readable;
}

static struct span find_findings(struct runtime_instance *self, uint64_t sp)
{
    const struct runtime_process *process = self->process;
    struct span findings = sample_findings(process->sample);
    if (findings.size || !process->stands_still)
        return findings;
    struct one_python *one = self->own;
    struct byte_vector *own = &((struct all_pythons *)self->shared)->findings;
    struct python_memo *memo = map_get(&one->memos, (uint64_t)process->tid);
    if (!memo && one->memos.count == MAX_STILL_THREADS)
        map_free_all(&one->memos);
    if (!memo)
        map_put(&one->memos, (uint64_t)process->tid, memo = xcalloc(1, sizeof *memo));
    own->count = 0;
    python_gather(&one->python, process->tid, process->sample, sp, memo, own);
    return (struct span){ own->items, own->count };
}

static void count_unread(const struct splice *splice)
{
    const struct runtime_host *host = splice->host;
    profile_note(host->profile, NOTE_STACKS, splice->mapping->module_id,
                 "Python's frames could not be read at the instant of the sample",
                 !host->source->is_live
                     ? "Record with 'sps record'."
                     : "Those samples have only native frames. If they are many, see "
                       "'sps doctor' on tracing.")
        ->samples++;
}

static void amend_stack(struct runtime_instance *self, const struct unwind_input *input,
                        struct unwind_stack *stack)
{
    struct runtime_host *host = self->host;
    if (input->may_be_stale || host->profile->facts.stack_content != STACKS_NATIVE)
        return;
    const struct runtime_mapping *mapping = self->mappings.items;
    if (!enter_process(self, mapping))
        return;
    struct one_python *one = self->own;
    struct all_pythons *all = self->shared;
    struct splice splice = {
        &all->splicer, host, mapping, &one->binary, stack, input->memory.avma
    };
    struct found_thread thread;
    bool is_read = python_codes_resolve(&one->codes, self->process->tid,
                                        find_findings(self, splice.sp), &thread, &all->found);
    self->process->gil = (struct gil_sighting){ thread.state, thread.gil_avma, thread.gil_holder };
    if (thread.awaits_gil)
        self->process->wait_name = "GIL";
    if (is_read && all->found.count && splice_frames(&splice, &all->found, thread.is_on_stack)) {
        if (*thread.name)
            host->name_thread(host->context, self->process, thread.name);
    } else if (splice_count_loops(&splice)) {
        count_unread(&splice);
    }
}

const struct runtime runtime_python = {
    .lives_in = python_lives_in,
    .own_size = sizeof(struct one_python),
    .shared_size = sizeof(struct all_pythons),
    .deinit_own = one_python_deinit,
    .deinit_shared = all_pythons_deinit,
    .copy_rows = copy_rows,
    .brief = brief,
    .amend_stack = amend_stack,
};
