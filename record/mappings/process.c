#include "record/mappings/process.h"

#include "base/alloc.h"
#include "record/labeller.h"

/** A JIT may rewrite code without a word, so what is cached about it expires. */
#define JIT_CACHE_LIFETIME (250 * NS_PER_MS)
/** In the identity of an instruction; its module's id takes the rest. */
#define SVMA_BITS 40
/** Marks a tag as the number of a JIT's site, whose frame depends on the time. */
#define JIT_TAG (UINT32_C(1) << 31)
/** More than Linux allows by default. But it tells of no unmapping, so they can pile up here. */
#define MAX_MAPPINGS 65536
/** A fork takes a few bytes of a recording, and copies all of its parent's. */
#define MAX_MAPPINGS_IN_ALL (8 << 20)

static struct process *process_of(struct code_space *space)
{
    return CONTAINER_OF(space, struct process, space);
}

static const struct mapping *find_mapping(const struct process *process, uint64_t avma)
{
    size_t count = vector_count_up_to(&process->mappings, avmas.start, avma);
    const struct mapping *mapping = count ? &process->mappings.items[count - 1] : NULL;
    return mapping && avma < mapping->avmas.end ? mapping : NULL;
}

static bool find_site(struct code_space *space, uint64_t avma, struct code_site *ret)
{
    struct process *process = process_of(space);
    const struct mapping *mapping = find_mapping(process, avma);
    if (!mapping)
        return false;
    *ret = (struct code_site){ .load_bias = mapping->load_bias, .is_jit = !mapping->module };
    if (!mapping->module) {
        jit_refresh(&process->jit, process->tid, process->time);
        ret->cfi =
            jit_find_rule(&process->jit, avma, process->time, process->address_size, &ret->row);
        return true;
    }
    ret->cfi = module_table_find_rule(process->module_table, mapping->module, avma - ret->load_bias,
                                      &ret->row);
    ret->is_go = mapping->module->is_go;
    if (mapping->module->entry_svma)
        ret->entry_avma = mapping->module->entry_svma + ret->load_bias;
    return true;
}

static struct span read_jit_code(struct process *process, uint64_t avma)
{
    struct record_context *context = process->module_table->context;
    if (process->code_batch != context->batch) {
        process->code_batch = context->batch;
        process->code_generation = context_new_generation(context);
    }
    return remote_cache_read(process->code_cache, process->tid, process->code_generation, avma);
}

static struct span code_at(struct code_space *space, uint64_t avma)
{
    struct process *process = process_of(space);
    const struct mapping *mapping = find_mapping(process, avma);
    if (mapping && mapping->module) {
        const struct elf_file *file = module_table_file(process->module_table, mapping->module);
        if (file)
            return elf_file_bytes_at(file, avma - mapping->load_bias);
    } else if (mapping && process->module_table->context->source->is_live) {
        return read_jit_code(process, avma);
    }
    return (struct span){ 0 };
}

static uint32_t tag(struct code_space *space, uint64_t avma, uint64_t start_avma)
{
    struct process *process = process_of(space);
    if (!avma)
        return module_table_label(process->module_table, "[unknown]");
    // A signal trampoline or a fiber's root is tagged one byte on from where it was found.
    const struct mapping *mapping = find_mapping(process, avma) ?: find_mapping(process, avma - 1);
    if (!mapping || !mapping->module)
        return JIT_TAG |
               jit_site(&process->jit, avma, mapping ? mapping->avmas.start : avma, process->time);
    return module_table_frame(process->module_table, mapping->module, avma - mapping->load_bias,
                              start_avma - mapping->load_bias);
}

static struct shared_code identify(struct code_space *space, uint64_t avma)
{
    const struct mapping *mapping = find_mapping(process_of(space), avma);
    if (!mapping || !mapping->module)
        return (struct shared_code){ 0 };
    uint64_t id = mapping->module->id;
    uint64_t first = mapping->avmas.start - mapping->load_bias;
    uint64_t last = mapping->avmas.end - 1 - mapping->load_bias;
    if ((first | last) >> SVMA_BITS || id >> (63 - SVMA_BITS))
        return (struct shared_code){ 0 };
    return (struct shared_code){ mapping->avmas, id << SVMA_BITS | first };
}

static const struct code_space_ops process_ops = { find_site, code_at, tag, identify };

static void renew_jit_generation(struct process *process)
{
    process->space.jit_generation = context_new_generation(process->module_table->context);
    process->jit_renewed = process->time;
    process->code_batch = 0;
    process->expired.batch = 0;
}

static void hold_mapping(struct process *process, const struct mapping *mapping)
{
    process->module_table->context->mapping_count++;
    module_table_hold(process->module_table, mapping->module);
}

