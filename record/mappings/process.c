#include "record/mappings/process.h"

#include "base/alloc.h"
#include "source/system/procfs.h"

/** A JIT may rewrite code without a word, so what is cached about it expires. */
#define JIT_CACHE_LIFETIME (250 * NS_PER_MS)
/** In the identity of an instruction; its module's id takes the rest. */
#define SVMA_BITS 40
/** More than Linux allows by default. But it tells of no unmapping, so they can pile up here. */
#define MAX_MAPPINGS 65536
/** A fork takes a few bytes of a recording, and copies all of its parent's. */
#define MAX_MAPPINGS_IN_ALL (8 << 20)

/** A number for caches to file their entries under. It is never 0 or UINT32_MAX. */
static uint32_t new_generation(struct process_table *table)
{
    table->last_generation = table->last_generation % (UINT32_MAX - 1) + 1;
    return table->last_generation;
}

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
    if (!mapping->module) {
        instances_find_site(&process->runtimes, avma, ret);
        return true;
    }
    struct known_module *module = mapping->module;
    *ret = (struct code_site){ .load_bias = mapping->load_bias, .dialect = module->claims.dialect };
    ret->cfi =
        module_table_find_rule(process->table->modules, module, avma - ret->load_bias, &ret->row);
    if (module->entry_svma)
        ret->entry_avma = module->entry_svma + ret->load_bias;
    return true;
}

static struct span read_jit_code(struct process *process, uint64_t avma)
{
    struct process_table *table = process->table;
    if (!table->source->is_live)
        return (struct span){ 0 };
    if (!table->code_cache)
        table->code_cache = xcalloc(1, sizeof *table->code_cache);
    if (!process->code_generation)
        process->code_generation = new_generation(table);
    return remote_cache_read(table->code_cache, process_tid(process), process->code_generation,
                             avma);
}

static struct span code_at(struct code_space *space, uint64_t avma)
{
    struct process *process = process_of(space);
    const struct mapping *mapping = find_mapping(process, avma);
    if (mapping && mapping->module) {
        const struct elf_file *file = module_table_file(process->table->modules, mapping->module);
        if (file)
            return elf_file_bytes_at(file, avma - mapping->load_bias);
    } else if (mapping) {
        return read_jit_code(process, avma);
    }
    return (struct span){ 0 };
}

static uint32_t tag(struct code_space *space, uint64_t avma, uint64_t start_avma)
{
    struct process *process = process_of(space);
    if (!avma)
        return frame_stand_in(process->table->frames, "[unknown]");
    // A signal trampoline or a fiber's root is tagged one byte on from where it was found.
    const struct mapping *mapping = find_mapping(process, avma) ?: find_mapping(process, avma - 1);
    if (!mapping || !mapping->module)
        return instances_tag(&process->runtimes, avma, mapping ? mapping->avmas.start : avma);
    const struct known_module *known = mapping->module;
    return frame_in_module(process->table->frames, known->cfi.module, known->id,
                           avma - mapping->load_bias, start_avma - mapping->load_bias);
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
    process->space.jit_generation = new_generation(process->table);
    process->jit_renewed = process->runtimes.process.time;
    process->code_generation = 0;
    process->expired.generation = 0;
}

static bool has_runtime(const struct mapping *mapping)
{
    return mapping->module && mapping->module->claims.residents;
}

static void hold_mapping(struct process *process, const struct mapping *mapping)
{
    if (has_runtime(mapping)) {
        process->runtime_mappings++;
        process->batch = 0;
    }
    process->table->mapping_count++;
    module_table_hold(process->table->modules, mapping->module);
}

static void release_mapping(struct process *process, const struct mapping *mapping)
{
    if (has_runtime(mapping)) {
        process->runtime_mappings--;
        process->batch = 0;
    }
    process->table->mapping_count--;
    module_table_release(process->table->modules, mapping->module);
}

