// A target's command line, and which of its words name files. Only the recorder can tell that: an
// export may be made later, and on another machine.
#pragma once

#include <sys/types.h>

#include "profile/profile.h"

struct command_word {
    char *text;
    bool names_file;
};

struct command_line {
    VECTOR_FIELDS(struct command_word);
};

/** Appends the words of a running process, up to `limit` bytes of them. A zombie has none. */
void command_line_read(struct command_line *line, pid_t pid, size_t limit);
/** Leaves it empty. */
void command_line_deinit(struct command_line *line);

/** Makes it the profile's command. */
void note_command_line(struct profile *profile, const struct command_line *line);
/** Likewise for a program that is yet to run, so that no file that it makes counts. */
void note_launch(struct profile *profile, char *const *words);
