#include "record/calls/roster.h"

#include "base/alloc.h"
#include "record/threads/arguments.h"
#include "source/system/procfs.h"

static void drop_image(struct trace_roster *roster, struct trace_image *image)
{
    map_remove(&roster->images, image->serial);
    trace_image_deinit(image);
    free(image);
}

static void drop_thread(struct trace_roster *roster, struct trace_thread *thread)
{
    struct trace_image *image = thread->image;
    trace_thread_deinit(thread);
    if (!--image->thread_count && !image->is_idle) {
        image->is_idle = true;
        vector_push(&roster->idle_images, image);
        roster->checks_due++;
    }
}

void trace_roster_deinit(struct trace_roster *roster)
{
    vector_for_each (entry, &roster->entries)
        drop_thread(roster, &entry->thread);
    vector_for_each (image, &roster->idle_images)
        drop_image(roster, *image);
    vector_deinit(&roster->entries);
    vector_deinit(&roster->idle_images);
    map_deinit(&roster->images);
}

/** A live process may start another thread, which will not ask again about the code it knows. */
static void look_for_ended_images(struct trace_roster *roster)
{
    size_t count = roster->idle_images.count;
    for (size_t left = MIN(2 * roster->checks_due + 1, count); left; left--) {
        struct trace_image *image = roster->idle_images.items[roster->next_check++ % count];
        image->has_ended |=
            procfs_is_gone((struct thread_id){ (pid_t)image->pid, (pid_t)image->pid });
    }
    roster->checks_due = 0;
}

static void drop_ended_images(struct trace_roster *roster)
{
    size_t kept = 0;
    vector_for_each (each, &roster->idle_images) {
        struct trace_image *image = *each;
        if (image->thread_count)
            image->is_idle = false;
        else if (image->has_ended)
            drop_image(roster, image);
        else
            roster->idle_images.items[kept++] = image;
    }
    roster->idle_images.count = kept;
}

/** Returns whether `image` is what an exec has made of `old`. It then takes over the process. */
static bool replaces(struct trace_image *image, struct trace_image *old)
{
    if (old->pid != image->pid)
        return false;
    if (!old->has_ended)
        image->process = old->process;
    old->has_ended = true;
    return true;
}

static struct trace_image *image_of(struct trace_roster *roster, const struct trace_slot *slot)
{
    uint32_t serial = slot->image;
    struct trace_image *image = map_get(&roster->images, serial);
    if (image)
        return image;
    image = xmalloc(sizeof *image);
    *image = (struct trace_image){ roster->modules, roster->frames,
                                   &roster->context->limits->functions, serial, .pid = slot->pid };
    map_put(&roster->images, serial, image);
    // The kernel does not mark the life of a thread, other than the first, that calls exec.
    vector_for_each (entry, &roster->entries)
        entry->has_ended |= replaces(image, entry->thread.image) && entry->thread.tid != image->pid;
    vector_for_each (idle, &roster->idle_images)
        replaces(image, *idle);

    struct profile *profile = roster->context->timeline.profile;
    if (!image->process)
        image->process =
            profile_add_process(profile, (struct profile_process){ .pid = image->pid });
    if (!arguments_read(profile, image->process))
        profile_change_process(profile, image->process)->arguments = 0;
    return image;
}

struct newcomer {
    uint32_t slot;
    uint32_t serial;
};

struct newcomers {
    VECTOR_FIELDS(struct newcomer);
};

static int compare_newcomers(const void *left, const void *right)
{
    const struct newcomer *a = left, *b = right;
    return COMPARE(a->serial, b->serial);
}

/** A parent comes before its child. */
static void find_newcomers(const struct trace_roster *roster, struct newcomers *ret)
{
    const struct trace_memory *memory = roster->context->memory;
    uint32_t used = memory->slots_used;
    for (uint32_t slot = 0; slot < MIN(used, TRACE_SLOTS); slot++)
        if (!roster->has_slot[slot] && memory->slots[slot].state == TRACE_SLOT_LIVE)
            vector_push(ret, { slot, memory->slots[slot].serial });
    vector_sort(ret, compare_newcomers);
}

