#include "pgo/blocks.h"

/** NULL where `svma` lies before the first. */
static struct instruction *instruction_at(const struct instructions *code, uint64_t svma)
{
    size_t count = vector_count_up_to(code, svma, svma);
    return count ? &code->items[count - 1] : NULL;
}

static void decode(const struct elf_file *file, struct address_range function,
                   struct instructions *code)
{
    bool starts_block = true;
    for (uint64_t svma = function.start; svma < function.end;) {
        struct transfer transfer = transfer_at(file, svma);
        if (!transfer.size)
            return;
        vector_push(code, { svma, transfer, .starts_block = starts_block });
        starts_block = transfer.kind != TRANSFER_NONE && transfer.kind != TRANSFER_CALL;
        svma += transfer.size;
    }
}

/** Those of a jump table are not known, but most of them follow a jump. */
static void mark_targets(struct instructions *code)
{
    vector_for_each (instruction, code) {
        const struct transfer *transfer = &instruction->transfer;
        struct instruction *target =
            transfer->kind >= TRANSFER_JUMP ? instruction_at(code, transfer->to.svma) : NULL;
        if (target && target->svma == transfer->to.svma)
            target->starts_block = true;
    }
}

static void share_samples(const struct hits *leaves, struct instruction *block, size_t count)
{
    const struct instruction *last = &block[count - 1];
    struct hits hits = hits_within(
        leaves, (struct address_range){ block->svma, last->svma + last->transfer.size });
    double samples = 0;
    vector_for_each (hit, &hits)
        samples += hit->samples;
    for (size_t i = 0; i < count; i++)
        block[i].heat = samples / (double)count;
}

void blocks_estimate(const struct binary *binary, struct address_range function,
                     struct instructions *ret)
{
    ret->count = 0;
    decode(binary->module->file, function, ret);
    mark_targets(ret);
    for (size_t first = 0, end = 1; first < ret->count; end++) {
        if (end == ret->count || ret->items[end].starts_block) {
            share_samples(&binary->leaves, &ret->items[first], end - first);
            first = end;
        }
    }
}
