#include "runtime/java/moves.h"

#include "unwind/aarch64_effect.h"
#include "unwind/x86_effect.h"

#define WORD ((int64_t)sizeof(uint64_t))

static struct move x86_move(struct x86_effect effect)
{
    switch (effect.action) {
    case X86_CALL:
        return (struct move){ .kind = MOVE_CALL };
    case X86_JUMP:
        return (struct move){ MOVE_JUMP, .target = effect.target };
    case X86_TAIL_CALL:
    case X86_TABLE_JUMP:
    case X86_INDIRECT_JUMP:
        return (struct move){ .kind = MOVE_JUMP };
    case X86_BRANCH:
        return (struct move){ MOVE_BRANCH, .target = effect.target };
    case X86_RETURN:
        return (struct move){ .kind = MOVE_RETURN };
    case X86_DEAD_END:
        return (struct move){ .kind = MOVE_DEAD_END };
    case X86_ADD_SP:
        return (struct move){ .sp_change = effect.amount };
    case X86_PUSH_FP:
        return (struct move){ MOVE_SAVE_FP, .slot = -WORD, .sp_change = -WORD };
    case X86_STORE_FP:
        return (struct move){ MOVE_SAVE_FP, .slot = effect.amount };
    case X86_POP_FP:
        return (struct move){ MOVE_RESTORE_FP, .sp_change = WORD };
    case X86_FP_FROM_SP:
        return (struct move){ MOVE_SET_FP, .slot = effect.amount };
    case X86_LEAVE:
        return (struct move){ .kind = MOVE_LEAVE };
    default:
        return (struct move){ 0 };
    }
}

static struct move a64_transfer(struct a64_effect effect)
{
    struct move move = { .slot = effect.amount, .sp_change = effect.step };
    if (effect.first == A64_FP && effect.second == A64_LINK) {
        move.kind = effect.action == A64_STORE ? MOVE_SAVE_FP : MOVE_RESTORE_FP;
    } else if (effect.action == A64_STORE) {
        move.kind = MOVE_STORE;
        move.stored = effect.second;
        move.slot += WORD;
    }
    return move;
}

static struct move a64_move(struct a64_effect effect, uint64_t avma)
{
    uint64_t target = avma + (uint64_t)effect.amount;
    switch (effect.action) {
    case A64_CALL:
        return (struct move){ .kind = MOVE_CALL };
    case A64_JUMP:
        return (struct move){ MOVE_JUMP, .target = target };
    case A64_INDIRECT_JUMP:
        return (struct move){ .kind = MOVE_JUMP };
    case A64_BRANCH:
        return (struct move){ MOVE_BRANCH, .target = target };
    case A64_RETURN:
        return (struct move){ .kind = MOVE_RETURN };
    case A64_DEAD_END:
        return (struct move){ .kind = MOVE_DEAD_END };
    case A64_ADD:
        if (effect.first == A64_SP && effect.base == A64_SP)
            return (struct move){ .sp_change = effect.amount };
        if (effect.first == A64_SP && effect.base == A64_FP)
            return (struct move){ .kind = MOVE_LEAVE };
        if (effect.first == A64_FP && effect.base == A64_SP)
            return (struct move){ MOVE_SET_FP, .slot = effect.amount };
        return (struct move){ 0 };
    case A64_LOAD:
    case A64_STORE:
        return effect.base == A64_SP ? a64_transfer(effect) : (struct move){ 0 };
    default:
        return (struct move){ 0 };
    }
}

struct move move_at(const struct arch *arch, struct code_space *space, uint64_t avma)
{
    struct move move;
    if (arch->link) {
        struct cursor code = cursor_over(space->ops->code_at(space, avma));
        move = a64_move(a64_effect_of(cursor_u32(&code)), avma);
        move.next = avma + A64_SIZE;
    } else {
        struct x86_effect effect = x86_effect_at(arch, space, avma);
        move = x86_move(effect);
        move.next = effect.next;
    }
    return move;
}
