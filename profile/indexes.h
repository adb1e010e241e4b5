// Finds a profile's rows by their content, so that each is there once.
//
// An index catches up with its table when it is next used, so a reader can append without hashing.
#pragma once

#include "base/id_index.h"
#include "profile/rows.h"
#include "profile/tables.h"

/** Start with zeroed ones. */
struct indexes {
    struct id_index strings;
    struct id_index functions;
    struct id_index notes;
    /** By stack. Its other children are in `stacks`. */
    struct u32_vector first_children;
    struct id_index stacks;
    /** Frames below this have places. */
    size_t frames_with_places;
};

/** Frees the table's index, if it has one. Call it when rows have left the table, or have moved. */
void indexes_drop(struct indexes *indexes, enum profile_table table);

// Each adds the row unless the table has it.
string_id indexes_intern_string(struct indexes *indexes, struct profile_strings *strings,
                                const char *text);
function_id indexes_intern_function(struct indexes *indexes, struct profile_functions *functions,
                                    struct profile_function function);
stack_id indexes_intern_stack(struct indexes *indexes, struct profile_stacks *stacks,
                              stack_id parent, frame_id frame);

/** The one with the same topic, module and cause, or NULL. */
struct profile_note *indexes_find_note(struct indexes *indexes, const struct profile_notes *notes,
                                       const struct profile_note *wanted);
