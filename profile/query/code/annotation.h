// One function's weight, by source line and by address.
#pragma once

#include "profile/query/query.h"

struct annotated_line {
    /** The function itself, or one that was inlined into it. */
    name_id name;
    string_id file;
    /** 0 where it is unknown. */
    uint32_t line;
    module_id module;
    struct weights weights;
};

struct annotated_frame {
    frame_id frame;
    struct weights weights;
};

/** All of its parts have weight. A sample counts once in each, however deep it recurses. */
struct annotation {
    name_id name;
    /** Of the samples that have the function on their stack. */
    uint64_t total;
    /** By name, file and line. */
    VECTOR(struct annotated_line) lines;
    VECTOR(struct annotated_frame) frames;
};

void annotation_init(struct annotation *annotation, struct query *query, name_id name);
void annotation_deinit(struct annotation *annotation);
