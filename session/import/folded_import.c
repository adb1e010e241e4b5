#include "session/import/folded_import.h"

#include <inttypes.h>
#include <math.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/units.h"
#include "session/import/folded_line.h"

#define SYNTAX_ADVICE "A line of folded stacks is 'root;caller;leaf COUNT'."
#define LONGEST_LINE (16 * MIB)
#define FINEST_SCALE UINT64_C(1000000000000)
/** Decimals are kept only while the sum stays exact in a double, as viewers will hold it. */
#define EXACT_LIMIT 0x1p53L

struct folded_import {
    struct profile *profile;
    enum first_name first_name;

    VECTOR(char) line;
    uint64_t line_number;
    bool follows_return;
    uint64_t stack_lines;
    uint64_t lines_with_two_counts;
    uint64_t lines_commented_out;
    long double sum;

    /** By stack id. Until the end, a thread's name is a frame like any other. */
    VECTOR(long double) counts;
    VECTOR(struct profile_place) places;
    struct id_index frames;
    module_id kernel;
    module_id jit;
};

struct folded_import *folded_import_create(struct profile *profile, enum first_name first_name)
{
    struct folded_import import = { .profile = profile, .first_name = first_name };
    for (frame_id id = 0; id < FRAME_BUILT_IN_COUNT; id++) {
        const struct profile_place *place =
            &profile->places.items[profile->frames.items[id].first_place];
        id_index_add(&import.frames, secret_hash_bytes(place, sizeof *place), id);
    }
    return xmemdup(&import, sizeof import);
}

void folded_import_destroy(struct folded_import *import)
{
    if (!import)
        return;
    vector_deinit(&import->line);
    vector_deinit(&import->counts);
    vector_deinit(&import->places);
    id_index_deinit(&import->frames);
    free(import);
}

static module_id module_of_kind(struct folded_import *import, char kind)
{
    module_id *module = kind == 'k' ? &import->kernel : strchr("j01", kind) ? &import->jit : NULL;
    if (!kind || !module)
        return 0;
    if (!*module)
        *module = profile_add_module(import->profile, kind == 'k' ? KERNEL_NAME : JIT_NAME, "");
    return *module;
}

/** Makes a frame of the pending places, which `caller` calls. */
static stack_id enter_frame(struct folded_import *import, stack_id caller)
{
    struct profile *profile = import->profile;
    const struct profile_place *places = import->places.items;
    size_t count = import->places.count;
    import->places.count = 0;
    uint64_t hash = secret_hash_bytes(places, count * sizeof *places);
    id_index_for_each_match (id, &import->frames, hash) {
        const struct profile_frame *known = &profile->frames.items[id];
        if (known->place_count == count &&
            !memcmp(&profile->places.items[known->first_place], places, count * sizeof *places))
            return profile_intern_stack(profile, caller, id);
    }
    frame_id frame = profile_add_frame(profile, FRAME_KIND_NATIVE,
                                       profile->functions.items[places->function].module, 0, 0);
    profile_name_frame(profile, frame, places, count);
    profile->frames.items[frame].kind = profile_infer_frame_kind(profile, frame);
    id_index_add(&import->frames, hash, frame);
    return profile_intern_stack(profile, caller, frame);
}

static stack_id intern_names(struct folded_import *import, char *names)
{
    stack_id stack = STACK_ROOT;
    char kind;
    for (const char *name; (name = folded_next_name(&names, &kind));) {
        // Nothing is inlined into the first name: it may turn out to be a thread's.
        bool is_inlined = kind == 'i' && stack != STACK_ROOT && import->places.count < UINT16_MAX;
        if (import->places.count && !is_inlined)
            stack = enter_frame(import, stack);
        function_id function =
            profile_intern_function(import->profile, name, module_of_kind(import, kind));
        vector_push(&import->places, (struct profile_place){ .function = function });
    }
    return import->places.count ? enter_frame(import, stack) : stack;
}

static struct error *refuse_line(const struct folded_import *import, struct error *error)
{
    error = error_prefix(error, "line %" PRIu64, import->line_number + 1);
    if (!import->stack_lines)
        error = error_prefix(error, "it is not a perf.data, and as folded stacks");
    return error->advice ? error : error_advise(error, "%s", SYNTAX_ADVICE);
}

static struct error *end_line(struct folded_import *import)
{
    vector_push(&import->line, '\0');
    import->line.count = 0;
    struct folded_line line;
    struct error *error = folded_line_parse(import->line.items, &line);
    if (!error && line.names && (import->sum += line.count) >= FOLDED_COUNT_LIMIT)
        error = error_advise(error_create("the counts add up to more than 2^63"),
                             "Divide them by a common factor.");
    if (error)
        return refuse_line(import, error);
    import->line_number++;
    import->lines_commented_out += line.is_commented_out;
    if (line.names) {
        import->stack_lines++;
        import->lines_with_two_counts += line.has_two_counts;
        stack_id stack = intern_names(import, line.names);
        vector_extend_to(&import->counts, import->profile->stacks.count);
        import->counts.items[stack] += line.count;
    }
    return NULL;
}

struct error *folded_import_add(struct folded_import *import, struct span bytes)
{
    const char *at = (const char *)bytes.data, *end = at + bytes.size;
    while (at < end) {
        const char *stop = at;
        while (stop < end && *stop != '\n' && *stop != '\r' && *stop)
            stop++;
        vector_append(&import->line, at, (size_t)(stop - at));
        if (import->line.count > LONGEST_LINE)
            return refuse_line(import, error_create("it is longer than 16 MiB"));
        if (stop == end)
            break;
        if (!*stop)
            return refuse_line(import, error_advise(error_create("it has a NUL byte"),
                                                    "Folded stacks are text in UTF-8: unpack or "
                                                    "convert the file first."));
        bool ends_crlf = import->follows_return && *stop == '\n' && !import->line.count;
        import->follows_return = *stop == '\r';
        struct error *error = ends_crlf ? NULL : end_line(import);
        if (error)
            return error;
        at = stop + 1;
    }
    return NULL;
}

