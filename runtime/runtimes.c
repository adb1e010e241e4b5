#include "runtime/runtimes.h"

#include "base/alloc.h"
#include "unwind/step.h"

/** Marks a tag as the number of a site. */
#define SITE_TAG (UINT32_C(1) << 31)

/** They are asked in this order. Of those that know a piece of code, the first counts. */
static const struct runtime *const list[] = {
    &runtime_go, &runtime_labels, &runtime_jit, &runtime_erlang, &runtime_python, &runtime_java,
};

struct runtime_claims runtimes_claim(const struct elf_file *file)
{
    struct runtime_claims claims = { 0 };
    for (size_t i = 0; i < ARRAY_SIZE(list); i++) {
        if (list[i]->lives_in && list[i]->lives_in(file))
            claims.residents |= 1U << i;
        if (!claims.dialect && list[i]->compiled && list[i]->compiled(file))
            claims.dialect = list[i]->dialect;
    }
    return claims;
}

void runtimes_brief(runtime_set residents, const struct elf_file *file, uint64_t load_bias,
                    struct briefing *ret)
{
    for (size_t i = 0; i < ARRAY_SIZE(list) && !ret->gather; i++)
        if (residents >> i & 1 && list[i]->brief)
            list[i]->brief(file, load_bias, ret);
}

static void *create_state(size_t size)
{
    return size ? xcalloc(1, size) : NULL;
}

static void destroy_state(void *state, void (*deinit)(void *))
{
    if (deinit)
        deinit(state);
    free(state);
}

void runtimes_init(struct runtimes *runtimes, struct runtime_host host)
{
    *runtimes = (struct runtimes){ host, .shared = xcalloc(ARRAY_SIZE(list), sizeof(void *)) };
    for (size_t i = 0; i < ARRAY_SIZE(list); i++)
        runtimes->shared[i] = create_state(list[i]->shared_size);
}

void runtimes_deinit(struct runtimes *runtimes)
{
    for (size_t i = 0; runtimes->shared && i < ARRAY_SIZE(list); i++)
        destroy_state(runtimes->shared[i], list[i]->deinit_shared);
    free(runtimes->shared);
}

void runtimes_copy_rows(struct runtimes *runtimes, struct copier *copier)
{
    runtimes->host.jit_module = copy_module(copier, runtimes->host.jit_module);
    for (size_t i = 0; i < ARRAY_SIZE(list); i++)
        if (list[i]->copy_rows)
            list[i]->copy_rows(runtimes->shared[i], copier);
}

/** That of the runtime with this place in the list. It is added if it is new. */
static struct runtime_instance *instance_of(struct instances *instances, size_t number)
{
    runtime_set bit = 1U << number;
    size_t position = (size_t)__builtin_popcount(instances->present & (bit - 1));
    if (!(instances->present & bit)) {
        struct runtime_instance added = { list[number], &instances->runtimes->host,
                                          &instances->process,
                                          .own = create_state(list[number]->own_size),
                                          .shared = instances->runtimes->shared[number] };
        vector_replace(&instances->all, position, 0, &added, 1);
        instances->present |= bit;
    }
    return &instances->all.items[position];
}

void instances_init(struct instances *instances, struct runtimes *runtimes, uint32_t pid,
                    uint64_t start_unix_ns)
{
    *instances =
        (struct instances){ { pid, start_unix_ns, .tid = (pid_t)pid }, .runtimes = runtimes };
    for (size_t i = 0; i < ARRAY_SIZE(list); i++)
        if (list[i]->is_everywhere)
            instance_of(instances, i);
}

void instances_inherit(struct instances *instances, const struct instances *parent, uint64_t time)
{
    instances->process.time = time;
    vector_for_each (instance, &instances->all)
        vector_for_each (inherited, &parent->all)
            if (instance->runtime->inherit && inherited->runtime == instance->runtime)
                instance->runtime->inherit(instance, inherited);
}

void instances_deinit(struct instances *instances)
{
    vector_for_each (instance, &instances->all) {
        destroy_state(instance->own, instance->runtime->deinit_own);
        vector_deinit(&instance->mappings);
    }
    jit_sites_deinit(&instances->sites);
    lul_table_destroy(instances->cfi);
    vector_deinit(&instances->all); // last, since it zeroes the rest too
}

void instances_copy_rows(struct instances *instances, struct copier *copier)
{
    jit_sites_copy_rows(&instances->sites, copier);
}

bool instances_take_mapping(struct instances *instances, const struct event *event)
{
    vector_for_each (instance, &instances->all)
        if (instance->runtime->take_mapping && instance->runtime->take_mapping(instance, event))
            return true;
    return false;
}

void instances_begin_batch(struct instances *instances)
{
    instances->is_fresh = false;
    vector_for_each (instance, &instances->all)
        instance->mappings.count = 0;
}

void instances_add_mapping(struct instances *instances, runtime_set residents,
                           struct runtime_mapping mapping)
{
    for (; residents; residents &= residents - 1) {
        struct runtime_instance *instance =
            instance_of(instances, (size_t)__builtin_ctz(residents));
        vector_push(&instance->mappings, mapping);
    }
}

__attribute__((noinline)) static void refresh(struct instances *instances, bool is_last)
{
    instances->is_fresh = true;
    instances->runtimes->host.last_refresh = instances->process.time;
    vector_for_each (instance, &instances->all)
        if (instance->runtime->refresh)
            instance->runtime->refresh(instance, is_last);
}

/** `code` is NULL where no runtime knows it. */
struct found_code {
    const struct jit_code *code;
    const struct dialect *dialect;
};

