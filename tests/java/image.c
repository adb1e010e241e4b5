#include "tests/java/image.h"

#include "base/alloc.h"
#include "base/text.h"
#include "runtime/java/threads.h"
#include "tests/java/mock_jvm.h"

static struct span current;

static struct java_word word_at(struct span image, size_t index)
{
    struct java_word word;
    memcpy(&word, image.data + index * sizeof word, sizeof word);
    return word;
}

void java_image_read(struct span image, uint64_t avma, void *buffer, size_t size)
{
    size_t count = image.size / sizeof(struct java_word), first = 0;
    for (size_t end = count; first < end;) {
        size_t middle = (first + end) / 2;
        if (word_at(image, middle).avma + sizeof avma <= avma)
            first = middle + 1;
        else
            end = middle;
    }
    memset(buffer, 0, size);
    for (; first < count && word_at(image, first).avma < avma + size; first++) {
        struct java_word word = word_at(image, first);
        for (size_t i = 0; i < sizeof word.value; i++)
            if (word.avma + i - avma < size)
                ((uint8_t *)buffer)[word.avma + i - avma] = (uint8_t)(word.value >> 8 * i);
    }
}

static uint64_t find_symbol(const void *context, const char *name)
{
    uint64_t avma = 0;
    system_read_memory(*(const pid_t *)context, avma_of_symbol(name), &avma, sizeof avma);
    return avma;
}

static bool find_site(struct code_space *space, uint64_t avma, struct code_site *ret)
{
    (void)space;
    *ret = (struct code_site){ .cfi = LUL_UNCOVERED };
    return avma;
}

static struct span no_code(struct code_space *space, uint64_t avma)
{
    (void)space, (void)avma;
    return (struct span){ 0 };
}

static char *describe_sample(struct java_code *code, const struct java_sample *sample)
{
    static const struct code_space_ops ops = { .find = find_site, .code_at = no_code };
    struct frame_state state = { .registers.known = UINT64_MAX };
    memcpy(state.registers.values, sample->registers, sizeof sample->registers);
    struct unwind_input input = {
        &arch_x86_64, &(struct code_space){ .ops = &ops }, state.registers,
        .memory = { { (const uint8_t *)sample->stack, sizeof sample->stack },
                    .avma = sample->registers[arch_x86_64.sp] }
    };
    struct unwind_stack stack = { 0 };
    bool is_sure = java_walk(code, &input, &state, &stack) == STEP_OK && !stack.guessed;
    char *text = describe_java_stack(code->profile, &stack, is_sure);
    vector_deinit(&stack.frames);
    return text;
}

char *describe_jvm(void)
{
    SCOPED(free_guard) struct java_samples *samples = xcalloc(1, sizeof *samples);
    SCOPED(free_guard) struct java_code *code = xcalloc(1, sizeof *code);
    system_read_memory(1, SAMPLES_AVMA, samples, sizeof *samples);
    struct vm *vm = &code->vm;
    vm->pid = vm->tid = (pid_t)samples->tid;
    vm_forget_pages(vm);
    if (!jvm_layout_read(&vm->layout, vm->pid, (struct jvm_exports){ find_symbol, &vm->pid }) ||
        !java_code_init(code))
        return NULL;
    SCOPED(profile_guard) struct profile *profile = profile_create();
    SCOPED(java_frames_deinit) struct java_frames frames = { 0 };
    SCOPED(java_threads_deinit) struct java_threads threads = { .has_our_ids = true };
    unloading_enter(vm, 1, true);
    java_code_enter(code, profile, &frames);
    SCOPED(free_guard) char *name = java_threads_news(&threads, vm, vm->tid);
    char *text = xasprintf("%s\ncounters: %d%d%d\n", name ?: "", !!vm->counters[COUNTER_OCCASIONS],
                           !!vm->counters[COUNTER_OCCASIONS + 1],
                           vm_has(vm, JVM_NMETHOD_SWEPT) == vm_has(vm, JVM_SWEEPS));
    for (size_t i = 0; i < IMAGE_SAMPLES; i++) {
        SCOPED(free_guard) char *stack = describe_sample(code, &samples->each[i]);
        text_append(&text, "", "%s\n", stack);
    }
    java_code_deinit(code);
    return text;
}

static int read_memory(pid_t tid, uint64_t avma, void *buffer, size_t size, size_t *size_ret)
{
    (void)tid;
    java_image_read(current, avma, buffer, *size_ret = size);
    return 0;
}

static int read_clock(clockid_t clock, uint64_t *ret)
{
    (void)clock;
    *ret = 1;
    return 0;
}

char *describe_java_image(struct span image)
{
    current = image;
    system_use(&(const struct system_ops){ .read_memory = read_memory, .read_clock = read_clock });
    char *text = describe_jvm();
    system_use(&real_system);
    return text;
}
