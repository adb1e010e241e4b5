#include "profile/query/tables/locks.h"

#include "base/hash.h"
#include "base/text.h"
#include "profile/waits.h"

/** These bits of a variable's address are the same in each process and run. */
#define WITHIN_PAGE 0xfff

void hot_locks_deinit(struct hot_locks *locks)
{
    vector_for_each (lock, locks) {
        free(lock->name);
        vector_deinit(&lock->waiters);
        vector_deinit(&lock->holders);
    }
    vector_deinit(locks);
}

static struct lock_key lock_key_of(const struct profile *profile, const struct profile_wait *wait)
{
    if (wait->name)
        return (struct lock_key){ 0, wait->avma & WITHIN_PAGE, wait->name, wait->kind };
    return (struct lock_key){ thread_process_key(&profile->threads.items[wait->thread]), wait->avma,
                              0, wait->kind };
}

/** The innermost of the program's own; else the innermost outside of the library that waits. */
static const struct profile_place *find_call_site(const struct query *query, const bool *is_own,
                                                  stack_id stack)
{
    const struct profile *profile = query->profile;
    const struct byte_vector *roles = &query->resolver.shaper.roles;
    const struct profile_place *innermost = NULL, *outside = NULL;
    module_id library = 0;
    for (; stack != STACK_ROOT; stack = profile->stacks.items[stack].parent) {
        frame_id id = profile->stacks.items[stack].frame;
        const struct profile_frame *frame = &profile->frames.items[id];
        if (frame_kind_is_state(frame->kind) || frame->kind == FRAME_KIND_KERNEL)
            continue;
        size_t count;
        const struct profile_place *places = places_of_frame(&query->resolver.places, id, &count);
        while (count--) {
            const struct profile_place *place = &places[count];
            if (roles->count && roles->items[place->function] == SHAPE_HIDDEN)
                continue;
            if (is_own[place->function])
                return place;
            library = innermost ? library : frame->module;
            innermost = innermost ?: place;
            outside = outside ?: frame->module != library ? place : NULL;
        }
    }
    return outside ?: innermost;
}

static name_id name_of_site(struct query *query, const struct profile_place *place)
{
    return place ? name_of_place(&query->names, place)
                 : names_intern_state(&query->names, "[unknown]", FRAME_KIND_UNKNOWN);
}

static struct lock_party waiter_of(struct query *query, const bool *is_own,
                                   const struct profile_wait *wait)
{
    const struct profile_place *place = find_call_site(query, is_own, wait->stack);
    uint32_t line = place ? place->line : 0;
    return (struct lock_party){ name_of_site(query, place), .file = line ? place->file : 0, line };
}

static struct lock_party holder_of(struct query *query, const bool *is_own,
                                   const struct profile_wait *wait)
{
    const struct profile *profile = query->profile;
    if (wait->holder == NO_THREAD)
        return (struct lock_party){ name_of_site(query, NULL), .is_free = wait->holder_stack };
    struct lock_party holder = { .function = name_of_site(
                                     query, find_call_site(query, is_own, wait->holder_stack)) };
    const struct profile_frame *leaf =
        &profile->frames.items[profile->stacks.items[wait->holder_stack].frame];
    holder.thread = profile->threads.items[wait->holder].name;
    holder.state = leaf->kind == FRAME_KIND_BLOCKED
                       ? name_of_place(&query->names, &profile->places.items[leaf->first_place])
                       : names_intern(&query->names, "[running]");
    return holder;
}

struct kept query_keep_wait(struct query *query, const struct profile_wait *wait)
{
    struct profile_sample sample = sample_of_wait(wait, query->measure.id);
    return query_keep(query, &sample);
}

void lock_walk_init(struct lock_walk *walk, struct query *query)
{
    *walk = (struct lock_walk){ .query = query };
    if (query->profile->waits.count)
        walk->is_own = query_own_functions(query);
}

void lock_walk_deinit(struct lock_walk *walk)
{
    hot_locks_deinit(&walk->locks);
    free(walk->is_own);
    vector_deinit(&walk->keys);
    id_index_deinit(&walk->by_key);
}

