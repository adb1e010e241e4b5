#include "profile/namesakes.h"

#include <inttypes.h>

#include "base/text.h"

static bool is_local(const struct profile_function *function)
{
    return function->kind == FUNCTION_LOCAL || function->kind == FUNCTION_PIECE;
}

/** Where the last `count` parts of the path begin. */
static const char *last_parts(const char *path, size_t count)
{
    for (const char *at = path + strlen(path); at > path; at--)
        if (at[-1] == '/' && !--count)
            return at;
    return path;
}

struct common_end {
    size_t parts;
    /** It is all of one path, as where a symbol has "util.c" and DWARF has "/src/util.c". */
    bool is_whole;
};

/** A symbol from an archive has the object in place of its source: "util.o" for "util.c". */
static bool is_object(const char *path)
{
    const char *suffix = strrchr(path, '.');
    return suffix && strcmp(suffix, ".o") == 0;
}

static struct common_end common_end(const char *first, const char *second)
{
    struct common_end common = { 0 };
    const char *a = first + strlen(first), *b = second + strlen(second);
    if (is_object(first) != is_object(second)) {
        a = strrchr(first, '.') ?: a;
        b = strrchr(second, '.') ?: b;
    }
    for (; a > first && b > second && a[-1] == b[-1]; a--, b--)
        common.parts += a[-1] == '/';
    common.is_whole = (a == first || a[-1] == '/') && (b == second || b[-1] == '/');
    common.parts += common.is_whole;
    return common;
}

static struct common_end compare_files(const struct profile *profile,
                                       const struct profile_function *first,
                                       const struct profile_function *second)
{
    return common_end(profile_string(profile, first->file), profile_string(profile, second->file));
}

/** The function that a piece is part of, if that is surely among them; else the piece. */
static const struct profile_function *whole_of(const struct profile *profile,
                                               const struct u32_vector *namesakes, function_id id)
{
    const struct profile_function *piece = &profile->functions.items[id], *whole = piece;
    size_t candidates = 0;
    for (size_t i = 0; piece->kind == FUNCTION_PIECE && i < namesakes->count; i++) {
        const struct profile_function *other = &profile->functions.items[namesakes->items[i]];
        if (other->module != piece->module || other->kind == FUNCTION_PIECE || !other->kind)
            continue;
        if (!other->file)
            whole = candidates++ ? piece : other;
        else if (piece->file && compare_files(profile, piece, other).is_whole &&
                 (other->line || other->number == piece->number))
            return other;
    }
    return whole;
}

/** A short name stands for all instances of a template, and only some of those are local. */
static bool can_collide(const struct profile *profile, const struct profile_function *first,
                        const struct profile_function *second)
{
    return first->name == second->name || (!strchr(profile_string(profile, first->name), '<') &&
                                           !strchr(profile_string(profile, second->name), '<'));
}

struct differences {
    /** Of the file's path. */
    size_t parts;
    bool line;
    bool number;
    bool start;
    /** Those that others have in the same place. */
    struct u32_vector lower_numbers;
};

static void note_number(struct differences *found, uint32_t own, uint32_t other)
{
    found->number = true;
    vector_for_each (known, &found->lower_numbers)
        if (*known == other)
            return;
    if (other < own)
        vector_push(&found->lower_numbers, other);
}

static void note_difference(const struct profile *profile, const struct profile_function *own,
                            const struct profile_function *other, struct differences *found)
{
    // DWARF names the header that has a function, and a symbol the source that included it.
    if (own->module != other->module && own->file && other->file && !own->line != !other->line)
        return;
    if (own->file) {
        struct common_end common = compare_files(profile, own, other);
        if (!other->file || !common.is_whole) {
            found->parts = MAX(found->parts, other->file ? common.parts + 1 : 1);
            return;
        }
    } else if (other->file) {
        return;
    }
    // Lines and addresses mean nothing in another module, and overloads count as one.
    if (own->module != other->module || own->name != other->name || !own->line != !other->line)
        return;
    if (own->line != other->line)
        found->line = true;
    else if (own->number != other->number)
        note_number(found, own->number, other->number);
    else
        found->start |= own->start_svma != other->start_svma;
}

