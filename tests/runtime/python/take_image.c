// Usage: take_python_image >IMAGE, with the line of still.py as its input. take_images.sh runs it.
#include <stdio.h>
#include <unistd.h>

#include "base/map.h"
#include "source/system/snapshot.h"
#include "tests/runtime/python/image.h"

struct image_words {
    VECTOR_FIELDS(struct image_word);
};

static struct image_words words;
static struct map seen;

static int read_and_keep(pid_t tid, uint64_t avma, void *buffer, size_t size, size_t *size_ret)
{
    int failure = real_system.read_memory(tid, avma, buffer, size, size_ret);
    for (uint64_t at = avma - avma % sizeof at; !failure && at < avma + *size_ret;
         at += sizeof at) {
        struct image_word word = { .avma = at };
        real_system.read_memory(tid, at, &word.value, sizeof word.value, &(size_t){ 0 });
        if (word.value && !map_get(&seen, at))
            vector_push(&words, word);
        map_put(&seen, at, &seen);
    }
    return failure;
}

/** Without `count` words from `first` on. */
static struct byte_vector pack(struct image_header header, size_t first, size_t count)
{
    struct byte_vector image = { 0 };
    vector_append(&image, (uint8_t *)&header, sizeof header);
    vector_append(&image, (uint8_t *)words.items, words.count * sizeof *words.items);
    vector_erase(&image, sizeof header + first * sizeof *words.items, count * sizeof *words.items);
    return image;
}

static char *describe_without(struct image_header header, size_t first, size_t count)
{
    SCOPED(vector_guard) struct byte_vector image = pack(header, first, count);
    return describe_python_image(image.items, image.count);
}

/** Drops each word that makes no difference. */
static void shrink(struct image_header header, const char *wanted)
{
    for (size_t step = 256; step; step /= 4) {
        for (size_t first = 0; first < words.count;) {
            size_t count = MIN(step, words.count - first);
            SCOPED(free_guard) char *text = describe_without(header, first, count);
            if (text && strcmp(text, wanted) == 0)
                vector_erase(&words, first, count);
            else
                first += count;
        }
    }
}

static bool is_sleep(const char *call)
{
    return strstr(call, "select") || strstr(call, "sleep");
}

int main(void)
{
    char line[100] = "";
    char *at = fgets(line, sizeof line, stdin) ?: line;
    pid_t tid = (pid_t)strtol(at, &at, 10);
    struct image_header header = { .runtime_avma = strtoull(at, &at, 10) };
    header.minor = strtoull(at, &at, 10);
    static struct snapshot snapshot;
    while (tid && (snapshot_take(&snapshot, (struct thread_id){ tid, tid }) != SNAPSHOT_TAKEN ||
                   !is_sleep(snapshot.site.syscall)))
        usleep(1000);
    header.sp = snapshot.site.stack_avma;

    struct system_ops keeping = real_system;
    keeping.read_memory = read_and_keep;
    system_use(&keeping);
    free(describe_python_thread(tid, header));
    SCOPED(free_guard) char *text = describe_without(header, 0, 0);
    if (!text)
        return 1;
    fputs(text, stderr);
    shrink(header, text);
    SCOPED(vector_guard) struct byte_vector image = pack(header, 0, 0);
    return fwrite(image.items, image.count, 1, stdout) != 1;
}
