#include "record/calls/sites.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "base/text.h"
#include "profile/query/names/short_name.h"
#include "record/mappings/moved_code.h"
#include "source/machine.h"
#include "source/system/maps.h"
#include "source/system/procfs.h"
#include "unwind/arch.h"

/** Only a program that has damaged its events gets near it. */
#define MAX_SITES (1U << 22)
#define CODE_PAGE_SIZE 4096
#define FRAME_RECORD_WORDS 2

static void drop_mappings(struct module_table *modules, struct trace_mappings *mappings)
{
    vector_for_each (mapping, mappings) {
        module_table_release(modules, mapping->module);
        free(mapping->path);
    }
    vector_deinit(mappings);
}

static void drop_sites(struct trace_image *image)
{
    vector_deinit(&image->sites);
    id_index_deinit(&image->site_index);
    memset(image->recent_sites, 0, sizeof image->recent_sites);
}

void trace_image_deinit(struct trace_image *image)
{
    drop_mappings(image->modules, &image->mappings);
    drop_sites(image);
}

static void add_mapping(const struct event *event, void *context)
{
    struct trace_mappings *mappings = context;
    const struct mapping_event *mapping = &event->mapping;
    vector_push(mappings, { mapping->avmas, mapping->offset, mapping->inode,
                            .path = xstrdup(mapping->path) });
}

static void take_origin(const struct event *event, void *context)
{
    struct trace_mapping *mapping = context;
    const struct mapping_event *origin = &event->mapping;
    if (!range_contains(mapping->avmas, origin->avmas.start))
        return;
    free(mapping->path);
    mapping->path = xstrdup(origin->path);
    mapping->inode = origin->inode;
    mapping->offset = origin->offset - (origin->avmas.start - mapping->avmas.start);
}

static void open_mapping(struct trace_image *image, struct trace_mapping *mapping)
{
    struct thread_id thread = { (pid_t)image->pid, (pid_t)image->tid };
    struct event event = procfs_event(EVENT_MAPPING, thread, system_now());
    if (starts_with(mapping->path, "//") || strstr(mapping->path, DELETED_SUFFIX))
        moved_code_search(thread.pid, thread.tid, event.time, take_origin, mapping);
    event.mapping = (struct mapping_event){ mapping->avmas, mapping->offset, mapping->path,
                                            .inode = mapping->inode };
    mapping->is_opened = true;
    mapping->module = module_table_find(image->modules, &event);
    module_table_hold(image->modules, mapping->module);
    if (mapping->module)
        mapping->load_bias = known_module_load_bias(mapping->module, &event.mapping);
}

static struct trace_mapping *find_mapping(struct trace_image *image, uint64_t avma)
{
    size_t count = vector_count_up_to(&image->mappings, avmas.start, avma);
    struct trace_mapping *mapping = count ? &image->mappings.items[count - 1] : NULL;
    if (!mapping || avma >= mapping->avmas.end)
        return NULL;
    if (!mapping->is_opened)
        open_mapping(image, mapping);
    return mapping;
}

/** Other threads run on in the mappings that stay, so those keep their modules. */
static void take_over_modules(struct trace_image *image, struct trace_mappings *old, uint64_t pc)
{
    vector_for_each (mapping, &image->mappings) {
        size_t count = vector_count_up_to(old, avmas.start, mapping->avmas.start);
        struct trace_mapping *before = count ? &old->items[count - 1] : NULL;
        // What is asked about may be a new file with the place and the inode of an old one.
        if (!before || range_contains(mapping->avmas, pc) || before->inode != mapping->inode ||
            before->avmas.start != mapping->avmas.start || before->offset != mapping->offset)
            continue;
        mapping->is_opened = before->is_opened;
        mapping->module = TAKE(before->module);
        mapping->load_bias = before->load_bias;
    }
}

struct address_range trace_image_look_at(struct trace_image *image, uint32_t tid, uint64_t pc)
{
    struct trace_mappings old = image->mappings;
    image->mappings = (struct trace_mappings){ 0 };
    image->tid = tid;
    struct thread_id thread = { (pid_t)image->pid, (pid_t)tid };
    if (procfs_tell_mappings(thread, 0, add_mapping, &image->mappings)) {
        take_over_modules(image, &old, pc);
        drop_mappings(image->modules, &old);
        drop_sites(image);
    } else {
        image->mappings = old;
    }
    const struct trace_mapping *mapping = find_mapping(image, pc);
    if (mapping)
        return mapping->avmas;
    profile_note(image->frames->profile, NOTE_RECORDING, 0,
                 "the mappings of a process could not be read, so its functions have no names",
                 "Trace it as root, or don't let it make itself undumpable.");
    uint64_t page = pc - pc % CODE_PAGE_SIZE;
    return (struct address_range){ page, page + CODE_PAGE_SIZE };
}

