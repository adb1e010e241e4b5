// Usage: replay PERF.DATA
// Unwinds the samples of one x86-64 process with sps and with libunwind, and prints for each the
// frames found and the nanoseconds a frame, once its caches are warm.
#include "base/alloc.h"
#include "base/clock.h"
#include "bench/libunwind_walk.h"
#include "bench/or_die.h"
#include "perf/data/data.h"
#include "tests/unwind/mapped_code.h"

static struct mapped_code code;
static VECTOR(struct unwind_input) samples;

static void collect(const struct event *event, void *unused)
{
    (void)unused;
    if (event->type == EVENT_MAPPING)
        mapped_code_add(&code, &event->mapping);
    if (event->type != EVENT_SAMPLE || event->sample.address_size != 8 || !event->sample.stack.size)
        return;
    const struct sample_event *sample = &event->sample;
    struct unwind_input input = {
        .arch = &arch_x86_64,
        .space = &code.space,
        .registers = arch_read_registers(&arch_x86_64, sample->register_mask, sample->registers),
        .memory.bytes = { xmemdup(sample->stack.data, sample->stack.size), sample->stack.size },
    };
    input.memory.avma = input.registers.values[arch_x86_64.sp];
    vector_push(&samples, input);
}

static size_t sps_walk(const struct unwind_input *input)
{
    static struct unwinder *unwinder;
    static struct unwind_stack stack;
    if (!unwinder)
        unwinder = unwinder_create();
    unwinder_walk(unwinder, input, &stack);
    return stack.frames.count;
}

/** Each stack is copied just before its walk, outside the time, as a recorder has just done. */
static uint64_t time_walks(size_t (*walk)(const struct unwind_input *), size_t *frames_ret)
{
    static uint8_t copy[64 * KIB];
    uint64_t total = 0;
    *frames_ret = 0;
    vector_for_each (sample, &samples) {
        struct unwind_input input = *sample;
        input.memory.bytes.size = MIN(input.memory.bytes.size, sizeof copy);
        input.memory.bytes.data = memcpy(copy, input.memory.bytes.data, input.memory.bytes.size);
        uint64_t start = clock_now();
        *frames_ret += walk(&input);
        total += clock_now() - start;
    }
    return total;
}

static void measure(size_t (*walk)(const struct unwind_input *))
{
    size_t frames;
    time_walks(walk, &frames);
    uint64_t total = time_walks(walk, &frames);
    printf("%zu %.2f\n", frames, (double)total / (double)frames);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    mapped_code_init(&code);
    SCOPED(source_guard) struct source *source = NULL;
    or_die(data_open(argv[1], NULL, &source));
    while (!source->ended)
        or_die(source->ops->read(source, collect, NULL));
    measure(sps_walk);
    measure(libunwind_walk);
    return 0;
}
