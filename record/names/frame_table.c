#include "record/names/frame_table.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "record/names/naming.h"

struct error *frame_table_init(struct frame_table *frames, const struct timeline *timeline,
                               bool use_dwarf)
{
    *frames = (struct frame_table){ .profile = timeline->profile };
    return namer_create(timeline, use_dwarf, &frames->namer);
}

void frame_table_deinit(struct frame_table *frames)
{
    namer_destroy(frames->namer);
    id_index_deinit(&frames->by_address);
    id_index_deinit(&frames->by_name);
}

frame_id frame_table_add(struct frame_table *frames, struct name_request request)
{
    struct profile *profile = frames->profile;
    request.frame =
        profile_add_frame(profile, request.module ? FRAME_KIND_NATIVE : FRAME_KIND_KERNEL,
                          request.module_id, request.svma, request.start_svma);
    // Without its file, a module's addresses are only offsets, which no name can be trusted for.
    if ((!request.module || request.module->file) && profile->facts.stack_content != STACKS_LABELS)
        namer_ask(frames->namer, request);
    return request.frame;
}

/** `module` is NULL for the kernel. */
frame_id frame_in_module(struct frame_table *frames, struct module *module, module_id id,
                         uint64_t svma, uint64_t start_svma)
{
    struct profile *profile = frames->profile;
    uint64_t hash = secret_hash(id, svma);
    id_index_for_each_match (known, &frames->by_address, hash)
        if (profile->frames.items[known].svma == svma && profile->frames.items[known].module == id)
            return known;
    frame_id frame = frame_table_add(
        frames, (struct name_request){ module, id, .svma = svma, .start_svma = start_svma });
    id_index_add(&frames->by_address, hash, frame);
    return frame;
}

static module_id kernel_module(struct frame_table *frames)
{
    if (!frames->kernel)
        frames->kernel = profile_add_module(frames->profile, KERNEL_NAME, "");
    return frames->kernel;
}

frame_id frame_in_kernel(struct frame_table *frames, uint64_t avma)
{
    return frame_in_module(frames, NULL, kernel_module(frames), avma, avma);
}

static frame_id frame_by_name(struct frame_table *frames, const char *name, bool is_of_kernel)
{
    struct profile *profile = frames->profile;
    // Interned names are distinct numbers, so they serve as hashes that never collide.
    string_id key = profile_intern_string(profile, name);
    id_index_for_each_match (id, &frames->by_name, key)
        return id;
    module_id module = is_of_kernel ? kernel_module(frames) : 0;
    frame_id frame = profile_add_frame(profile, FRAME_KIND_UNKNOWN, module, 0, 0);
    name_frame(profile, frame, &(struct source_place){ .function = name }, 1);
    profile->frames.items[frame].kind = profile_infer_frame_kind(profile, frame);
    id_index_add(&frames->by_name, key, frame);
    return frame;
}

frame_id frame_of_kernel_function(struct frame_table *frames, const char *name)
{
    return frame_by_name(frames, name, true);
}

frame_id frame_stand_in(struct frame_table *frames, const char *name)
{
    return frame_by_name(frames, name, strcmp(name, KERNEL_NAME) == 0);
}

void frame_table_name_labelled(struct frame_table *frames, struct module *module, frame_id id,
                               struct labels labels)
{
    struct profile *profile = frames->profile;
    if (profile->facts.stack_content == STACKS_LABELS) {
        name_frame_by_labels(profile, id, &labels);
        labels_deinit(&labels);
        return;
    }
    const struct profile_frame *frame = &profile->frames.items[id];
    namer_ask(frames->namer,
              (struct name_request){ module, frame->module, id, frame->svma, frame->start_svma,
                                     .labels = xmemdup(&labels, sizeof labels) });
}

static uint64_t hash_by_address(const struct profile *profile, const struct profile_frame *frame)
{
    (void)profile;
    return secret_hash(frame->module, frame->svma);
}

static uint64_t hash_by_name(const struct profile *profile, const struct profile_frame *frame)
{
    return profile->functions.items[profile->places.items[frame->first_place].function].name;
}

static void copy_index(struct id_index *index, struct copier *copier,
                       uint64_t (*hash)(const struct profile *, const struct profile_frame *))
{
    SCOPED(id_index_deinit) struct id_index old = *index;
    *index = (struct id_index){ 0 };
    for (size_t i = 0; old.slots && i <= old.mask; i++) {
        uint32_t id_plus_one = old.slots[i].id_plus_one;
        if (!id_plus_one || !copier_has_frame(copier, id_plus_one - 1))
            continue;
        frame_id frame = copy_frame(copier, id_plus_one - 1);
        id_index_add(index, hash(copier->to, &copier->to->frames.items[frame]), frame);
    }
}

void frame_table_copy_rows(struct frame_table *frames, struct copier *copier)
{
    frames->kernel = copy_module(copier, frames->kernel);
    copy_index(&frames->by_address, copier, hash_by_address);
    copy_index(&frames->by_name, copier, hash_by_name);
}
