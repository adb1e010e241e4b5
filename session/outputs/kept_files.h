// The files that a recording has written, so that it can remove the oldest of them: --retain.
#pragma once

#include "profile/file/output.h"
#include "session/outputs/flight.h"

struct kept_file {
    char *path;
    struct file_stamp stamp;
    uint64_t size;
    uint64_t written_at;
};

/** Start with a zeroed one, and set `keep`. While that is zero, all files stay. */
struct kept_files {
    struct keep keep;
    /** The oldest first. */
    VECTOR(struct kept_file) files;
    uint64_t size;
};

void kept_files_deinit(struct kept_files *kept);

/** For a file that has its name, and will not be written again. */
void kept_files_add(struct kept_files *kept, const struct output *output);
/** Leaves room for `coming` bytes. The newest file stays, and any that another has changed. */
void kept_files_trim(struct kept_files *kept, uint64_t coming);

/** 0 if that can't be told. */
uint64_t output_size(const struct output *output);
