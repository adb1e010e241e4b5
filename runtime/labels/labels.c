// Gives the frames of a walk the labels that the program has entered in them.
//
// A frame with labels is a frame of its own in the profile, whose places have the labels among the
// inlined calls. So views and exports need not know of them.
#include "base/alloc.h"
#include "base/hash.h"
#include "base/map.h"
#include "runtime/labels/scan.h"
#include "runtime/runtime.h"

/** A frame's records lie at its bottom, with no more than this between them. */
#define RECORD_DISTANCE 512
/** Unless the function has put arrays of variable length under them, of up to this size. */
#define MAX_SCANNED (64 * KIB)
/** In a frame that realigns the stack, the frame pointer is at most this far from the CFA. */
#define MAX_REALIGNMENT 256
#define MAX_FRAME MIB
#define MAX_NAME 1024

/** Shared by all processes. */
struct labeller {
    /** struct labelled_frame, by a hash of the plain frame and its labels. */
    struct map frames;
    /** struct label_site, by a hash of its module and address. */
    struct map sites;
    /** Of the walk in hand. */
    struct label_records records;
};

struct labelled_frame {
    frame_id id;
};

/** What CFI says of the code that entered a label. */
struct label_site {
    /** 0 without CFI. */
    uint64_t function_svma;
    /** CFA minus the frame pointer; 0 if unknown. */
    int32_t cfa_offset;
};

/** One frame of a walk. */
struct search {
    struct labeller *labeller;
    const struct runtime_host *host;
    const struct unwind_input *input;
    const struct arch *arch;
    const struct runtime_mapping *mapping;
    struct profile_frame frame;
    /** 0 if it, or the frame up to it, is not at hand. */
    uint64_t cfa;
};

static bool lives_in(const struct elf_file *file)
{
    return elf_file_note(file, "sps", LABEL_NOTE_TYPE, &(struct span){ 0 });
}

static void deinit(void *shared)
{
    struct labeller *labeller = shared;
    map_free_all(&labeller->frames);
    map_free_all(&labeller->sites);
    vector_deinit(&labeller->records);
}

static bool find_row(const struct search *search, uint64_t svma, struct lul_row *ret)
{
    struct code_space *space = search->input->space;
    uint64_t bias = search->mapping->load_bias;
    struct code_site site;
    if (!space->ops->find(space, svma + bias, &site) || site.cfi != LUL_FOUND ||
        site.load_bias != bias)
        return false;
    *ret = site.row;
    return true;
}

static struct label_site find_site(const struct search *search, const struct label_record *record)
{
    uint64_t svma = record->site_avma - search->mapping->load_bias;
    struct map *sites = &search->labeller->sites;
    uint64_t key = hash_combine(search->frame.module, svma);
    struct label_site *site = map_get(sites, key);
    if (site)
        return *site;
    site = xcalloc(1, sizeof *site);
    map_put(sites, key, site);
    struct lul_row row;
    if (find_row(search, svma, &row)) {
        site->function_svma = row.function_svma;
        if (!row.rule->cfa_expression && row.rule->cfa_register == search->arch->fp)
            site->cfa_offset = row.rule->cfa_offset;
    }
    return *site;
}

/** Whether it begins in a frame that stands already, as the cold part of a function does. */
static bool is_fragment(const struct search *search, uint64_t function_svma)
{
    struct lul_row row;
    return find_row(search, function_svma, &row) &&
           (row.rule->cfa_expression || row.rule->cfa_register != search->arch->sp);
}

static bool is_bound(const struct search *search, const struct label_record *record,
                     struct label_site site)
{
    const unsigned word_size = search->arch->address_size;
    if (site.cfa_offset)
        return label_is_bound_to(record, search->input, search->cfa - (uint64_t)site.cfa_offset);
    for (uint64_t offset = 2 * word_size; offset <= MAX_REALIGNMENT; offset += word_size)
        if (label_is_bound_to(record, search->input, search->cfa - offset))
            return true;
    return false;
}

/** Whether the frame's function can have written the record. */
static bool is_of_function(const struct search *search, const struct label_record *record)
{
    if (!range_contains(search->mapping->avmas, record->site_avma))
        return false;
    uint64_t writer = find_site(search, record).function_svma;
    uint64_t runner = search->frame.start_svma;
    bool both_lack_cfi = !writer && runner == search->frame.svma;
    return writer == runner || both_lack_cfi || is_fragment(search, runner) ||
           is_fragment(search, writer);
}