static void release_mapping(struct process *process, const struct mapping *mapping)
{
    process->module_table->context->mapping_count--;
    module_table_release(process->module_table, mapping->module);
}

static void inherit_mappings(struct process *process, const struct process *parent)
{
    const struct record_context *context = process->module_table->context;
    if (context->mapping_count + parent->mappings.count > MAX_MAPPINGS_IN_ALL) {
        profile_note(context->profile, NOTE_RECORDING, 0,
                     "the processes are past the limit of 8 million mappings: the stacks of new "
                     "ones may be broken",
                     "Record fewer processes at once.");
        return;
    }
    vector_append(&process->mappings, parent->mappings.items, parent->mappings.count);
    vector_for_each (mapping, &process->mappings)
        hold_mapping(process, mapping);
    process->mappings_made = parent->mappings_made;
    process->space.last_avma = parent->space.last_avma;
}

struct process *process_create(struct module_table *module_table, struct remote_cache *code_cache,
                               uint32_t pid, uint64_t start_unix_ns, const struct process *parent)
{
    struct process *process = xmalloc(sizeof *process);
    *process = (struct process){
        .space = { &process_ops, .generation = context_new_generation(module_table->context) },
        .module_table = module_table,
        .code_cache = code_cache,
        .pid = pid,
        .jit = { .context = module_table->context, .pid = pid, .start_unix_ns = start_unix_ns },
        .tid = (pid_t)pid,
    };
    renew_jit_generation(process);
    if (parent)
        inherit_mappings(process, parent);
    return process;
}

void process_destroy(struct process *process)
{
    if (!process)
        return;
    jit_deinit(&process->jit);
    vector_for_each (mapping, &process->mappings)
        release_mapping(process, mapping);
    vector_deinit(&process->mappings);
    free(process);
}

/** Puts `added` in place of whatever it overlaps. The kernel tells of no unmapping. */
static void insert_mapping(struct process *process, struct mapping added)
{
    size_t first = vector_count_up_to(&process->mappings, avmas.end, added.avmas.start);
    size_t end = vector_count_up_to(&process->mappings, avmas.start, added.avmas.end - 1);
    const struct mapping *old = process->mappings.items;
    struct mapping pieces[3];
    size_t count = 0;
    if (first < end && old[first].avmas.start < added.avmas.start) {
        pieces[count] = old[first];
        pieces[count++].avmas.end = added.avmas.start;
    }
    pieces[count++] = added;
    if (first < end && old[end - 1].avmas.end > added.avmas.end) {
        pieces[count] = old[end - 1];
        pieces[count++].avmas.start = added.avmas.end;
    }
    for (size_t i = 0; i < count; i++)
        hold_mapping(process, &pieces[i]);
    for (size_t i = first; i < end; i++) {
        release_mapping(process, &old[i]);
        if (!old[i].module)
            renew_jit_generation(process);
        else if (old[i].module != added.module || old[i].load_bias != added.load_bias)
            process->space.generation = context_new_generation(process->module_table->context);
    }
    process->space.last_avma = MAX(process->space.last_avma, added.avmas.end - 1);
    vector_replace(&process->mappings, first, end - first, pieces, count);
}

/**
 * Takes the middle half, by age, from those of files or those of generated code, whichever are
 * more. The oldest are the program's own, and the newest are the likeliest to be there still.
 */
static void thin_out_mappings(struct process *process)
{
    size_t files = 0, count = 0;
    vector_for_each (mapping, &process->mappings)
        files += mapping->module != NULL;
    bool drops_files = files > process->mappings.count / 2;
    SCOPED(free_guard) uint64_t *numbers = xcalloc(process->mappings.count, sizeof *numbers);
    vector_for_each (mapping, &process->mappings)
        if ((mapping->module != NULL) == drops_files)
            numbers[count++] = mapping->number;
    qsort(numbers, count, sizeof *numbers, compare_u64);
    uint64_t first = numbers[count / 4], last = numbers[count / 4 * 3];

    size_t kept = 0;
    vector_for_each (mapping, &process->mappings) {
        if ((mapping->module != NULL) == drops_files && mapping->number >= first &&
            mapping->number <= last)
            release_mapping(process, mapping);
        else
            process->mappings.items[kept++] = *mapping;
    }
    process->mappings.count = kept;
    process->space.generation = context_new_generation(process->module_table->context);
    renew_jit_generation(process);
    profile_note(process->module_table->context->profile, NOTE_RECORDING, 0,
                 "a process is past the limit of 65,536 mappings of code: stacks in some older "
                 "ones are broken",
                 "Record a shorter run.");
}

