#include "profile/query/names.h"

#include "base/hash.h"
#include "base/text.h"
#include "profile/query/short_name.h"

/** Takes over `text`. */
static name_id intern(struct names *names, char *text)
{
    if (names->style.folded) {
        SCOPED(free_guard) char *raw = text;
        text = text_inert(raw);
        for (char *at = text; (at = strchr(at, ';'));)
            *at = ':';
    }
    uint64_t hash = hash_bytes(text, strlen(text));
    id_index_for_each_match (id, &names->index, hash) {
        if (strcmp(name_text(names, id), text) == 0) {
            free(text);
            return id;
        }
    }
    id_index_add(&names->index, hash, names->all.count);
    vector_push(&names->all, (struct name){ .text = text });
    return (name_id)names->all.count - 1;
}

name_id names_intern(struct names *names, const char *text)
{
    return intern(names, xstrdup(text));
}

name_id names_intern_state(struct names *names, const char *text, enum frame_kind kind)
{
    name_id name = names_intern(names, text);
    names->all.items[name].kind = kind;
    return name;
}

void names_note_kind(struct names *names, const struct profile_frame *frame)
{
    const struct profile_place *places = &names->profile->places.items[frame->first_place];
    // Code may be inlined into a state, and is no state for that.
    size_t count =
        frame_kind_is_state(frame->kind) ? MIN(frame->place_count, 1) : frame->place_count;
    for (size_t i = 0; frame->kind != FRAME_KIND_NATIVE && i < count; i++) {
        struct name *name = &names->all.items[name_of_place(names, &places[i])];
        if (name->function == places[i].function)
            name->kind = frame->kind;
    }
}

void names_init(struct names *names, const struct profile *profile, struct name_style style)
{
    *names = (struct names){ .profile = profile, .style = style };
    names_intern_state(names, "", FRAME_KIND_UNKNOWN);
}

void names_deinit(struct names *names)
{
    vector_for_each (name, &names->all)
        free(name->text);
    vector_deinit(&names->all);
    vector_deinit(&names->of_function);
    id_index_deinit(&names->index);
}

/** A JIT's names follow no rule, and nor do stand-ins such as "app (deleted)+0x10". */
static bool can_shorten(const struct profile *profile, const struct profile_function *function)
{
    return module_is_file(profile, function->module) &&
           !strstr(profile_string(profile, function->name), "+0x");
}

static name_id add_function(struct names *names, function_id id)
{
    const struct profile *profile = names->profile;
    const struct profile_function *function = &profile->functions.items[id];
    const char *text = function->name ? profile_string(profile, function->name) : "[unknown]";
    bool shorten = !names->style.full && can_shorten(profile, function);
    name_id interned = intern(names, shorten ? short_name(text) : xstrdup(text));

    struct name *name = &names->all.items[interned];
    if (!name->is_function)
        *name = (struct name){ name->text, id, function->module, .is_function = true,
                               .kind = function->name ? name->kind : FRAME_KIND_UNKNOWN };
    else if (name->module != function->module)
        name->in_many_modules |= strcmp(profile_module_name(profile, name->module),
                                        profile_module_name(profile, function->module)) != 0;
    return interned;
}

void names_update(struct names *names)
{
    while (names->of_function.count < names->profile->functions.count)
        vector_push(&names->of_function,
                    add_function(names, (function_id)names->of_function.count));
}

void names_forget_functions(struct names *names)
{
    names->of_function.count = 0;
    vector_for_each (name, &names->all)
        *name = (struct name){ .text = name->text, .kind = name->kind };
}

const char *name_in_full(const struct names *names, name_id id)
{
    const struct name *name = &names->all.items[id];
    if (!name->is_function)
        return name->text;
    return profile_string(names->profile, names->profile->functions.items[name->function].name);
}

const char *name_module(const struct names *names, name_id id)
{
    const struct name *name = &names->all.items[id];
    return name->in_many_modules ? "(several)" : profile_module_name(names->profile, name->module);
}