/**
 * A record that is this frame's is alive, or it would be below the stack pointer. It is this
 * frame's if it was written by the same function, at the same place, for the same caller.
 */
static bool is_alive(const struct search *search, const struct label_record *record)
{
    if (!is_of_function(search, record))
        return false;
    struct label_site site = find_site(search, record);
    return search->cfa ? is_bound(search, record, site)
                       : site.function_svma == search->frame.start_svma;
}

static void drop_stale_records(const struct search *search, struct label_records *records)
{
    size_t kept = 0;
    vector_for_each (record, records) {
        // The unused end of a text may hold what was there before.
        if ((kept && record->avmas.start < records->items[kept - 1].avmas.end) ||
            !is_alive(search, record))
            continue;
        if (record != &records->items[kept++])
            records->items[kept - 1] = *record;
    }
    records->count = kept;
}

static char *name_of(const struct search *search, const struct label_record *record)
{
    const struct runtime_mapping *mapping = search->mapping;
    struct span bytes = { 0 };
    if (mapping->file && record->name_avma)
        bytes = elf_file_bytes_at(mapping->file, record->name_avma - mapping->load_bias);
    size_t size = bytes.size ? strnlen((const char *)bytes.data, MIN(bytes.size, MAX_NAME)) : 0;
    if (!size)
        return xstrdup(*record->text ? record->text : "[label]");
    return xasprintf("%.*s%s%s", (int)size, (const char *)bytes.data, *record->text ? ": " : "",
                     record->text);
}

static frame_id add_frame(const struct search *search, const struct label_records *records,
                          bool has_address)
{
    const struct runtime_host *host = search->host;
    struct labels labels = { 0 };
    for (const struct label_record *record = records->items + records->count;
         record-- > records->items;)
        vector_push(&labels,
                    { name_of(search, record), record->site_avma - search->mapping->load_bias });

    struct profile_frame at = search->frame;
    if (!has_address && labels.count) {
        at.kind = FRAME_KIND_LABEL;
        at.svma = at.start_svma = labels.items->site_svma;
    }
    frame_id frame = profile_add_frame(host->profile, at.kind, at.module, at.svma, at.start_svma);
    host->name_frame(host->context, search->mapping->module, frame, labels);
    return frame;
}

static frame_id intern_frame(const struct search *search, const struct label_records *records)
{
    const struct profile *profile = search->host->profile;
    bool has_address = profile->facts.stack_content != STACKS_LABELS;
    uint64_t bias = search->mapping->load_bias;
    uint64_t key = hash_combine(search->frame.module, has_address ? search->frame.svma : 0);
    vector_for_each (record, records) {
        key = hash_combine(key, record->site_avma - bias);
        key = hash_combine(key, record->name_avma ? record->name_avma - bias : 0);
        key = hash_combine(key, hash_bytes(record->text, strlen(record->text)));
    }
    struct labelled_frame *known = map_get(&search->labeller->frames, key);
    if (!known) {
        known = xmalloc(sizeof *known);
        known->id = add_frame(search, records, has_address);
        map_put(&search->labeller->frames, key, known);
    }
    return known->id;
}

/** `sp` is where the frame begins. */
static void label_frame(struct search *search, uint64_t sp, struct unwind_frame *frame)
{
    struct label_records *records = &search->labeller->records;
    uint64_t size = frame->cfa > sp ? MIN(frame->cfa - sp, MAX_SCANNED) : RECORD_DISTANCE;
    uint64_t reached = label_scan(search->input, (struct address_range){ sp, sp + size }, records);
    search->cfa = frame->cfa;
    uint64_t last_end = records->count ? vector_last(records).avmas.end : sp;
    if (reached < MIN(sp + size, last_end + RECORD_DISTANCE) && frame->cfa) {
        frame->cfa = 0; // it may have more labels than the copy shows, so it can't be an anchor
        return;
    }
    const unsigned word_size = search->arch->address_size;
    if (!stack_read(&search->input->memory, frame->cfa - word_size, word_size, &(uint64_t){ 0 }))
        search->cfa = 0;
    drop_stale_records(search, records);
    if (records->count)
        frame->tag = intern_frame(search, records);
}