static void admit(struct trace_roster *roster, uint32_t slot)
{
    struct trace_context *context = roster->context;
    roster->has_slot[slot] = true;
    if (roster->admitted == PROFILE_MAX_THREADS) {
        context->memory->is_closed = true;
        context->timeline.profile->facts.lost_threads++;
        return;
    }
    struct trace_image *image = image_of(roster, &context->memory->slots[slot]);
    image->thread_count++;
    roster->admitted++;
    struct roster_entry entry = { .last_seen_alive = context->memory->slots[slot].start };
    trace_thread_init(&entry.thread, context, image, slot);
    trace_thread_read(&entry.thread);
    vector_push(&roster->entries, entry);
}

static void answer(struct trace_thread *thread, uint64_t pc)
{
    struct trace_slot *slot = thread->slot;
    slot->answer = trace_image_look_at(thread->image, thread->tid, pc);
    slot->question = 0;
    trace_wake(&slot->progress, &slot->is_waiting);
}

static void retire(struct trace_roster *roster, struct roster_entry *entry)
{
    struct trace_thread *thread = &entry->thread;
    struct trace_context *context = roster->context;
    trace_thread_finish(thread, entry->last_seen_alive);
    profile_change_thread(context->timeline.profile, thread->id)->end =
        MAX(thread->calls.time, trace_context_time(context, entry->last_seen_alive));
    struct trace_slot *slot = thread->slot;
    drop_thread(roster, thread);
    roster->has_slot[slot - context->memory->slots] = false;
    slot->question = 0;
    slot->is_waiting = false;
    slot->state = TRACE_SLOT_FREE;
}

bool trace_roster_serve(struct trace_roster *roster)
{
    // Whatever was written before an end, a question or a fork has to be read before that is.
    uint64_t now = trace_context_read_clock(roster->context);
    vector_for_each (entry, &roster->entries) {
        entry->has_ended |= trace_life_is_over(&entry->thread.slot->life);
        entry->last_seen_alive = entry->has_ended ? entry->last_seen_alive : now;
        entry->question = entry->thread.slot->question;
    }
    look_for_ended_images(roster);
    SCOPED(vector_guard) struct newcomers newcomers = { 0 };
    find_newcomers(roster, &newcomers);
    vector_for_each (entry, &roster->entries)
        trace_thread_read(&entry->thread);
    vector_for_each (newcomer, &newcomers)
        admit(roster, newcomer->slot);

    size_t kept = 0;
    vector_for_each (entry, &roster->entries) {
        if (entry->has_ended) {
            retire(roster, entry);
            continue;
        }
        if (entry->question)
            answer(&entry->thread, entry->question);
        if (entry != &roster->entries.items[kept++])
            roster->entries.items[kept - 1] = *entry;
    }
    roster->entries.count = kept;
    drop_ended_images(roster);
    return newcomers.count > 0;
}

void trace_roster_finish(struct trace_roster *roster)
{
    // The second round sees the ends of those that the first has found.
    if (trace_roster_serve(roster))
        trace_roster_serve(roster);
    trace_roster_read_names(roster);
    vector_for_each (entry, &roster->entries) {
        trace_thread_finish(&entry->thread, entry->last_seen_alive);
        trace_wake(&entry->thread.slot->progress, &entry->thread.slot->is_waiting);
    }
}

void trace_roster_read_names(struct trace_roster *roster)
{
    struct profile *profile = roster->context->timeline.profile;
    vector_for_each (entry, &roster->entries) {
        const struct trace_thread *thread = &entry->thread;
        struct thread_stat stat;
        if (!procfs_stat((struct thread_id){ (pid_t)thread->image->pid, (pid_t)thread->tid },
                         &stat) ||
            trace_life_is_over(&thread->slot->life))
            continue;
        profile_rename_thread(profile, thread->id, stat.name, 0);
    }
}

void trace_roster_copy_rows(struct trace_roster *roster, struct copier *copier)
{
    if (roster->admitted)
        copy_thread(copier, 0); // a trace with no thread passes for one in which nothing ran
    vector_for_each (entry, &roster->entries)
        entry->thread.calls.log.thread = entry->thread.id = copy_thread(copier, entry->thread.id);
    map_for_each (entry, &roster->images) {
        struct trace_image *image = entry->value;
        image->process = copy_row(copier, ROWS(processes), image->process);
    }
}
