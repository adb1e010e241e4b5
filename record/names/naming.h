// Puts what symbols/ found into a profile.
#pragma once

#include "profile/profile.h"
#include "symbols/labels.h"

/** Leaves the frame as it is if `count` is 0. A first function with no name gets a stand-in. */
void name_frame(struct profile *profile, frame_id frame, const struct source_place *places,
                size_t count);
/** Gives the frame no places but these. */
void name_frame_by_labels(struct profile *profile, frame_id frame, const struct labels *labels);
/** Appends the labels among the frame's places. */
void frame_labels(const struct profile *profile, frame_id id, struct labels *ret);

/** Turns `problem` into a note about `module`, and destroys it. Accepts NULL. */
void note_problem(struct profile *profile, enum note_topic topic, module_id module,
                  struct error *problem);
