// Frames that a runtime names itself. All addresses with the same places share one.
#pragma once

#include "profile/profile.h"

/** The outermost place comes first, and tells the module. A new frame gets `avma` as its address.
 */
frame_id intern_named_frame(struct id_index *index, struct profile *profile, enum frame_kind kind,
                            uint64_t avma, const struct profile_place *places, size_t count);
/** Adds the frames of `module`, unless that is 0. After a compaction, they have new ids. */
void index_named_frames(struct id_index *index, const struct profile *profile, module_id module);