/** Moves the search to a frame. Returns whether its module has labels. */
static bool enter_frame(struct search *search, const struct runtime_instance *self, frame_id id)
{
    const struct profile *profile = search->host->profile;
    const struct profile_frame *frame = &profile->frames.items[id];
    vector_for_each (mapping, &self->mappings) {
        if (mapping->module_id == frame->module &&
            range_contains(mapping->avmas, frame->svma + mapping->load_bias)) {
            search->mapping = mapping;
            search->frame = *frame;
            return true;
        }
    }
    return false;
}

static bool may_amend(struct runtime_instance *self, const struct unwind_input *input, bool is_cut)
{
    struct labeller *labeller = self->shared;
    const struct stack_memory *copy = &input->memory;
    label_scan(input, (struct address_range){ copy->avma, copy->avma + copy->bytes.size },
               &labeller->records);
    return is_cut || labeller->records.count;
}

static bool find_fp(const struct search *search, const struct label_record *record, uint64_t *ret)
{
    const struct unwind_input *input = search->input;
    const unsigned word_size = input->arch->address_size;
    uint64_t return_address;
    struct code_site unused;
    for (*ret = record->avmas.end;
         *ret < record->avmas.end + MAX_FRAME &&
         stack_read(&input->memory, *ret + word_size, word_size, &return_address);
         *ret += word_size)
        if (label_is_bound_to(record, input, *ret) &&
            input->space->ops->find(input->space, (return_address & code_mask(input)) - 1, &unused))
            return true;
    return false;
}

/**
 * A function with labels needs the frame pointer, which a blocked thread doesn't show. Where the
 * walk had to guess at such a function, its record tells what that register holds.
 */
static bool recover_fp(struct runtime_instance *self, const struct unwind_input *input,
                       const struct unwind_stack *stack, struct unwind_registers *registers)
{
    const struct arch *arch = input->arch;
    if (input->registers.known >> arch->fp & 1 || !stack->frames.count)
        return false;
    uint64_t sp = input->registers.values[arch->sp];
    const struct unwind_frame *frame = stack->frames.items;
    for (; !frame->guessed && frame < &vector_last(&stack->frames); frame++)
        sp = frame->cfa;
    struct search search = { self->shared, self->host, input, .arch = input->arch };
    if (!enter_frame(&search, self, frame->tag))
        return false;
    struct label_records *records = &search.labeller->records;
    label_scan(input, (struct address_range){ sp, sp + RECORD_DISTANCE }, records);
    uint64_t fp;
    if (!records->count || !is_of_function(&search, records->items) ||
        !find_fp(&search, records->items, &fp))
        return false;
    registers->values[arch->fp] = fp;
    registers->known |= UINT64_C(1) << arch->fp;
    return true;
}

static void amend_stack(struct runtime_instance *self, const struct unwind_input *input,
                        struct unwind_stack *stack)
{
    struct search search = { self->shared, self->host, input, .arch = input->arch };
    uint64_t sp = input->registers.values[input->arch->sp];
    vector_for_each (frame, &stack->frames) {
        uint64_t caller_sp = frame->cfa ?: sp;
        if (enter_frame(&search, self, frame->tag))
            label_frame(&search, sp, frame);
        sp = caller_sp;
    }
}

static void copy_rows(void *shared, struct copier *copier)
{
    struct labeller *labeller = shared;
    map_free_all(&labeller->sites);
    SCOPED(map_deinit) struct map old = labeller->frames;
    labeller->frames = (struct map){ 0 };
    map_for_each (entry, &old) {
        SCOPED(free_guard) struct labelled_frame *frame = entry->value;
        // The key holds the module's id, and can't be made again.
        module_id module = copier->from->frames.items[frame->id].module;
        if (copier_has_frame(copier, frame->id) && copy_module(copier, module) == module) {
            frame->id = copy_frame(copier, frame->id);
            map_put(&labeller->frames, entry->key, TAKE(frame));
        }
    }
}

const struct runtime runtime_labels = {
    .lives_in = lives_in,
    .shared_size = sizeof(struct labeller),
    .deinit_shared = deinit,
    .copy_rows = copy_rows,
    .may_amend = may_amend,
    .recover_registers = recover_fp,
    .amend_stack = amend_stack,
};