static char *qualifier_of(const struct profile *profile, const struct u32_vector *wholes,
                          const struct profile_function *own)
{
    if (!is_local(own))
        return NULL;
    struct differences found = { 0 };
    vector_for_each (id, wholes) {
        const struct profile_function *other = &profile->functions.items[*id];
        if (other->kind && can_collide(profile, own, other))
            note_difference(profile, own, other, &found);
    }

    SCOPED(free_guard) char *text = xstrdup("");
    if (found.parts || found.line || found.number)
        text_append(&text, "", "%s",
                    last_parts(profile_string(profile, own->file), MAX(found.parts, 1)));
    if (own->line && (found.line || found.number))
        text_append(&text, ":", "%" PRIu32, own->line);
    if (found.number)
        text_append(&text, " ", "#%zu", found.lower_numbers.count + 1);
    if (found.start && own->start_svma)
        text_append(&text, " ", "+0x%" PRIx64, own->start_svma);
    vector_deinit(&found.lower_numbers);
    return *text ? TAKE(text) : NULL;
}

char **namesake_qualifiers(const struct profile *profile, const struct u32_vector *namesakes)
{
    SCOPED(vector_guard) struct u32_vector wholes = { 0 };
    vector_for_each (id, namesakes)
        vector_push(&wholes,
                    (function_id)(whole_of(profile, namesakes, *id) - profile->functions.items));
    char **qualifiers = xcalloc(wholes.count, sizeof *qualifiers);
    for (size_t i = 0; i < wholes.count; i++)
        qualifiers[i] = qualifier_of(profile, &wholes, &profile->functions.items[wholes.items[i]]);
    return qualifiers;
}

static const struct profile_function *function_at(const struct namesakes *namesakes,
                                                  size_t position)
{
    return &namesakes->profile->functions.items[namesakes->functions.items[position]];
}

/** How many come before it in its file. An edit moves lines, but seldom changes that. */
static size_t rank_of(const struct namesakes *namesakes, size_t position)
{
    const struct profile_function *own = function_at(namesakes, position);
    size_t rank = 0;
    for (size_t i = 0; i < namesakes->functions.count; i++) {
        const struct profile_function *other = function_at(namesakes, i);
        rank += other->file == own->file && is_local(other) &&
                (COMPARE(other->line, own->line) ?: COMPARE(other->number, own->number) ?: COMPARE(other->start_svma, own->start_svma)) < 0;
    }
    return rank;
}

/** SIZE_MAX if there is none, or if those of several files are equally alike. */
static size_t most_alike(const struct namesakes *own, size_t position,
                         const struct namesakes *others)
{
    const struct profile_function *wanted = function_at(own, position);
    size_t rank = rank_of(own, position), best = SIZE_MAX, best_likeness = 0;
    bool is_tied = false;
    for (size_t i = 0; i < others->functions.count; i++) {
        const struct profile_function *other = function_at(others, i);
        // Two builds may lie in different folders. With no files, that counts as one part.
        size_t parts = common_end(profile_string(own->profile, wanted->file),
                                  profile_string(others->profile, other->file))
                           .parts;
        if (!parts || is_local(wanted) != is_local(other) || !wanted->file != !other->file)
            continue;
        size_t likeness = 4 * parts + (wanted->line && wanted->number == other->number ? 2 : 0);
        bool is_rival = best != SIZE_MAX && other->file != function_at(others, best)->file;
        if (likeness + 1 + is_rival > best_likeness)
            likeness += rank_of(others, i) == rank;
        is_tied |= is_rival && likeness == best_likeness;
        if (likeness > best_likeness) {
            best = i;
            best_likeness = likeness;
            is_tied = false;
        }
    }
    return is_tied ? SIZE_MAX : best;
}

size_t namesake_counterpart(const struct namesakes *own, size_t position,
                            const struct namesakes *others)
{
    if (own->functions.count == 1 && others->functions.count == 1)
        return 0;
    size_t found = most_alike(own, position, others);
    return found != SIZE_MAX && most_alike(others, found, own) == position ? found : SIZE_MAX;
}