static void find_cfa(struct trace_image *image, struct trace_site *site)
{
    const struct arch *arch = arch_find(HOST_MACHINE, sizeof(void *));
    const struct trace_mapping *mapping = find_mapping(image, site->pc);
    struct lul_row row;
    site->cfa_base = CFA_UNKNOWN;
    site->cfa_offset = 1;
    if (!mapping || !mapping->module ||
        module_table_find_rule(image->modules, mapping->module, site->pc - 1 - mapping->load_bias,
                               &row) != LUL_FOUND)
        return;
    site->is_in_own_code = row.function_svma + mapping->load_bias == site->function;
    if (row.rule->cfa_expression && row.rule->columns[arch->fp].place == LUL_AT_EXPRESSION) {
        site->is_realigned = true;
        site->cfa_base = CFA_FROM_FP;
        site->cfa_offset = FRAME_RECORD_WORDS;
    }
    unsigned base = row.rule->cfa_register;
    if (row.rule->cfa_expression || (base != arch->sp && base != arch->fp))
        return;
    site->cfa_base = base == arch->sp ? CFA_FROM_SP : CFA_FROM_FP;
    site->cfa_offset = row.rule->cfa_offset / 8;
}

static frame_id frame_at(struct trace_image *image, uint64_t avma)
{
    const struct trace_mapping *mapping = find_mapping(image, avma);
    if (!mapping || !mapping->module)
        return frame_stand_in(image->frames, "[unknown]");
    uint64_t svma = avma - mapping->load_bias;
    return frame_in_module(image->frames, mapping->module->cfi.module, mapping->module->id, svma,
                           svma);
}

/** Waits for the name. */
static const struct profile_frame *named_frame(struct trace_image *image, frame_id frame)
{
    struct profile *profile = image->frames->profile;
    if (!profile->frames.items[frame].place_count) {
        namer_finish(image->frames->namer);
        profile_fill_unnamed_frames(profile);
    }
    return &profile->frames.items[frame];
}

static void match_patterns(struct trace_image *image, struct trace_site *site)
{
    const struct profile *profile = image->frames->profile;
    uint32_t place = named_frame(image, site->frame)->first_place;
    function_id function = profile->places.items[place].function;
    SCOPED(free_guard)
    char *name = short_name(profile_string(profile, profile->functions.items[function].name));
    vector_for_each (pattern, &image->patterns->patterns)
        if (pattern_matches(pattern, name)) {
            site->is_ignored |= pattern->ignore;
            site->is_focus |= !pattern->ignore;
        }
}

struct trace_site trace_image_find_site(struct trace_image *image, uint64_t pc, uint64_t function)
{
    const struct trace_site *sites = image->sites.items;
    id_index_for_each_match (id, &image->site_index, hash_u64(pc))
        if (sites[id].pc == pc && sites[id].function == function)
            return sites[id];
    if (image->sites.count == MAX_SITES)
        drop_sites(image);
    struct trace_site site = { .pc = pc, .function = function };
    find_cfa(image, &site);
    if (function != pc)
        site.frame = frame_at(image, function);
    if (function != pc && image->patterns->patterns.count)
        match_patterns(image, &site);
    id_index_add(&image->site_index, hash_u64(pc), image->sites.count);
    vector_push(&image->sites, site);
    return site;
}

static bool is_from_clang(struct trace_image *image, uint64_t pc)
{
    const struct trace_mapping *mapping = find_mapping(image, pc);
    const struct elf_file *file =
        mapping && mapping->module ? module_table_file(image->modules, mapping->module) : NULL;
    const struct elf_section *comment = file ? elf_file_section(file, ".comment") : NULL;
    return comment && memmem(comment->stored.data, comment->stored.size, "clang", strlen("clang"));
}

size_t trace_image_calls_at_catch(struct trace_image *image, uint64_t pc, bool is_missing_exits)
{
    // gcc has called the exit probes on the way.
    if (!is_missing_exits && !is_from_clang(image, pc))
        return SIZE_MAX;
    const struct profile_frame *frame = named_frame(image, frame_at(image, pc - 1));
    struct profile *profile = image->frames->profile;
    bool has_dwarf = profile->places.items[frame->first_place].file;
    if (!has_dwarf)
        profile_note(profile, NOTE_RECORDING, 0,
                     "an exception was caught among inlined calls, and which of them it ended is a "
                     "guess",
                     "Build the program with -g.");
    return has_dwarf || is_missing_exits ? frame->place_count : SIZE_MAX;
}
