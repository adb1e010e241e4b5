#include "perf/data/deferred_chains.h"

#include <linux/perf_event.h>

#include "base/alloc.h"
#include "base/vector.h"
#include "source/event_payload.h"

/** A million samples. Past that, one goes without its chain. */
#define MAX_HELD_BYTES (256 * MIB)

/** A thread's latest time in the kernel. */
struct visit {
    uint64_t cookie;
    VECTOR(struct event *) waiting;
    /** Empty until it has come. It stays, since a sample can be taken after it was written. */
    struct byte_vector chain;
};

static size_t size_of_copy(const struct event *sample)
{
    return sizeof *sample + event_payload_size(sample);
}

static void give(struct deferred_chains *chains, const struct visit *visit, struct event *sample)
{
    sample->sample.user_chain = (struct span){ visit->chain.items, visit->chain.count };
    sample->sample.lacks_user_part = !visit->chain.count;
    chains->give(sample, chains->context);
}

static void give_waiting(struct deferred_chains *chains, struct visit *visit)
{
    vector_for_each (sample, &visit->waiting) {
        chains->held_bytes -= size_of_copy(*sample);
        (*sample)->sample.taken_at = (*sample)->time;
        give(chains, visit, *sample);
        free(*sample);
    }
    visit->waiting.count = 0;
}

/** A new cookie tells that the chain of the old one was lost. */
static struct visit *enter_visit(struct deferred_chains *chains, uint32_t tid, uint64_t cookie)
{
    struct visit *visit = map_get(&chains->by_tid, tid);
    if (!visit) {
        visit = xcalloc(1, sizeof *visit);
        map_put(&chains->by_tid, tid, visit);
    }
    if (visit->cookie != cookie) {
        give_waiting(chains, visit);
        visit->cookie = cookie;
        visit->chain.count = 0;
    }
    return visit;
}

void deferred_chains_add_sample(struct deferred_chains *chains, struct event *sample,
                                uint64_t cookie)
{
    struct visit *visit = enter_visit(chains, sample->tid, cookie);
    if (visit->chain.count || chains->held_bytes > MAX_HELD_BYTES) {
        give(chains, visit, sample);
        return;
    }
    size_t size = size_of_copy(sample);
    struct event *copy = xmalloc(size);
    *copy = *sample;
    event_stow_payload(copy, (uint8_t *)(copy + 1));
    vector_push(&visit->waiting, copy);
    chains->held_bytes += size;
}

void deferred_chains_add_record(struct deferred_chains *chains, uint32_t tid, struct span record)
{
    struct cursor body = cursor_at(record, sizeof(struct perf_event_header));
    struct visit *visit = enter_visit(chains, tid, cursor_u64(&body));
    uint64_t count = cursor_u64(&body);
    struct span chain = cursor_span(&body, MIN(count, UINT16_MAX) * sizeof(uint64_t));
    visit->chain.count = 0;
    vector_append(&visit->chain, chain.data, chain.size);
    give_waiting(chains, visit);
}

static void visit_destroy(struct visit *visit)
{
    vector_free_all(&visit->waiting);
    vector_deinit(&visit->chain);
    free(visit);
}

void deferred_chains_end_thread(struct deferred_chains *chains, uint32_t tid)
{
    struct visit *visit = map_remove(&chains->by_tid, tid);
    if (!visit)
        return;
    give_waiting(chains, visit);
    visit_destroy(visit);
}

void deferred_chains_flush(struct deferred_chains *chains)
{
    map_for_each (entry, &chains->by_tid)
        give_waiting(chains, entry->value);
}

void deferred_chains_deinit(struct deferred_chains *chains)
{
    map_for_each (entry, &chains->by_tid)
        visit_destroy(entry->value);
    map_deinit(&chains->by_tid);
}
