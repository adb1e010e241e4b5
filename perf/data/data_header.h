// What a perf.data says about its records. A file has it before and after them; a pipe has it in
// records of their own. The layout is in tools/perf/Documentation/perf.data-file-format.txt.
#pragma once

#include <linux/perf_event.h>

#include "base/build_id.h"
#include "base/map.h"
#include "perf/data/data_input.h"

struct data_event {
    struct perf_event_attr attr;
    char *name;
    /** Its samples are the ones that the source gives. */
    bool is_chosen;
    /** Else, unless it is 0, they are those of this further event. */
    uint32_t further;
    bool is_off_cpu;
    uint64_t samples;
    /** Its losses, as perf 6.1 and later sum them up at the end. */
    uint64_t summed_losses;
};

struct data_header {
    VECTOR(struct data_event *) events;
    struct map events_by_id;
    /** By the hash of a path. */
    struct map build_ids;
    /** perf's own. */
    VECTOR(char *) arguments;
    /** NULL if the file doesn't say. */
    char *host;
    /** The ELF machine; EM_NONE for one that sps doesn't know. */
    uint16_t machine;
    /** One moment on both clocks, or zeros. */
    uint64_t reference_time;
    uint64_t reference_unix_ns;
    /** perf never wrote the sizes, as when it is killed. */
    bool is_unfinished;
    bool is_cut_off;
};

/** Whether it starts as a perf.data does. Consumes nothing. */
bool data_has_magic(struct data_input *input);
/** Leaves `input` at its first record. Call data_header_deinit() even if it fails. */
MUST_CHECK struct error *data_header_init(struct data_header *header, struct data_input *input);
void data_header_deinit(struct data_header *header);
/** For a recording that ends, or makes no sense, before it has told its events. */
MUST_CHECK struct error *data_header_damage(void);

/** Takes in one of perf's own records. */
void data_header_add_record(struct data_header *header, const struct data_record *record);

/** The event that wrote one of the kernel's records, or NULL. There must be events. */
struct data_event *data_header_event_of(const struct data_header *header, struct span record);
/** NULL if the file doesn't say. */
const struct build_id *data_header_build_id(const struct data_header *header, const char *path);
