#include "tests/perf/perf_file.h"

#include "base/alloc.h"
#include "base/build_id.h"
#include "base/clock.h"

#define COMMON_FIELDS                                                                              \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |                \
     PERF_SAMPLE_PERIOD)
#define NAME_ROOM 64

enum {
    RECORD_ATTR = 64,
    RECORD_FINISHED_ROUND = 68,
    RECORD_FEATURE = 80,
    FEATURE_EVENT_NAMES = 12,
};

static void put(struct perf_file *file, struct span bytes)
{
    vector_append(&file->bytes, bytes.data, bytes.size);
}

static void put_u32(struct perf_file *file, size_t value)
{
    put(file, (struct span){ (const uint8_t *)&value, sizeof(uint32_t) });
}

static void put_text(struct perf_file *file, const char *text, size_t room)
{
    size_t end = file->bytes.count + room;
    put(file, (struct span){ (const uint8_t *)text, strlen(text) });
    vector_extend_to(&file->bytes, end);
}

static uint64_t pair(uint32_t first, uint32_t second)
{
    return (uint64_t)second << 32 | first;
}

static size_t begin_record(struct perf_file *file, uint32_t type, uint16_t misc)
{
    put(file, WORDS(pair(type, misc)));
    return file->bytes.count - sizeof(struct perf_event_header);
}

static void end_record(struct perf_file *file, size_t start)
{
    uint16_t size = (uint16_t)(file->bytes.count - start);
    memcpy(file->bytes.items + start + offsetof(struct perf_event_header, size), &size,
           sizeof size);
}

static void put_attr(struct perf_file *file, const struct file_event *event)
{
    struct perf_event_attr attr = {
        .type = event->type,
        .size = sizeof attr,
        .config = event->config,
        .sample_freq = 1000,
        .sample_type = COMMON_FIELDS | event->fields,
        .exclude_kernel = event->excludes_kernel,
        .freq = true,
        .sample_id_all = true,
    };
    put(file, (struct span){ (const uint8_t *)&attr, sizeof attr });
}

static void put_events(struct perf_file *file)
{
    for (size_t i = 0; i < file->events.count; i++) {
        size_t start = begin_record(file, RECORD_ATTR, 0);
        put_attr(file, &file->events.items[i]);
        put(file, WORDS(i + 1));
        end_record(file, start);
    }
    size_t start = begin_record(file, RECORD_FEATURE, 0);
    put(file, WORDS(FEATURE_EVENT_NAMES,
                    pair((uint32_t)file->events.count, sizeof(struct perf_event_attr))));
    vector_for_each (event, &file->events) {
        put_attr(file, event);
        put(file, WORDS(pair(0, NAME_ROOM))); // no ids
        put_text(file, event->name, NAME_ROOM);
    }
    end_record(file, start);
}

static void destroy(void *resource)
{
    struct perf_file *file = resource;
    vector_deinit(&file->events);
    vector_deinit(&file->bytes);
    free(file);
}

struct perf_file *perf_file_create(const struct file_event *events)
{
    struct perf_file *file = keep(xmalloc(sizeof *file), destroy);
    // No process has this pid, so no perf map in /tmp is taken for its own.
    *file = (struct perf_file){ .pid = 5000000, .tid = 5000000, .time = NS_PER_SECOND };
    for (; events->name; events++)
        vector_push(&file->events, *events);
    put_text(file, "PERFILE2", sizeof(uint64_t));
    put(file, WORDS(2 * sizeof(uint64_t)));
    put_events(file);
    return file;
}

void perf_file_save(const struct perf_file *file, const char *path)
{
    write_bytes(path, (struct span){ file->bytes.items, file->bytes.count });
}

static uint64_t next_time(struct perf_file *file)
{
    file->time += NS_PER_MS;
    return file->time - NS_PER_MS;
}

void perf_file_add(struct perf_file *file, uint32_t type, uint16_t misc, struct span words,
                   const char *text)
{
    size_t start = begin_record(file, type, misc);
    put(file, words);
    if (text)
        put_text(file, text, (strlen(text) | 7) + 1);
    uint64_t time = next_time(file);
    put(file, WORDS(pair(file->pid, file->tid), time, file->events.count));
    end_record(file, start);
}

void perf_file_add_sample(struct perf_file *file, struct file_sample sample)
{
    size_t start = begin_record(file, PERF_RECORD_SAMPLE, sample.misc ?: PERF_RECORD_MISC_USER);
    uint64_t time = next_time(file);
    put(file, WORDS(sample.event + 1, sample.ip, pair(file->pid, file->tid), time,
                    sample.weight ?: NS_PER_MS));
    uint64_t fields = file->events.items[sample.event].fields;
    if (fields & PERF_SAMPLE_CALLCHAIN) {
        put(file, WORDS(sample.chain.size / sizeof(uint64_t)));
        put(file, sample.chain);
    }
    if (fields & PERF_SAMPLE_RAW) {
        put_u32(file, sample.raw.size + sizeof(uint32_t));
        put(file, sample.raw);
        put_u32(file, 0);
    }
    end_record(file, start);
}

void perf_file_add_exec(struct perf_file *file, const char *name)
{
    perf_file_add(file, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC,
                  WORDS(pair(file->pid, file->tid)), name);
}

void perf_file_add_task(struct perf_file *file, uint32_t type)
{
    perf_file_add(file, type, 0,
                  WORDS(pair(file->pid, file->pid), pair(file->tid, file->pid), file->time), NULL);
}

static void add_mapping(struct perf_file *file, uint16_t misc, uint64_t avma, uint64_t offset,
                        const char *path, const char *build_id)
{
    struct build_id id = build_id_from_hex(build_id ?: "");
    uint64_t identity[3] = { id.size };
    memcpy((uint8_t *)identity + sizeof(uint32_t), id.bytes, id.size);
    perf_file_add(file, PERF_RECORD_MMAP2, misc | (build_id ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0),
                  WORDS(pair(file->pid, file->tid), avma, MIB, offset, identity[0], identity[1],
                        identity[2], 0),
                  path);
}

void perf_file_add_mapping(struct perf_file *file, uint64_t avma, const char *path,
                           const char *build_id)
{
    add_mapping(file, PERF_RECORD_MISC_USER, avma, 0, path, build_id);
}

void perf_file_add_kernel(struct perf_file *file, uint64_t text_avma, const char *build_id)
{
    add_mapping(file, PERF_RECORD_MISC_KERNEL, text_avma, text_avma, "[kernel.kallsyms]_text",
                build_id);
}

void perf_file_end_round(struct perf_file *file)
{
    end_record(file, begin_record(file, RECORD_FINISHED_ROUND, 0));
}