static void inherit_mappings(struct process *process, const struct process *parent)
{
    const struct process_table *table = process->table;
    if (table->mapping_count + parent->mappings.count > MAX_MAPPINGS_IN_ALL) {
        profile_note(table->profile, NOTE_RECORDING, 0,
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

struct process *process_create(struct process_table *table, uint32_t pid, uint64_t start_unix_ns,
                               const struct process *parent)
{
    struct process *process = xmalloc(sizeof *process);
    *process = (struct process){
        .space = { &process_ops, .generation = new_generation(table) },
        .table = table,
        .pid = pid,
    };
    instances_init(&process->runtimes, table->runtimes, pid, start_unix_ns);
    map_put(&table->by_pid, pid, process);
    renew_jit_generation(process);
    if (parent)
        inherit_mappings(process, parent);
    return process;
}

void process_destroy(struct process *process)
{
    if (!process)
        return;
    struct map *by_pid = &process->table->by_pid;
    if (map_get(by_pid, process->pid) == process)
        map_remove(by_pid, process->pid);
    instances_deinit(&process->runtimes);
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
            process->space.generation = new_generation(process->table);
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
    process->space.generation = new_generation(process->table);
    renew_jit_generation(process);
    profile_note(process->table->profile, NOTE_RECORDING, 0,
                 "a process is past the limit of 65,536 mappings of code: stacks in some older "
                 "ones are broken",
                 "Record a shorter run.");
}

void process_add_mapping(struct process *process, const struct event *event)
{
    const struct mapping_event *mapped = &event->mapping;
    if (mapped->avmas.start >= mapped->avmas.end ||
        instances_take_mapping(&process->runtimes, event))
        return;
    struct mapping mapping = { mapped->avmas,
                               .module = module_table_find(process->table->modules, event),
                               .number = process->mappings_made++ };
    const struct elf_file *file = mapping.module ? mapping.module->cfi.module->file : NULL;
    if (mapping.module &&
        !(file && elf_file_load_bias(file, mapped->avmas, mapped->offset, &mapping.load_bias)))
        mapping.load_bias = mapped->avmas.start - mapped->offset;
    insert_mapping(process, mapping);
    if (process->mappings.count > MAX_MAPPINGS)
        thin_out_mappings(process);
}

static void add_mapping(const struct event *event, void *process)
{
    process_add_mapping(process, event);
}

void process_table_reread_mappings(struct process_table *table, uint64_t time)
{
    map_for_each (entry, &table->by_pid) {
        struct process *process = entry->value;
        procfs_tell_mappings((struct thread_id){ (pid_t)process->pid, process_tid(process) }, time,
                             add_mapping, process);
    }
}

void process_table_deinit(struct process_table *table)
{
    map_deinit(&table->by_pid);
    free(table->code_cache);
}

bool process_lacks_file(const struct process *process, module_id module)
{
    vector_for_each (mapping, &process->mappings)
        if (mapping->module && mapping->module->id == module)
            return !module_table_file(process->table->modules, mapping->module);
    return false;
}

bool process_read_sample(struct process *process, const struct sample_event *sample,
                         struct unwind_input *ret)
{
    const struct source *source = process->table->source;
    const struct arch *arch = arch_find(source->machine, sample->address_size ?: sizeof(uint64_t));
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
    const struct source *source = process->table->source;
    return source->is_live && remote_is_gone(process_tid(process));
}

static void expire_jit(struct process *process)
{
    struct expired_jit expired = { process->space.jit_generation, process->jit_renewed };
    renew_jit_generation(process);
    process->expired = expired;
}

/** A program's exit wakes the recorder, so its memory often goes in the middle of a batch. */
static bool undo_late_expiry(struct process *process)
{
    if (!process->expired.generation || !thread_is_gone(process))
        return false;
    process->space.jit_generation = process->expired.generation;
    process->jit_renewed = process->expired.renewed;
    process->expired.generation = 0;
    return true;
}

/** Between batches, a file may be overwritten, and a module may get a new id. */
static void begin_batch(struct process *process, uint64_t batch)
{
    process->batch = batch;
    process->code_generation = process->expired.generation = 0;
    instances_begin_batch(&process->runtimes);
    if (!process->runtime_mappings)
        return;
    vector_for_each (mapping, &process->mappings) {
        struct known_module *known = mapping->module;
        if (has_runtime(mapping))
            instances_add_mapping(
                &process->runtimes, known->claims.residents,
                (struct runtime_mapping){ mapping->avmas, mapping->load_bias, known->id,
                                          known->cfi.module,
                                          module_table_file(process->table->modules, known) });
    }
}

void process_enter(struct process *process, const struct event *sample, uint8_t address_size)
{
    struct runtime_process *now = &process->runtimes.process;
    now->tid = (pid_t)sample->tid;
    now->time = sample->time;
    now->address_size = address_size;
    const struct timeline *timeline = process->table->timeline;
    if (process->batch != timeline->batch)
        begin_batch(process, timeline->batch);
    if (process->runtimes.sites.count && sample->time > process->jit_renewed + JIT_CACHE_LIFETIME &&
        !thread_is_gone(process))
        expire_jit(process);
}

/** Leaves a frame_id as each tag. Returns whether generated code has been replaced. */
static bool resolve_tags(struct process *process, struct unwind_stack *stack)
{
    return process->runtimes.sites.count && instances_resolve_tags(&process->runtimes, stack);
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
    if (!process->runtime_mappings)
        return;
    struct unwind_input fuller = *input;
    if (instances_recover_registers(&process->runtimes, input, stack, &fuller.registers))
        walk(process, unwinder, &fuller, stack);
    instances_amend_stack(&process->runtimes, input, stack);
}

void process_follow_chain(struct process *process, struct unwinder *unwinder,
                          const struct unwind_input *input, struct span chain,
                          struct unwind_stack *stack)
{
    unwinder_follow_chain(unwinder, input, chain, stack);
    resolve_tags(process, stack);
}
