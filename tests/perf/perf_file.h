// Writes a perf.data that the installed perf, or this machine, can't make. It has the form of
// `perf record -o -`, and lasts until the test ends.
#pragma once

#include "base/linux_abi.h"
#include "base/vector.h"
#include "tests/support/scratch.h"

#define WORDS(...)                                                                                 \
    ((struct span){ (const uint8_t *)(const uint64_t[]){ __VA_ARGS__ },                            \
                    sizeof(const uint64_t[]){ __VA_ARGS__ } })

struct file_event {
    const char *name;
    uint32_t type;
    uint64_t config;
    /** PERF_SAMPLE_CALLCHAIN, PERF_SAMPLE_RAW or 0. */
    uint64_t fields;
    bool excludes_kernel;
};

struct file_sample {
    /** Its index among the events. */
    size_t event;
    uint64_t ip;
    /** With its marks. */
    struct span chain;
    struct span raw;
    /** 0 for a millisecond. */
    uint64_t weight;
    /** 0 for PERF_RECORD_MISC_USER. */
    uint16_t misc;
};

struct perf_file {
    /** Of the next record. Each one moves the time on by a millisecond. */
    uint32_t pid;
    uint32_t tid;
    uint64_t time;

    // Private.
    VECTOR(struct file_event) events;
    struct byte_vector bytes;
};

/** `events` ends with a zeroed one. */
struct perf_file *perf_file_create(const struct file_event *events);
void perf_file_save(const struct perf_file *file, const char *path);

/** One of the kernel's, but no sample. `text`, which may be NULL, follows the words. */
void perf_file_add(struct perf_file *file, uint32_t type, uint16_t misc, struct span words,
                   const char *text);
void perf_file_add_sample(struct perf_file *file, struct file_sample sample);
void perf_file_add_exec(struct perf_file *file, const char *name);
/** PERF_RECORD_FORK or PERF_RECORD_EXIT, of the thread in hand. */
void perf_file_add_task(struct perf_file *file, uint32_t type);
/** The first MiB of `path`. `build_id`, in hex, may be NULL. */
void perf_file_add_mapping(struct perf_file *file, uint64_t avma, const char *path,
                           const char *build_id);
/** `build_id` may be NULL. */
void perf_file_add_kernel(struct perf_file *file, uint64_t text_avma, const char *build_id);
void perf_file_end_round(struct perf_file *file);