void process_add_mapping(struct process *process, const struct event *event)
{
    const struct mapping_event *mapped = &event->mapping;
    if (mapped->avmas.start >= mapped->avmas.end || jit_notice_dump(&process->jit, event))
        return;
    struct mapping mapping = { mapped->avmas,
                               .module = module_table_find(process->module_table, event),
                               .number = process->mappings_made++ };
    const struct elf_file *file = mapping.module ? mapping.module->cfi.module->file : NULL;
    if (mapping.module &&
        !(file && elf_file_load_bias(file, mapped->avmas, mapped->offset, &mapping.load_bias)))
        mapping.load_bias = mapped->avmas.start - mapped->offset;
    insert_mapping(process, mapping);
    if (process->mappings.count > MAX_MAPPINGS)
        thin_out_mappings(process);
}

bool process_lacks_file(const struct process *process, module_id module)
{
    vector_for_each (mapping, &process->mappings)
        if (mapping->module && mapping->module->id == module)
            return !module_table_file(process->module_table, mapping->module);
    return false;
}

bool process_read_sample(struct process *process, const struct sample_event *sample,
                         struct unwind_input *ret)
{
    uint16_t machine = process->module_table->context->source->machine;
    const struct arch *arch = arch_find(machine, sample->address_size ?: sizeof(uint64_t));
    *ret = (struct unwind_input){ .arch = arch, .space = &process->space };
    if (!arch)
        return false;
    ret->registers = arch_read_registers(arch, sample->register_mask, sample->registers);
    ret->memory =
        (struct stack_memory){ .bytes = sample->stack, .avma = ret->registers.values[arch->sp] };
    return ret->registers.known >> arch->pc & ret->registers.known >> arch->sp & 1;
}

/** For the last samples of such a thread, no code can be read anew. */
static bool thread_is_gone(const struct process *process)
{
    return process->module_table->context->source->is_live && remote_is_gone(process->tid);
}

static void expire_jit(struct process *process)
{
    struct expired_jit expired = { process->space.jit_generation, process->jit_renewed,
                                   process->module_table->context->batch };
    renew_jit_generation(process);
    process->expired = expired;
}

/** A program's exit wakes the recorder, so its memory often goes in the middle of a batch. */
static bool undo_late_expiry(struct process *process)
{
    if (process->expired.batch != process->module_table->context->batch || !thread_is_gone(process))
        return false;
    process->space.jit_generation = process->expired.generation;
    process->jit_renewed = process->expired.renewed;
    process->expired.batch = 0;
    return true;
}

void process_enter(struct process *process, const struct event *sample, uint8_t address_size)
{
    process->tid = (pid_t)sample->tid;
    process->time = sample->time;
    process->address_size = address_size;
    if (process->jit.sites.count && sample->time > process->jit_renewed + JIT_CACHE_LIFETIME &&
        !thread_is_gone(process))
        expire_jit(process);
}

/** Turns a tag into a frame_id. Returns whether the code there has been replaced. */
static bool resolve_tag(struct process *process, uint32_t *tag)
{
    if (!(*tag & JIT_TAG))
        return false;
    uint32_t site = *tag & ~JIT_TAG;
    jit_refresh(&process->jit, process->tid, process->time);
    bool is_replaced = jit_update_site(&process->jit, site, process->time);
    *tag = process->jit.sites.items[site].frame;
    return is_replaced;
}

static bool resolve_tags(struct process *process, struct unwind_stack *stack)
{
    bool is_replaced = false;
    if (process->jit.sites.count)
        vector_for_each (frame, &stack->frames)
            is_replaced |= resolve_tag(process, &frame->tag);
    return is_replaced;
}

static void walk(struct process *process, struct unwinder *unwinder,
                 const struct unwind_input *input, struct unwind_stack *stack)
{
    unwinder_walk(unwinder, input, stack);
    if (undo_late_expiry(process))
        unwinder_walk(unwinder, input, stack);
    if (resolve_tags(process, stack)) { // the walk followed the rules of the old code
        renew_jit_generation(process);
        unwinder_walk(unwinder, input, stack);
        resolve_tags(process, stack);
    }
}

void process_unwind(struct process *process, struct unwinder *unwinder,
                    const struct unwind_input *input, struct unwind_stack *stack)
{
    walk(process, unwinder, input, stack);
    struct labeller *labeller = process->module_table->labeller;
    if (!labeller)
        return;
    uint64_t fp;
    if (labeller_recover_fp(labeller, process, input, stack, &fp)) {
        struct unwind_input with_fp = *input;
        with_fp.registers.values[input->arch->fp] = fp;
        with_fp.registers.known |= UINT64_C(1) << input->arch->fp;
        walk(process, unwinder, &with_fp, stack);
    }
    labeller_apply(labeller, process, input, stack);
}

void process_follow_chain(struct process *process, struct unwinder *unwinder,
                          const struct unwind_input *input, struct span chain,
                          struct unwind_stack *stack)
{
    unwinder_follow_chain(unwinder, input, chain, stack);
    resolve_tags(process, stack);
}
