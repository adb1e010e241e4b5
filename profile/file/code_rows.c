// The stored rows that name code: from strings and modules up to stacks.
#include "base/alloc.h"
#include "profile/file/row_codecs.h"

void get_string(const struct profile *profile, const struct file_ids *ids, size_t index,
                union cell *row)
{
    (void)ids;
    row[0].text = profile->strings.items[index];
}

bool put_string(struct profile *profile, const union cell *row)
{
    vector_push(&profile->strings, xstrdup(row[0].text));
    return true;
}

void get_module(const struct profile *profile, const struct file_ids *ids, size_t index,
                union cell *row)
{
    row[0].number = STORED(strings, profile->modules.items[index].path);
    row[1].number = STORED(strings, profile->modules.items[index].build_id);
    row[2].number = profile->modules.items[index].base_svma;
}

bool put_module(struct profile *profile, const union cell *row)
{
    vector_push(&profile->modules,
                { .path = row[0].number, .build_id = row[1].number, .base_svma = row[2].number });
    return REFERS(row[0], strings) && REFERS(row[1], strings);
}

void get_function(const struct profile *profile, const struct file_ids *ids, size_t index,
                  union cell *row)
{
    const struct profile_function *function = &profile->functions.items[index];
    row[0].number = STORED(strings, function->name);
    row[1].number = STORED(modules, function->module);
    row[2].number = STORED(strings, function->file);
    row[3].number = function->start_svma;
    row[4].number = function->kind;
    row[5].number = function->line;
    row[6].number = function->number;
}

bool put_function(struct profile *profile, const union cell *row)
{
    vector_push(&profile->functions,
                { .name = row[0].number,
                  .module = row[1].number,
                  .file = row[2].number,
                  .start_svma = row[3].number,
                  .kind = row[4].number < FUNCTION_KIND_COUNT ? row[4].number : FUNCTION_UNKNOWN,
                  .line = row[5].number,
                  .number = row[6].number });
    return REFERS(row[0], strings) && REFERS(row[1], modules) && REFERS(row[2], strings);
}

void get_place(const struct profile *profile, const struct file_ids *ids, size_t index,
               union cell *row)
{
    const struct profile_place *place = &profile->places.items[index];
    row[0].number = STORED(functions, place->function);
    row[1].number = STORED(strings, place->file);
    row[2].number = place->line;
    row[3].number = place->label_site;
}

bool put_place(struct profile *profile, const union cell *row)
{
    vector_push(&profile->places, { .function = row[0].number,
                                    .file = row[1].number,
                                    .line = row[2].number,
                                    .label_site = row[3].number });
    return REFERS(row[0], functions) && REFERS(row[1], strings) &&
           (row[2].number | row[3].number) <= UINT32_MAX;
}

void get_frame(const struct profile *profile, const struct file_ids *ids, size_t index,
               union cell *row)
{
    const struct profile_frame *frame = &profile->frames.items[index];
    row[0].number = STORED(modules, frame->module);
    row[1].number = frame->start_svma;
    row[2].number = frame->svma - frame->start_svma;
    row[3].number = frame->kind;
    row[4].number = frame->is_machinery;
}

bool put_frame(struct profile *profile, const union cell *row)
{
    enum frame_kind kind = row[3].number < FRAME_KIND_COUNT ? row[3].number : FRAME_KIND_NATIVE;
    profile_add_frame(profile, kind, row[0].number, row[1].number + row[2].number, row[1].number);
    vector_last(&profile->frames).is_machinery = row[4].number;
    return REFERS(row[0], modules);
}

void get_name(const struct profile *profile, const struct file_ids *ids, size_t index,
              union cell *row)
{
    row[0].number = STORED(frames, index);
    row[1].number = STORED(places, profile->frames.items[index].first_place);
    row[2].number = profile->frames.items[index].place_count;
}

bool put_name(struct profile *profile, const union cell *row)
{
    uint64_t first = row[1].number;
    uint64_t count = row[2].number;
    if (!REFERS(row[0], frames) || row[0].number < FRAME_BUILT_IN_COUNT ||
        !REFERS(row[1], places) || count == 0 || count > UINT16_MAX ||
        first + count > profile->places.count)
        return false;
    struct profile_frame *frame = &profile->frames.items[row[0].number];
    frame->first_place = first;
    frame->place_count = count;
    frame->named = true;
    return true;
}

void get_stack(const struct profile *profile, const struct file_ids *ids, size_t index,
               union cell *row)
{
    struct profile_stack stack = profile->stacks.items[index];
    row[0].number = STORED(stacks, index) - 1 - STORED(stacks, stack.parent);
    row[1].number = STORED(frames, stack.frame);
}

bool put_stack(struct profile *profile, const union cell *row)
{
    if (!REFERS(row[0], stacks) || !REFERS(row[1], frames))
        return false;
    vector_push(&profile->stacks,
                { .parent = profile->stacks.count - 1 - row[0].number, .frame = row[1].number });
    return true;
}

void get_source(const struct profile *profile, const struct file_ids *ids, size_t index,
                union cell *row)
{
    row[0].number = STORED(strings, profile->sources.items[index].path);
    row[1].number = profile->sources.items[index].checksum;
}

bool put_source(struct profile *profile, const union cell *row)
{
    vector_push(&profile->sources, { .path = row[0].number, .checksum = row[1].number });
    return REFERS(row[0], strings);
}
