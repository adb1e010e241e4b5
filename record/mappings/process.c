#include "record/mappings/process.h"

#include "base/alloc.h"
#include "record/mappings/moved_code.h"
#include "source/system/procfs.h"

/** A JIT may rewrite code without a word, so what is cached about it expires. */
#define JIT_CACHE_LIFETIME (250 * NS_PER_MS)
/** In the identity of an instruction; its module's id takes the rest. */
#define SVMA_BITS 40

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

static bool find_site(struct code_space *space, uint64_t avma, struct code_site *ret)
{
    struct process *process = process_of(space);
    const struct mapping *mapping = mapping_list_find(&process->mappings, avma);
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

__attribute__((noinline)) static struct span read_jit_code(struct process *process, uint64_t avma)
{
    struct process_table *table = process->table;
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
    const struct mapping *mapping = mapping_list_find(&process->mappings, avma);
    if (mapping && mapping->module) {
        const struct elf_file *file = module_table_file(process->table->modules, mapping->module);
        if (file)
            return elf_file_bytes_at(file, avma - mapping->load_bias);
    } else if (mapping && process->table->source->is_live) {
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
    const struct mapping *mapping = mapping_list_find(&process->mappings, avma)
                                        ?: mapping_list_find(&process->mappings, avma - 1);
    if (!mapping || !mapping->module)
        return instances_tag(&process->runtimes, avma, mapping ? mapping->avmas.start : avma);
    const struct known_module *known = mapping->module;
    return frame_in_module(process->table->frames, known->cfi.module, known->id,
                           avma - mapping->load_bias, start_avma - mapping->load_bias);
}

static struct shared_code identify(struct code_space *space, uint64_t avma)
{
    const struct mapping *mapping = mapping_list_find(&process_of(space)->mappings, avma);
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

static void brief_source(const struct process *process)
{
    struct stack_reach *reach = process->table->source->reach;
    if (!reach)
        return;
    struct briefing briefing = { 0 };
    mapping_set_for_each (mapping, &process->mappings.with_runtimes) {
        const struct elf_file *file = module_table_file(process->table->modules, mapping->module);
        if (file)
            runtimes_brief(mapping->module->claims.residents, file, mapping->load_bias, &briefing);
    }
    reach_brief(reach, process->pid, briefing.gather ? &briefing : NULL);
}

struct process *process_create(struct process_table *table, uint32_t pid, uint64_t start_unix_ns,
                               const struct process *parent)
{
    struct process *process = xmalloc(sizeof *process);
    *process = (struct process){
        .space = { &process_ops, .generation = new_generation(table) },
        .table = table,
        .pid = pid,
        .mappings.modules = table->modules,
    };
    instances_init(&process->runtimes, table->runtimes, pid, start_unix_ns);
    map_put(&table->by_pid, pid, process);
    renew_jit_generation(process);
    if (parent) {
        mapping_list_inherit(&process->mappings, &parent->mappings);
        process->space.last_avma = parent->space.last_avma;
        process->was_searched = parent->was_searched;
    }
    brief_source(process); // also in place of the program before an exec
    return process;
}

void process_destroy(struct process *process)
{
    if (!process)
        return;
    struct map *by_pid = &process->table->by_pid;
    if (map_get(by_pid, process->pid) == process) {
        map_remove(by_pid, process->pid);
        if (process->table->source->reach)
            reach_brief(process->table->source->reach, process->pid, NULL);
    }
    instances_deinit(&process->runtimes);
    mapping_list_deinit(&process->mappings);
    free(process);
}

static void follow_changes(struct process *process, struct code_changes changes)
{
    if (changes.in_files)
        process->space.generation = new_generation(process->table);
    if (changes.generated)
        renew_jit_generation(process);
    if (changes.of_runtimes) {
        process->batch = 0;
        brief_source(process);
    }
}

void process_add_mapping(struct process *process, const struct event *event)
{
    struct address_range avmas = event->mapping.avmas;
    if (avmas.start >= avmas.end || instances_take_mapping(&process->runtimes, event))
        return;
    size_t covered = process->mappings.covered.count;
    follow_changes(process, mapping_list_add(&process->mappings, event));
    if (process->mappings.covered.count > covered)
        process->batch = 0;
    process->space.last_avma = MAX(process->space.last_avma, avmas.end - 1);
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
    mapping_set_for_each (mapping, &process->mappings.of_files)
        if (mapping->module->id == module)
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

static void find_moved_code(struct process *process)
{
    pid_t tid = process->table->source->is_live ? process_tid(process) : 0;
    uint64_t time = process->runtimes.process.time;
    follow_changes(process, mapping_list_uncover(&process->mappings, tid, time));
    if (tid && process->mappings.generated && !process->was_searched) {
        process->was_searched = true;
        moved_code_search((pid_t)process->pid, tid, time, add_mapping, process);
    }
}

/** Between batches, a file may be overwritten, and a module may get a new id. */
__attribute__((noinline)) static void begin_batch(struct process *process, uint64_t batch)
{
    find_moved_code(process);
    process->batch = batch;
    process->code_generation = process->expired.generation = 0;
    instances_begin_batch(&process->runtimes);
    mapping_set_for_each (mapping, &process->mappings.with_runtimes) {
        struct known_module *known = mapping->module;
        instances_add_mapping(&process->runtimes, known->claims.residents,
                              (struct runtime_mapping){
                                  mapping->avmas, mapping->load_bias, known->id, known->cfi.module,
                                  module_table_file(process->table->modules, known) });
    }
}

void process_enter(struct process *process, const struct event *sample, uint8_t address_size)
{
    struct runtime_process *now = &process->runtimes.process;
    now->tid = (pid_t)sample->tid;
    now->time = sample->time;
    now->address_size = address_size;
    now->sample = &sample->sample;
    now->stands_still = false;
    now->wait_name = NULL;
    now->gil = (struct gil_sighting){ 0 };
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
    if (!process->mappings.with_runtimes.count)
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
