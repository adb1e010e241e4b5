// Functions as the user sees them. All that come out with the same text share one name. Local ones
// that would collide get a qualifier, as in "step (light.c)".
#pragma once

#include "profile/profile.h"

/** 0 is the empty name. An id stays valid while the profile grows. */
typedef uint32_t name_id;

enum {
    NO_NAME
};

struct name_style {
    /** Keep templates and parameters. */
    bool full;
    /** Fit for a folded stack: inert, and without ';'. */
    bool folded;
};

struct name {
    char *text;
    /** The first function that came out so; 0 and no module for other text. */
    function_id function;
    module_id module;
    bool is_function;
    bool in_many_modules;
    /** An enum frame_kind: that of the frames of `function`. */
    uint8_t kind;
    /** The name without its qualifier. */
    name_id plain;
    /** Of the functions whose plain name this is: the last, plus one. */
    uint32_t last_namesake;
};

struct names {
    const struct profile *profile;
    struct name_style style;
    VECTOR(struct name) all;
    /** By function id. */
    struct u32_vector of_function;
    /** By function id: the one before it with the same plain name, plus one. */
    struct u32_vector earlier_namesakes;
    struct id_index index;
};

void names_init(struct names *names, const struct profile *profile, struct name_style style);
void names_deinit(struct names *names);
/** Catches up with the profile's functions. A new one may give an earlier one another name. */
void names_update(struct names *names);
/** Call it after the profile's functions have got new ids. The names keep theirs. */
void names_forget_functions(struct names *names);
/** The name for text that is not one of the profile's functions. */
name_id names_intern(struct names *names, const char *text);
/** Likewise, for a state that has no frame. */
name_id names_intern_state(struct names *names, const char *text, enum frame_kind kind);
/** Passes the frame's kind on to the names of its places. */
void names_note_kind(struct names *names, const struct profile_frame *frame);

static inline const char *name_text(const struct names *names, name_id name)
{
    return names->all.items[name].text;
}

/** Without a qualifier. */
static inline const char *name_plain_text(const struct names *names, name_id name)
{
    return name_text(names, names->all.items[name].plain);
}

static inline name_id name_of_place(const struct names *names, const struct profile_place *place)
{
    return names->of_function.items[place->function];
}

static inline enum frame_kind name_kind(const struct names *names, name_id name)
{
    return names->all.items[name].kind;
}

/** With templates and parameters. */
const char *name_in_full(const struct names *names, name_id id);
/** The last part of its module's path. */
const char *name_module(const struct names *names, name_id id);

/** The name in `to` for the function that `from`, which may be of another build, calls `name`. */
name_id names_counterpart(struct names *to, const struct names *from, name_id name);
