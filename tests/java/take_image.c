// Usage: take_java_image TID <SYMBOLS >IMAGE, with lines of "AVMA NAME". take_images.sh runs it.
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "source/ptrace/registers.h"
#include "tests/java/image.h"

static VECTOR(struct java_word) words;

static struct span image(void)
{
    return (struct span){ (const uint8_t *)words.items, words.count * sizeof *words.items };
}

static void keep(uint64_t avma, const void *bytes, size_t size)
{
    struct cursor cursor = cursor_over((struct span){ bytes, size });
    for (; avma % sizeof avma == 0 && cursor_left(&cursor) >= sizeof avma; avma += sizeof avma) {
        struct java_word word = { avma, cursor_u64(&cursor) };
        size_t place = vector_count_up_to(&words, avma, avma);
        if (word.value && !(place && words.items[place - 1].avma == avma))
            vector_replace(&words, place, 0, &word, 1);
    }
}

static int read_and_keep(pid_t tid, uint64_t avma, void *buffer, size_t size, size_t *size_ret)
{
    if (avma >= SAMPLES_AVMA) {
        java_image_read(image(), avma, buffer, *size_ret = size);
        return 0;
    }
    int failure = real_system.read_memory(tid, avma, buffer, size, size_ret);
    if (!failure)
        keep(avma, buffer, *size_ret);
    return failure;
}

static bool is_generated(pid_t tid, uint64_t pc)
{
    SCOPED(free_guard) char *maps = procfs_text(tid, "maps");
    for (char *line = maps ? strtok(maps, "\n") : NULL; line; line = strtok(NULL, "\n")) {
        uint64_t start = strtoull(line, &line, 16), end = strtoull(line + 1, &line, 16);
        if (pc - start < end - start)
            return strstr(line, "rwx");
    }
    return false;
}

static bool take_sample(pid_t tid, struct java_sample *ret)
{
    struct registers raw;
    struct sampled_registers storage;
    struct sample_event sample = { 0 };
    if (ptrace(PTRACE_INTERRUPT, tid, 0, 0) || waitpid(tid, NULL, __WALL) != tid ||
        !registers_read(&raw, tid))
        exit(1);
    system_read_memory(tid, registers_describe(&raw, &storage, &sample), ret->stack,
                       sizeof ret->stack);
    struct unwind_registers registers =
        arch_read_registers(&arch_x86_64, sample.register_mask, sample.registers);
    memcpy(ret->registers, registers.values, sizeof ret->registers);
    return is_generated(tid, registers.values[arch_x86_64.pc]);
}

/** Drops each run of words that makes no difference. */
static void shrink(const char *wanted)
{
    for (size_t step = 512; step >= 8; step /= 8) {
        for (size_t first = 0; first < words.count;) {
            size_t count = MIN(step, words.count - first);
            SCOPED(free_guard)
            struct java_word *run = xmemdup(words.items + first, count * sizeof *run);
            for (size_t i = first; i < first + count; i++)
                words.items[i].value = 0;
            SCOPED(free_guard) char *text = describe_java_image(image());
            bool is_needed = !text || strcmp(text, wanted) != 0;
            vector_replace(&words, first, count, run, is_needed ? count : 0);
            first += is_needed ? count : 0;
        }
    }
}

int main(int argc, char **argv)
{
    static struct java_samples samples;
    pid_t tid = argc == 2 ? (pid_t)strtol(argv[1], NULL, 10) : 0;
    if (tid <= 0 || ptrace(PTRACE_SEIZE, tid, 0, 0))
        return 1;
    for (size_t i = 0; (i += take_sample(tid, &samples.each[i])) < IMAGE_SAMPLES; usleep(10000))
        ptrace(PTRACE_CONT, tid, 0, 0);
    samples.tid = (uint64_t)tid;
    keep(SAMPLES_AVMA, &samples, sizeof samples);
    for (char line[200], *name; fgets(line, sizeof line, stdin);) {
        uint64_t avma = strtoull(line, &name, 10);
        keep(avma_of_symbol(strtok(name, " \n") ?: ""), &avma, sizeof avma);
    }

    struct system_ops keeping = real_system;
    keeping.read_memory = read_and_keep;
    system_use(&keeping);
    free(describe_jvm());
    SCOPED(free_guard) char *text = describe_java_image(image());
    if (!text)
        return 1;
    fputs(text, stderr);
    shrink(text);
    return fwrite(image().data, image().size, 1, stdout) != 1;
}