static inline struct found_code find_code(struct instances *instances, uint64_t avma)
{
    if (UNLIKELY(!instances->is_fresh))
        refresh(instances, false);
    vector_for_each (instance, &instances->all) {
        const struct runtime *runtime = instance->runtime;
        const struct jit_code *code =
            runtime->find_code ? runtime->find_code(instance, avma) : NULL;
        if (code)
            return (struct found_code){ code, runtime->dialect };
    }
    return (struct found_code){ 0 };
}

/** Compiles it anew each time: the code may be gone by the next, and the unwinder caches steps. */
__attribute__((noinline)) static enum lul_status find_rule(struct instances *instances,
                                                           const struct jit_code *code,
                                                           uint64_t avma, struct lul_row *ret)
{
    struct span eh_frame = { code->eh_frame.items, code->eh_frame.count };
    struct lul_section section = { eh_frame, code->eh_frame_avma, instances->process.address_size,
                                   false };
    lul_table_destroy(instances->cfi);
    instances->cfi = lul_table_create(&section, NULL);
    return lul_table_find(instances->cfi, avma, ret);
}

void instances_find_site(struct instances *instances, uint64_t avma, struct code_site *ret)
{
    *ret = (struct code_site){ .cfi = LUL_UNCOVERED, .is_jit = true };
    vector_for_each (instance, &instances->all)
        if (!ret->dialect && instance->mappings.count &&
            instance->runtime->dialect_of_generated_code)
            ret->dialect = instance->runtime->dialect_of_generated_code(instance, avma);
    if (ret->dialect && ret->dialect->walk)
        return;
    struct found_code found = find_code(instances, avma);
    ret->dialect = found.dialect ?: ret->dialect;
    if (found.code && found.code->eh_frame.count)
        ret->cfi = find_rule(instances, found.code, avma, &ret->row);
}

/** Returns whether the site's code has been replaced. */
static inline bool update_site(struct instances *instances, struct jit_site *site)
{
    const struct jit_code *code = find_code(instances, site->avma).code;
    if (LIKELY((code ? code->id : 0) == site->code_id && site->frame))
        return false;
    struct runtime_host *host = &instances->runtimes->host;
    return jit_site_update(site, code, host->profile, jit_module_of(host));
}

uint32_t instances_tag(struct instances *instances, uint64_t avma, uint64_t region_avma)
{
    struct jit_site *site = jit_sites_get(&instances->sites, avma, region_avma);
    if (!site->frame)
        update_site(instances, site);
    return SITE_TAG | (uint32_t)(site - instances->sites.items);
}

__attribute__((noinline)) static void count_doubt(struct instances *instances)
{
    if (instances->doubted_at == instances->process.time)
        return;
    instances->doubted_at = instances->process.time;
    profile_note(instances->runtimes->host.profile, NOTE_RECORDING, 0,
                 "generated code was replaced, and a perf map doesn't tell just when: frames of "
                 "that time are [unknown]",
                 "Have the program write a jitdump, which has times, as node --perf-prof does.")
        ->samples++;
}

bool instances_resolve_tags(struct instances *instances, struct unwind_stack *stack)
{
    bool is_replaced = false;
    vector_for_each (frame, &stack->frames) {
        if (!(frame->tag & SITE_TAG))
            continue;
        struct jit_site *site = &instances->sites.items[frame->tag & ~SITE_TAG];
        is_replaced |= update_site(instances, site);
        frame->tag = site->frame;
        if (UNLIKELY(site->code_id == jit_code_in_doubt.id))
            count_doubt(instances);
    }
    return is_replaced;
}

void instances_finish(struct instances *instances, pid_t tid, uint64_t time)
{
    if (!instances->sites.count)
        return;
    instances->process.tid = tid;
    instances->process.time = time;
    refresh(instances, true);
    bool has_unnamed = false;
    vector_for_each (site, &instances->sites) {
        if (!site->code_id)
            update_site(instances, site);
        has_unnamed |= !site->code_id;
    }
    struct runtime_host *host = &instances->runtimes->host;
    if (has_unnamed)
        profile_note(host->profile, NOTE_NAMES, jit_module_of(host),
                     "the program made code as it ran, and did not name it",
                     "Have it write a perf map or a jitdump: node --perf-basic-prof, "
                     "java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, "
                     "erl +JPperf true, DOTNET_PerfMapEnabled=1 DOTNET_ReadyToRun=0");
}

char *instances_complete_name(struct instances *instances, pid_t tid, uint64_t time,
                              const char *name)
{
    char *whole = NULL;
    vector_for_each (instance, &instances->all)
        if (!whole && instance->runtime->complete_name)
            whole = instance->runtime->complete_name(instance, tid, time, name);
    return whole;
}

bool instances_may_amend(struct instances *instances, const struct unwind_input *input, bool is_cut)
{
    vector_for_each (instance, &instances->all)
        if (instance->mappings.count && instance->runtime->may_amend &&
            instance->runtime->may_amend(instance, input, is_cut))
            return true;
    return false;
}

bool instances_recover_registers(struct instances *instances, const struct unwind_input *input,
                                 const struct unwind_stack *stack,
                                 struct unwind_registers *registers)
{
    bool has_more = false;
    vector_for_each (instance, &instances->all)
        has_more |= instance->mappings.count && instance->runtime->recover_registers &&
                    instance->runtime->recover_registers(instance, input, stack, registers);
    return has_more;
}

void instances_amend_stack(struct instances *instances, const struct unwind_input *input,
                           struct unwind_stack *stack)
{
    vector_for_each (instance, &instances->all)
        if (instance->mappings.count && instance->runtime->amend_stack)
            instance->runtime->amend_stack(instance, input, stack);
}
