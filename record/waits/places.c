#include "record/waits/places.h"

#include "base/alloc.h"
#include "record/waits/objects.h"

static stack_id add_kernel_calls(struct frame_table *frames, stack_id stack, struct span calls)
{
    SCOPED(free_guard) char *names = xstrndup((const char *)calls.data, calls.size - 1);
    for (char *end = names; end;) {
        end = strrchr(names, '\n');
        stack = profile_intern_stack(frames->profile, stack,
                                     frame_of_kernel_function(frames, end ? end + 1 : names));
        if (end)
            *end = '\0';
    }
    return stack;
}

struct wait_place place_of_site(struct stacker *stacker, struct process *process, uint32_t tid,
                                const struct wait_site *site)
{
    struct event event = { EVENT_SAMPLE, process->pid, tid, site->time, .sample = site->sample };
    struct wait_place place = { 0 };
    place.user_stack = place.whole_stack =
        stacker_still_stack(stacker, process, &event, &place.kind);
    if (site->kernel_calls.size && stacker->profile->facts.stack_content == STACKS_NATIVE)
        place.whole_stack = add_kernel_calls(stacker->frames, place.user_stack, site->kernel_calls);
    const char *call = *site->syscall ? site->syscall : "no system call";
    SCOPED(free_guard)
    char *name = xasprintf("[blocked: %s]", process->runtimes.process.wait_name ?: call);
    place.call = frame_stand_in(stacker->frames, name);
    return place;
}

bool walk_leaves_site(const struct unwind_stack *walk, const struct wait_site *site)
{
    for (size_t i = 0; i + 1 < walk->frames.count; i++)
        if (walk->frames.items[i].cfa - site->stack_avma > site->sample.stack.size)
            return true;
    return false;
}

static bool is_in_kernel(const struct profile *profile, stack_id stack)
{
    enum frame_kind kind = profile->frames.items[profile->stacks.items[stack].frame].kind;
    return stack != STACK_ROOT && (kind == FRAME_KIND_KERNEL || kind == FRAME_KIND_IN_KERNEL);
}

struct wait_place place_of_sample(const struct profile *profile,
                                  const struct profile_sample *sample)
{
    stack_id stack = sample->stack;
    while (is_in_kernel(profile, stack))
        stack = profile->stacks.items[stack].parent;
    return (struct wait_place){ stack, stack, .kind = sample->kind };
}

struct profile_sample row_of_entry(struct frame_table *frames, const struct entry *entry)
{
    static const struct {
        enum sample_state state;
        const char *name;
    } kinds[] = {
        [ENTRY_BLOCKED] = { SAMPLE_BLOCKED, UNKNOWN_WAIT_NAME },
        [ENTRY_RUNNABLE] = { SAMPLE_RUNNABLE, "[runnable]" },
        [ENTRY_UNSAMPLED] = { SAMPLE_UNSEEN, "[unsampled]" },
        [ENTRY_SILENT] = { SAMPLE_UNSEEN, "[unsampled]" },
        [ENTRY_KERNEL] = { SAMPLE_UNSEEN, KERNEL_NAME },
    };
    const struct wait_place *place = &entry->place;
    bool has_call = entry->kind == ENTRY_BLOCKED && place->call;
    frame_id leaf = has_call ? place->call : frame_stand_in(frames, kinds[entry->kind].name);
    stack_id stack = profile_intern_stack(frames->profile,
                                          has_call ? place->whole_stack : place->user_stack, leaf);
    frame_id object = has_call ? frame_of_object(frames, &place->object) : 0;
    return (struct profile_sample){
        .weight = entry->weight,
        .stack = object ? profile_intern_stack(frames->profile, stack, object) : stack,
        .kind = place->kind,
        .state = entry->is_instant ? SAMPLE_TAKEN : kinds[entry->kind].state,
    };
}

void place_copy_rows(struct wait_place *place, void *copier)
{
    place->user_stack = copy_stack(copier, place->user_stack);
    place->whole_stack = copy_stack(copier, place->whole_stack);
    place->call = copy_frame(copier, place->call);
    place->object.name = copy_row(copier, ROWS(strings), place->object.name);
}
