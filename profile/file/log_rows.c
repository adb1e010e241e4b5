// The stored rows of a profile's logs.
#include "base/alloc.h"
#include "base/cursor.h"
#include "profile/file/row_codecs.h"

void get_rename(const struct profile *profile, const struct file_ids *ids, size_t index,
                union cell *row)
{
    const struct profile_rename *rename = &profile->renames.items[index];
    row[0].number = rename->time;
    row[1].number = STORED(threads, rename->thread);
    row[2].number = STORED(strings, rename->old_name);
}

bool put_rename(struct profile *profile, const union cell *row)
{
    vector_push(&profile->renames, { row[0].number, row[1].number, row[2].number });
    return REFERS(row[1], threads) && REFERS(row[2], strings);
}

void get_sample(const struct profile *profile, const struct file_ids *ids, size_t index,
                union cell *row)
{
    const struct profile_sample *sample = &profile->samples.items[index];
    row[0].number = sample->time;
    row[1].number = sample->weight;
    row[2].number = STORED(stacks, sample->stack);
    row[3].number = STORED(threads, sample->thread);
    row[4].number = sample->kind;
    row[5].number = sample->state;
    row[6].number = sample->measure;
}

bool put_sample(struct profile *profile, const union cell *row)
{
    struct profile_sample sample = {
        .time = row[0].number,
        .weight = row[1].number,
        .stack = row[2].number,
        .thread = row[3].number,
        .kind = row[4].number,
        .state = row[5].number,
        .measure = row[6].number,
    };
    // Assigning bit-fields reads the new page before it writes it, and so faults it twice.
    vector_append(&profile->samples, &sample, 1);
    return REFERS(row[2], stacks) && REFERS(row[3], threads) && row[4].number < STACK_KIND_COUNT &&
           row[5].number < SAMPLE_STATE_COUNT && REFERS(row[6], measures);
}

void get_wait(const struct profile *profile, const struct file_ids *ids, size_t index,
              union cell *row)
{
    const struct profile_wait *wait = &profile->waits.items[index];
    row[0].number = wait->time;
    row[1].number = wait->weight;
    row[2].number = STORED(stacks, wait->stack);
    row[3].number = STORED(threads, wait->thread);
    row[4].number = wait->is_instant;
    row[5].number = wait->kind;
    row[6].number = wait->avma;
    row[7].number = STORED(strings, wait->name);
    row[8].number = wait->holder == NO_THREAD ? 0 : STORED(threads, wait->holder) + 1;
    row[9].number = STORED(stacks, wait->holder_stack);
}

bool put_wait(struct profile *profile, const union cell *row)
{
    struct profile_wait wait = {
        .time = row[0].number,
        .weight = row[1].number,
        .stack = row[2].number,
        .thread = row[3].number,
        .is_instant = row[4].number,
        .kind = row[5].number < WAIT_KIND_COUNT ? (enum wait_kind)row[5].number : WAIT_UNKNOWN,
        .avma = row[6].number,
        .name = row[7].number,
        .holder = row[8].number ? row[8].number - 1 : NO_THREAD,
        .holder_stack = row[9].number,
    };
    vector_push(&profile->waits, wait);
    return REFERS(row[2], stacks) && REFERS(row[3], threads) && REFERS(row[7], strings) &&
           row[8].number <= profile->threads.count && REFERS(row[9], stacks);
}

void get_call_sum(const struct profile *profile, const struct file_ids *ids, size_t index,
                  union cell *row)
{
    const struct profile_call_sum *sum = &profile->call_sums.items[index];
    row[0].number = STORED(threads, sum->thread);
    row[1].number = STORED(stacks, sum->stack);
    row[2].number = sum->self;
    row[3].number = sum->stats.calls;
    row[4].number = sum->stats.longest;
    row[5].number = sum->stats.duration - sum->stats.longest;
}

bool put_call_sum(struct profile *profile, const union cell *row)
{
    struct call_stats stats = { .calls = row[3].number,
                                .longest = row[4].number,
                                .duration = row[4].number + row[5].number };
    vector_push(&profile->call_sums, { row[0].number, row[1].number, row[2].number, stats });
    return REFERS(row[0], threads) && REFERS(row[1], stacks);
}

void get_call_block(const struct profile *profile, const struct file_ids *ids, size_t index,
                    union cell *row)
{
    const struct profile_call_block *block = &profile->call_blocks.items[index];
    row[0].number = STORED(threads, block->thread);
    row[1].bytes = &block->codes;
    row[2].bytes = &block->times;
}

static struct byte_vector copy_bytes(union cell cell)
{
    struct cursor bytes = cursor_over((struct span){ cell.counted_bytes, ULEB_MAX_SIZE });
    size_t size = cursor_uleb(&bytes);
    return (struct byte_vector){ xmemdup(bytes.at, size), size, size };
}

bool put_call_block(struct profile *profile, const union cell *row)
{
    vector_push(&profile->call_blocks, { row[0].number, copy_bytes(row[1]), copy_bytes(row[2]) });
    return REFERS(row[0], threads);
}

void get_block(const struct profile *profile, const struct file_ids *ids, size_t index,
               union cell *row)
{
    const struct profile_block *block = &profile->blocks.items[index];
    row[0].number = block->time;
    row[1].number = block->number;
    row[2].number = block->size;
    row[3].number = block->weight == block->size ? 0 : block->weight;
    row[4].number = STORED(stacks, block->stack);
    row[5].number = STORED(threads, block->thread);
    row[6].number = block->change;
    row[7].number = block->kind;
}

bool put_block(struct profile *profile, const union cell *row)
{
    vector_push(&profile->blocks, { .time = row[0].number,
                                    .number = row[1].number,
                                    .size = row[2].number,
                                    .weight = row[3].number ?: row[2].number,
                                    .stack = row[4].number,
                                    .thread = row[5].number,
                                    .change = row[6].number,
                                    .kind = row[7].number });
    return REFERS(row[4], stacks) && REFERS(row[5], threads) &&
           row[6].number < BLOCK_CHANGE_COUNT && row[7].number < STACK_KIND_COUNT;
}

void get_resident(const struct profile *profile, const struct file_ids *ids, size_t index,
                  union cell *row)
{
    (void)ids;
    row[0].number = profile->residents.items[index].time;
    row[1].number = profile->residents.items[index].bytes;
}

bool put_resident(struct profile *profile, const union cell *row)
{
    vector_push(&profile->residents, { row[0].number, row[1].number });
    return true;
}

void get_marker(const struct profile *profile, const struct file_ids *ids, size_t index,
                union cell *row)
{
    const struct profile_marker *marker = &profile->markers.items[index];
    row[0].number = marker->start;
    row[1].number = marker->end - marker->start;
    row[2].number = STORED(strings, marker->name);
    row[3].number = STORED(strings, marker->detail);
    row[4].number = marker->thread == NO_THREAD ? 0 : STORED(threads, marker->thread) + 1;
}

bool put_marker(struct profile *profile, const union cell *row)
{
    struct profile_marker marker = {
        .start = row[0].number,
        .end = row[0].number + row[1].number,
        .name = row[2].number,
        .detail = row[3].number,
        .thread = row[4].number ? row[4].number - 1 : NO_THREAD,
    };
    vector_push(&profile->markers, marker);
    return REFERS(row[2], strings) && REFERS(row[3], strings) &&
           row[4].number <= profile->threads.count;
}
