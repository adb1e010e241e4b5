// One pass notes where each record is. A lookup parses only the records of its function.
#include "symbols/breakpad.h"

#include "base/map.h"
#include "module/file_image.h"
#include "symbols/common/demangle.h"
#include "symbols/common/fields.h"
#include "symbols/common/range_index.h"

struct breakpad {
    char *path;
    struct file_image image;
    size_t damaged_lines;
    /** The value of each range is where the name of its FUNC or PUBLIC starts in the file. */
    struct range_index functions;
    struct range_index publics;
    /** By number, where the name starts. */
    struct map files;
    struct map origins;
    /** What the last lookup gave out. */
    VECTOR(char *) strings;
};

static struct address_range take_range(struct cursor *line)
{
    uint64_t start = take_number(line, 16);
    return (struct address_range){ start, start + take_number(line, 16) };
}

static void index_function(struct breakpad *breakpad, struct cursor *line, bool has_size)
{
    take_word(line, "m"); // several symbols share the address
    struct address_range range = { take_number(line, 16), UINT64_MAX };
    if (has_size)
        range.end = range.start + take_number(line, 16);
    take_number(line, 16); // the size of the parameters
    if (cursor_left(line))
        range_index_add(has_size ? &breakpad->functions : &breakpad->publics, range,
                        (uint64_t)(line->at - breakpad->image.bytes.data));
}

static void index_name(struct map *names, struct cursor *line)
{
    uint64_t number = take_number(line, 10);
    if (cursor_left(line))
        map_put(names, number, (void *)line->at);
}

static void index_records(struct breakpad *breakpad)
{
    for (struct cursor text = cursor_over(breakpad->image.bytes); cursor_left(&text);) {
        struct cursor line = take_line(&text);
        if (!cursor_left(&line) || (*line.at != 'F' && *line.at != 'P' && *line.at != 'I'))
            continue;
        if (take_word(&line, "FUNC"))
            index_function(breakpad, &line, true);
        else if (take_word(&line, "PUBLIC"))
            index_function(breakpad, &line, false);
        else if (take_word(&line, "FILE"))
            index_name(&breakpad->files, &line);
        else if (take_word(&line, "INLINE_ORIGIN"))
            index_name(&breakpad->origins, &line);
        breakpad->damaged_lines += line.failed;
    }
}

struct error *breakpad_open(const char *path, struct breakpad **ret)
{
    struct file_image image;
    struct error *error = file_image_open(path, &image);
    if (error)
        return error;
    *ret = xmemdup(&(struct breakpad){ .path = xstrdup(path), .image = image }, sizeof **ret);
    index_records(*ret);
    return NULL;
}

void breakpad_destroy(struct breakpad *breakpad)
{
    if (!breakpad)
        return;
    vector_free_all(&breakpad->strings);
    map_deinit(&breakpad->origins);
    map_deinit(&breakpad->files);
    vector_deinit(&breakpad->publics);
    vector_deinit(&breakpad->functions);
    file_image_deinit(&breakpad->image);
    free(breakpad->path);
    free(breakpad);
}

struct error *breakpad_damage(const struct breakpad *breakpad)
{
    if (!breakpad->damaged_lines)
        return NULL;
    return error_advise(error_create("%s is damaged: %zu of its records make no sense",
                                     breakpad->path, breakpad->damaged_lines),
                        "Make it again with dump_syms.");
}

/** Takes the rest of a line as a string that lives until the next lookup. */
static const char *take_string(struct breakpad *breakpad, struct cursor *text)
{
    struct cursor line = take_line(text);
    vector_push(&breakpad->strings, take_rest(&line));
    return vector_last(&breakpad->strings);
}

static const char *take_function_name(struct breakpad *breakpad, struct cursor *text)
{
    vector_push(&breakpad->strings, demangle(take_string(breakpad, text)));
    return vector_last(&breakpad->strings);
}

/** Takes a number, and gives the text from its name on; none where it has no name. */
static struct cursor take_reference(const struct breakpad *breakpad, const struct map *names,
                                    struct cursor *line)
{
    struct span bytes = breakpad->image.bytes;
    const uint8_t *name = map_get(names, take_number(line, 10));
    return cursor_at(bytes, name && !line->failed ? (size_t)(name - bytes.data) : bytes.size);
}

static void set_line(struct breakpad *breakpad, struct source_place *place, struct cursor file,
                     uint64_t line)
{
    if (cursor_left(&file) && line) {
        place->file = take_string(breakpad, &file);
        place->line = (uint32_t)line;
    }
}

/** "INLINE DEPTH CALL_LINE CALL_FILE ORIGIN (ADDRESS SIZE)...". Returns whether it applies. */
static bool add_inlined_call(struct breakpad *breakpad, struct cursor line, uint64_t address,
                             uint64_t wanted_depth, struct source_places *places)
{
    if (take_number(&line, 10) != wanted_depth)
        return false;
    uint64_t call_line = take_number(&line, 10);
    struct cursor call_file = take_reference(breakpad, &breakpad->files, &line);
    struct cursor origin = take_reference(breakpad, &breakpad->origins, &line);
    while (cursor_left(&line) && cursor_left(&origin))
        if (range_contains(take_range(&line), address)) {
            set_line(breakpad, &vector_last(places), call_file, call_line);
            vector_push(places,
                        (struct source_place){ .function = take_function_name(breakpad, &origin) });
            return true;
        }
    return false;
}

/** `text` starts at the name in a FUNC record. Its inlined calls and then its lines follow. */
static void read_function(struct breakpad *breakpad, struct cursor text, uint64_t address,
                          struct source_places *places)
{
    vector_push(places, (struct source_place){ .function = take_function_name(breakpad, &text) });
    for (uint64_t depth = 0; cursor_left(&text);) {
        struct cursor line = take_line(&text);
        if (!cursor_left(&line) || take_word(&line, "INLINE_ORIGIN") || take_word(&line, "FILE"))
            continue;
        if (take_word(&line, "INLINE")) {
            depth += add_inlined_call(breakpad, line, address, depth, places);
            continue;
        }
        struct address_range range = take_range(&line);
        if (line.failed)
            return;
        if (range_contains(range, address)) {
            uint64_t number = take_number(&line, 10);
            set_line(breakpad, &vector_last(places),
                     take_reference(breakpad, &breakpad->files, &line), number);
            return;
        }
    }
}

/** A PUBLIC has no size: it ends where the next record or the next function of the CFI starts. */
static const struct indexed_range *find_public(struct breakpad *breakpad, uint64_t address,
                                               uint64_t start_address)
{
    const struct indexed_range *public = range_index_find(&breakpad->publics, address);
    if (!public || public->range.start == start_address)
        return public;
    // With no FUNC at all the file was made from a stripped binary, and most functions are missing.
    const struct range_index *functions = &breakpad->functions;
    size_t below = vector_count_up_to(functions, range.start, address);
    bool reaches = start_address == address && functions->count &&
                   (!below || functions->items[below - 1].range.start < public->range.start);
    return reaches ? public : NULL;
}

void breakpad_lookup(struct breakpad *breakpad, uint64_t address, uint64_t start_address,
                     struct source_places *ret)
{
    vector_free_all(&breakpad->strings);
    const struct indexed_range *found = range_index_find(&breakpad->functions, address);
    if (found) {
        read_function(breakpad, cursor_at(breakpad->image.bytes, found->value), address, ret);
    } else if ((found = find_public(breakpad, address, start_address))) {
        struct cursor text = cursor_at(breakpad->image.bytes, found->value);
        vector_push(ret, (struct source_place){ .function = take_function_name(breakpad, &text) });
    }
}
