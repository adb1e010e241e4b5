#include "profile/query/names/names.h"

#include "base/hash.h"
#include "base/text.h"
#include "profile/namesakes.h"
#include "profile/query/names/short_name.h"

#define FOLDED_QUALIFIER "or an identical function"

/** Takes over `text`. */
static name_id intern(struct names *names, char *text)
{
    if (names->style.folded) {
        SCOPED(free_guard) char *raw = text;
        text = text_inert(raw);
        for (char *at = text; (at = strchr(at, ';'));)
            *at = ':';
    }
    uint64_t hash = secret_hash_bytes(text, strlen(text));
    id_index_for_each_match (id, &names->index, hash) {
        if (strcmp(name_text(names, id), text) == 0) {
            free(text);
            return id;
        }
    }
    id_index_add(&names->index, hash, names->all.count);
    vector_push(&names->all, (struct name){ .text = text, .plain = (name_id)names->all.count });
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
    vector_deinit(&names->earlier_namesakes);
    id_index_deinit(&names->index);
}

/** A JIT's names follow no rule, and nor do stand-ins such as "app (deleted)+0x10". */
static bool can_shorten(const struct profile *profile, const struct profile_function *function)
{
    return module_is_file(profile, function->module) &&
           !strstr(profile_string(profile, function->name), "+0x");
}

static name_id qualify(struct names *names, name_id plain, const char *qualifier)
{
    name_id name = intern(names, xasprintf("%s (%s)", name_text(names, plain), qualifier));
    names->all.items[name].plain = plain;
    return name;
}

static void give_name(struct names *names, function_id id, name_id given)
{
    const struct profile *profile = names->profile;
    const struct profile_function *function = &profile->functions.items[id];
    struct name *name = &names->all.items[given];
    names->of_function.items[id] = given;
    if (!name->is_function) {
        name->function = id;
        name->module = function->module;
        name->is_function = true;
        name->in_many_modules = false;
        name->kind = function->name ? name->kind : FRAME_KIND_UNKNOWN;
    } else if (name->module != function->module) {
        name->in_many_modules |= strcmp(profile_module_name(profile, name->module),
                                        profile_module_name(profile, function->module)) != 0;
    }
}

/** Returns its name, if others have that too; else NO_NAME. */
static name_id add_function(struct names *names, function_id id)
{
    const struct profile *profile = names->profile;
    const struct profile_function *function = &profile->functions.items[id];
    const char *text = function->name ? profile_string(profile, function->name) : "[unknown]";
    bool shorten = !names->style.full && can_shorten(profile, function);
    name_id name = intern(names, shorten ? short_name(text) : xstrdup(text));
    if (function->kind == FUNCTION_FOLDED)
        name = qualify(names, name, FOLDED_QUALIFIER);
    vector_push(&names->of_function, NO_NAME);
    vector_push(&names->earlier_namesakes, names->all.items[name].last_namesake);
    names->all.items[name].last_namesake = id + 1;
    give_name(names, id, name);
    return vector_last(&names->earlier_namesakes) ? name : NO_NAME;
}

#define for_each_namesake(id, names, plain)                                                        \
    for (function_id id = (names)->all.items[plain].last_namesake - 1; (id) != NO_ROW;             \
         (id) = (names)->earlier_namesakes.items[id] - 1)

static void tell_apart(struct names *names, name_id plain)
{
    SCOPED(vector_guard) struct u32_vector namesakes = { 0 };
    for_each_namesake (id, names, plain) {
        vector_push(&namesakes, id);
        names->all.items[names->of_function.items[id]].is_function = false;
    }
    SCOPED(free_guard) char **qualifiers = namesake_qualifiers(names->profile, &namesakes);
    for (size_t i = namesakes.count; i--;) {
        SCOPED(free_guard) char *qualifier = qualifiers[i];
        give_name(names, namesakes.items[i], qualifier ? qualify(names, plain, qualifier) : plain);
    }
}

void names_update(struct names *names)
{
    SCOPED(vector_guard) struct u32_vector shared = { 0 };
    while (names->of_function.count < names->profile->functions.count)
        vector_push(&shared, add_function(names, (function_id)names->of_function.count));
    size_t first = names->of_function.count - shared.count;
    for (size_t i = 0; i < shared.count; i++)
        if (shared.items[i] && names->all.items[shared.items[i]].last_namesake == first + i + 1)
            tell_apart(names, shared.items[i]);
}

void names_forget_functions(struct names *names)
{
    names->of_function.count = names->earlier_namesakes.count = 0;
    vector_for_each (name, &names->all)
        *name = (struct name){ .text = name->text, .kind = name->kind, .plain = name->plain };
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

/** A function for each name that has come of `plain`. */
static void list_namesakes(const struct names *names, name_id plain, struct u32_vector *ret)
{
    for_each_namesake (id, names, plain)
        if (names->all.items[names->of_function.items[id]].function == id)
            vector_push(ret, id);
}

name_id names_counterpart(struct names *to, const struct names *from, name_id name)
{
    struct namesakes own = { .profile = from->profile }, others = { .profile = to->profile };
    list_namesakes(from, from->all.items[name].plain, &own.functions);
    name_id plain = names_intern(to, name_plain_text(from, name));
    list_namesakes(to, plain, &others.functions);
    size_t found = SIZE_MAX;
    for (size_t i = 0; i < own.functions.count; i++)
        if (from->of_function.items[own.functions.items[i]] == name)
            found = namesake_counterpart(&own, i, &others);
    name_id counterpart = found == SIZE_MAX ? names_intern(to, name_text(from, name))
                                            : to->of_function.items[others.functions.items[found]];
    vector_deinit(&own.functions);
    vector_deinit(&others.functions);
    return counterpart;
}