static uint32_t intern_lock(struct lock_walk *walk, const struct profile_wait *wait)
{
    const struct profile *profile = walk->query->profile;
    struct lock_key key = lock_key_of(profile, wait);
    uint64_t hash = secret_hash_bytes(&key, sizeof key);
    id_index_for_each_match (id, &walk->by_key, hash)
        if (!memcmp(&walk->keys.items[id], &key, sizeof key))
            return id;
    id_index_add(&walk->by_key, hash, walk->keys.count);
    vector_push(&walk->keys, key);
    vector_push(&walk->locks,
                { wait->kind, .name = wait_object_name(profile, wait->name, wait->avma) });
    return (uint32_t)walk->locks.count - 1;
}

bool lock_walk_next(struct lock_walk *walk, struct kept_wait *ret)
{
    struct query *query = walk->query;
    while (walk->position < query->profile->waits.count) {
        const struct profile_wait *wait = &query->profile->waits.items[walk->position++];
        struct kept kept = query_keep_wait(query, wait);
        if (!kept.path)
            continue;
        *ret = (struct kept_wait){ wait,
                                   kept.path,
                                   kept.weight,
                                   intern_lock(walk, wait),
                                   waiter_of(query, walk->is_own, wait),
                                   holder_of(query, walk->is_own, wait),
                                   wait_is_for_lock(wait->kind) };
        return true;
    }
    return false;
}

static int compare_parties(const struct lock_party *a, const struct lock_party *b)
{
    int by_place = COMPARE(a->function, b->function) ?: COMPARE(a->file, b->file) ?: COMPARE(a->line, b->line);
    int by_holder = COMPARE(a->thread, b->thread) ?: COMPARE(a->state, b->state) ?: COMPARE(a->is_free, b->is_free);
    return by_place ?: by_holder;
}

static void add_party(struct lock_parties *parties, struct lock_party party, uint64_t weight)
{
    size_t at = 0;
    while (at < parties->count && compare_parties(&parties->items[at], &party))
        at++;
    if (at == parties->count)
        vector_push(parties, party);
    parties->items[at].total += weight;
}

static int compare_by_total(const void *left, const void *right)
{
    const struct lock_party *a = left, *b = right;
    return COMPARE(b->total, a->total) ?: compare_parties(a, b);
}

static int compare_locks(const void *left, const void *right)
{
    const struct hot_lock *a = left, *b = right;
    return COMPARE(wait_is_for_lock(b->kind), wait_is_for_lock(a->kind)) ?: COMPARE(b->total, a->total) ?: strcmp(a->name, b->name);
}

void query_locks(struct query *query, struct hot_locks *ret)
{
    SCOPED(lock_walk_deinit) struct lock_walk walk;
    lock_walk_init(&walk, query);
    for (struct kept_wait each; lock_walk_next(&walk, &each);) {
        struct hot_lock *lock = &walk.locks.items[each.lock];
        lock->total += each.weight;
        add_party(&lock->waiters, each.waiter, each.weight);
        if (each.has_holder)
            add_party(&lock->holders, each.holder, each.weight);
    }
    *ret = walk.locks;
    walk.locks = (struct hot_locks){ 0 };
    vector_sort(ret, compare_locks);
    vector_for_each (lock, ret) {
        ret->lock_count += wait_is_for_lock(lock->kind);
        vector_sort(&lock->waiters, compare_by_total);
        vector_sort(&lock->holders, compare_by_total);
    }
}

char *describe_lock(const struct hot_lock *lock)
{
    return lock->kind == WAIT_GIL ? xstrdup(lock->name)
                                  : xasprintf("%s %s", wait_kind_name(lock->kind), lock->name);
}

char *describe_waiter(const struct query *query, const struct lock_party *waiter)
{
    char *text = xasprintf("waits in %s", name_text(&query->names, waiter->function));
    if (waiter->line)
        text_append(&text, " ", "at %s:%u", basename(profile_string(query->profile, waiter->file)),
                    waiter->line);
    return text;
}

char *describe_holder(const struct query *query, const struct lock_party *holder)
{
    if (!holder->state)
        return xstrdup(holder->is_free ? "free, but a waiter had yet to run" : "holder unknown");
    return xasprintf("held by %s in %s %s", profile_string(query->profile, holder->thread),
                     name_text(&query->names, holder->function),
                     name_text(&query->names, holder->state));
}
