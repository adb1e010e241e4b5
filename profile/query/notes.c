#include "profile/query/notes.h"

#include "base/hash.h"
#include "base/map.h"
#include "base/text.h"

// Below these shares, a note isn't worth a user's attention.
#define NOTABLE_NAMELESS 0.01
#define NOTABLE_SPOILED 0.001
/** Up to this many notes of a kind are shown one by one. */
#define FEW_NOTES 3

/** What a module's frames lack. If nothing, a note on its names is about inlined calls or lines. */
struct nameless {
    bool has_any;
    /** Of the samples that end in such a frame. */
    uint64_t weight;
};

static struct nameless *find_nameless_by_module(const struct profile *profile,
                                                const struct sample_counts *counts)
{
    struct nameless *modules = xcalloc(profile->modules.count, sizeof *modules);
    for (frame_id id = 0; id < profile->frames.count; id++) {
        const struct profile_frame *frame = &profile->frames.items[id];
        if (!frame->module || frame->named)
            continue;
        modules[frame->module].has_any = true;
        modules[frame->module].weight += id < counts->by_leaf.count ? counts->by_leaf.items[id] : 0;
    }
    return modules;
}

/** How much of the profile a note is about. `whole` is 0 where that isn't counted. */
struct extent {
    uint64_t part;
    uint64_t whole;
    bool is_by_weight;
};

static bool is_notable(struct extent extent)
{
    return !extent.whole || share_of(extent.part, extent.whole) >=
                                (extent.is_by_weight ? NOTABLE_NAMELESS : NOTABLE_SPOILED);
}

static struct extent extent_of(const struct profile_note *note, struct nameless nameless,
                               const struct sample_counts *counts)
{
    if (note->topic == NOTE_NAMES && nameless.has_any)
        return (struct extent){ nameless.weight, MAX(counts->weight, 1), true };
    return (struct extent){ note->samples, note->samples ? MAX(counts->samples, 1) : 0, false };
}

struct member {
    const struct profile_note *note;
    struct extent extent;
};

/** Notes that differ only in what they are about. */
struct kind {
    VECTOR_FIELDS(struct member);
};

/** Leaves out the module, and each word that has a path or a number. */
static uint64_t hash_wording(uint64_t hash, const char *text, const struct profile *profile,
                             module_id module)
{
    const char *path = profile_string(profile, profile->modules.items[module].path);
    const char *name = basename(path);
    for (size_t length; *text; text += length + strspn(text + length, " :,")) {
        length = prefix_length(text, path) ?: prefix_length(text, name);
        if (length && strchr(" :,", text[length]))
            continue;
        length = strcspn(text, " :,");
        if (strcspn(text, " :,/0123456789") == length)
            hash = hash_combine(hash, hash_bytes(text, length));
    }
    return hash;
}

static uint64_t hash_kind(const struct profile *profile, const struct profile_note *note)
{
    uint64_t of_cause =
        hash_wording(note->topic, profile_string(profile, note->cause), profile, note->module);
    return hash_wording(of_cause, profile_string(profile, note->advice), profile, note->module);
}

/** `others` follows its cause. */
static void warn_of(struct warnings *warnings, const struct profile *profile,
                    const struct sample_counts *counts, struct member member, const char *others)
{
    const struct profile_note *note = member.note;
    const char *module = profile_module_name(profile, note->module);
    const char *cause = profile_string(profile, note->cause);
    bool says_module = strstr(cause, module);
    warnings_add(warnings, profile_string(profile, note->advice), "%s%s%s%s",
                 says_module ? "" : module, says_module ? "" : ": ", cause, others);
    struct warning *warning = &vector_last(warnings);
    warning->is_vital = note->topic == NOTE_RECORDING && !profile->facts.finished;
    // A note counts the samples of all measures, and the heap may have many times as many.
    if (member.extent.part && !member.extent.is_by_weight &&
        profile_find_measure(profile, MEASURE_HEAP))
        text_append(&warning->cause, " ", "(%s sample%s, with those of the heap)",
                    format_count(member.extent.part).text, plural(member.extent.part));
    else if (member.extent.part)
        text_append(&warning->cause, " ", "(%s of the %s)",
                    format_percent(member.extent.part, member.extent.whole).text,
                    counts->calls_by_leaf.count ? "time" : "samples");
}

/** Of the members whose extent is counted; with `only_slight`, of those that aren't notable. */
static struct extent sum_extents(const struct kind *kind, bool only_slight)
{
    SCOPED(map_deinit) struct map modules = { 0 };
    struct extent sum = { 0 };
    vector_for_each (member, kind) {
        struct extent extent = member->extent;
        if (!extent.whole || (only_slight && is_notable(extent)) ||
            (sum.whole && sum.is_by_weight != extent.is_by_weight) ||
            (extent.is_by_weight && map_get(&modules, member->note->module)))
            continue;
        map_put(&modules, member->note->module, member);
        sum = (struct extent){ sum.part + extent.part, extent.whole, extent.is_by_weight };
    }
    return sum;
}

static int compare_members(const void *left, const void *right)
{
    const struct member *a = left;
    const struct member *b = right;
    return COMPARE(b->extent.part, a->extent.part) ?: COMPARE(a->note, b->note);
}

/** The gravest stands for all, and names the next few. */
static void warn_of_all(struct warnings *warnings, const struct profile *profile,
                        const struct sample_counts *counts, struct kind *kind)
{
    vector_sort(kind, compare_members);
    SCOPED(free_guard)
    char *others = xasprintf("; likewise %s more", format_count(kind->count - 1).text);
    size_t named = 1;
    for (; named < MIN(kind->count, FEW_NOTES); named++) {
        module_id module = kind->items[named].note->module;
        if (!module || module == kind->items[named - 1].note->module)
            break;
        text_append(&others, named == 1 ? ": " : ", ", "%s", profile_module_name(profile, module));
    }
    if (named > 1 && named < kind->count)
        text_append(&others, ", ", "...");
    warn_of(warnings, profile, counts,
            (struct member){ kind->items->note, sum_extents(kind, false) }, others);
}

static void warn_of_kind(struct warnings *warnings, const struct profile *profile,
                         const struct sample_counts *counts, struct kind *kind)
{
    size_t notable = 0;
    vector_for_each (member, kind)
        notable += is_notable(member->extent);
    struct extent slight = sum_extents(kind, true);
    if (notable > FEW_NOTES || (slight.whole && is_notable(slight))) {
        warn_of_all(warnings, profile, counts, kind);
        return;
    }
    vector_for_each (member, kind)
        if (is_notable(member->extent))
            warn_of(warnings, profile, counts, *member, "");
}

void warn_of_notes(struct warnings *warnings, const struct profile *profile,
                   const struct sample_counts *counts)
{
    if (!profile->notes.count)
        return;
    SCOPED(free_guard) struct nameless *nameless = find_nameless_by_module(profile, counts);
    // In the order in which they first occur.
    SCOPED(free_guard) struct kind *kinds = xcalloc(profile->notes.count, sizeof *kinds);
    SCOPED(map_deinit) struct map by_hash = { 0 };
    vector_for_each (note, &profile->notes) {
        uint64_t hash = hash_kind(profile, note);
        struct kind *kind = map_get(&by_hash, hash) ?: &kinds[by_hash.count];
        map_put(&by_hash, hash, kind);
        vector_push(kind, { note, extent_of(note, nameless[note->module], counts) });
    }
    for (size_t i = 0; i < by_hash.count; i++) {
        warn_of_kind(warnings, profile, counts, &kinds[i]);
        vector_deinit(&kinds[i]);
    }
}
