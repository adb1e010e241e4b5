// The interface of a format that a compiler or an optimiser reads. Each is listed in pgo.c.
#pragma once

#include <stdio.h>

#include "pgo/binary.h"

struct pgo_job {
    FILE *out;
    /** It has been run, and has kept some samples. */
    struct query *query;
    /** NULL, or the only binary to write of: its recorded name, or the path of a copy. */
    const char *binary;
    /** Takes over a warning. */
    void (*warn)(struct error *warning);
};

struct pgo_format {
    /** For --format; and the end of a file's name that stands for it. */
    const char *name;
    const char *suffix;
    /** One file can be of a program and its libraries. */
    bool takes_several;
    /** The binary has been opened. After a failure, nothing of it has been written. */
    struct error *(*write)(const struct pgo_job *job, const struct binary *binary);
};

extern const struct pgo_format bolt_format;
extern const struct pgo_format llvm_sample_format;