static string_id frame_name(const struct profile *profile, frame_id frame)
{
    function_id function = profile->places.items[profile->frames.items[frame].first_place].function;
    return profile->functions.items[function].name;
}

/** Each distinct pair of a first and a second name has one vote. */
static bool starts_with_threads(const struct folded_import *import)
{
    if (import->first_name != FIRST_NAME_UNKNOWN)
        return import->first_name == FIRST_NAME_THREAD;
    const struct profile *profile = import->profile;
    int64_t votes = 0;
    vector_for_each (stack, &profile->stacks) {
        const struct profile_stack *first = &profile->stacks.items[stack->parent];
        if (stack->parent != STACK_ROOT && first->parent == STACK_ROOT)
            votes += folded_thread_vote(profile_string(profile, frame_name(profile, first->frame)),
                                        profile_string(profile, frame_name(profile, stack->frame)));
    }
    return votes > 0;
}

static uint64_t rounded(long double count)
{
    return (uint64_t)(count + 0.5L);
}

/** The least power of ten that makes every count whole. */
static uint64_t choose_scale(const struct folded_import *import)
{
    uint64_t scale = 1;
    vector_for_each (count, &import->counts) {
        // Sums of fractions are off in their last bits.
        while (fabsl(*count * scale - rounded(*count * scale)) > *count * scale * 0x1p-52L &&
               scale < FINEST_SCALE && import->sum * scale * 10 < EXACT_LIMIT)
            scale *= 10;
    }
    return scale;
}

/** `threads` is by the name's string id, and holds each thread's id plus one. */
static thread_id intern_thread(struct profile *profile, struct u32_vector *threads, string_id name)
{
    vector_extend_to(threads, name + 1);
    if (!threads->items[name]) {
        threads->items[name] = (uint32_t)profile->threads.count + 1;
        profile_add_thread(profile,
                           (struct profile_thread){ .tid = threads->items[name], .name = name });
    }
    return threads->items[name] - 1;
}

/** What has become of a stack as it was read. */
struct rebuilt {
    string_id thread;
    stack_id stack;
    enum stack_kind kind;
};

/** Builds the stacks anew, without their first names if those are threads. */
static struct error *add_samples(struct folded_import *import, bool has_threads)
{
    struct profile *profile = import->profile;
    size_t count = import->counts.count;
    SCOPED(free_guard)
    struct profile_stack *read = xmemdup(profile->stacks.items, count * sizeof *read);
    SCOPED(free_guard) struct rebuilt *all = xcalloc(count, sizeof *all);
    SCOPED(vector_guard) struct u32_vector threads = { 0 };
    profile->stacks.count = STACK_BUILT_IN_COUNT;
    indexes_drop(&profile->indexes, ROWS(stacks));

    for (stack_id id = 0; id < count; id++) {
        struct rebuilt made = all[read[id].parent];
        if (id != STACK_ROOT && has_threads && read[id].parent == STACK_ROOT)
            made.thread = frame_name(profile, read[id].frame);
        else if (id != STACK_ROOT)
            made.stack = profile_intern_stack(profile, made.stack, read[id].frame);
        if (made.stack == STACK_TRUNCATED || made.stack == STACK_BROKEN)
            made.kind = made.stack == STACK_BROKEN ? STACK_KIND_BROKEN : STACK_KIND_TRUNCATED;
        all[id] = made;
        if (import->counts.items[id] == 0)
            continue;
        thread_id thread = intern_thread(profile, &threads, made.thread);
        if (thread == PROFILE_MAX_THREADS)
            return error_advise(error_create("it has more than %u threads", PROFILE_MAX_THREADS),
                                "Import it with --first-name function.");
        uint64_t weight = rounded(import->counts.items[id] * profile_main_measure(profile)->period);
        vector_push(
            &profile->samples,
            { .weight = MAX(weight, 1), .stack = made.stack, .thread = thread, .kind = made.kind });
    }
    return NULL;
}

static void note_doubts(const struct folded_import *import)
{
    if (import->stack_lines > 1 && import->lines_with_two_counts == import->stack_lines)
        profile_note(
            import->profile, NOTE_RECORDING, 0,
            "every line ends in two numbers; the first was taken as part of a name",
            "If these are the two counts of a diff, import the files that it was made of.");
    if (import->lines_commented_out) {
        SCOPED(free_guard)
        char *text = xasprintf("left out %" PRIu64 " stack%s, since '# ' starts a comment",
                               import->lines_commented_out, plural(import->lines_commented_out));
        profile_note(import->profile, NOTE_RECORDING, 0, text,
                     "If that is part of a name, take out the blank.");
    }
}

struct error *folded_import_finish(struct folded_import *import)
{
    struct error *error = end_line(import);
    if (error)
        return error;
    if (import->sum == 0)
        return error_advise(
            error_create(import->stack_lines ? "all its counts are 0" : "it has no stacks"), "%s",
            SYNTAX_ADVICE);
    struct profile *profile = import->profile;
    profile->facts = (struct profile_facts){
        .source = profile_intern_string(profile, "folded"),
        .ready = true,
        .finished = true,
    };
    profile_set_measure(profile, MEASURE_COUNTS, "", "samples")->period = choose_scale(import);
    note_doubts(import);
    return add_samples(import, starts_with_threads(import));
}
