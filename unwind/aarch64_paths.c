#include "unwind/aarch64_paths.h"

#include "base/hash.h"

#define FIRST_KEPT_BY_CALLS 19
#define WORD 8

static const struct a64_value unknown = { A64_UNKNOWN, 0 };

uint32_t a64_instruction_at(struct code_space *space, uint64_t avma)
{
    struct cursor code = cursor_over(space->ops->code_at(space, avma));
    return avma % A64_SIZE ? 0 : cursor_u32(&code);
}

struct a64_effect a64_effect_at(struct code_space *space, uint64_t avma)
{
    return a64_effect_of(a64_instruction_at(space, avma));
}

uint64_t a64_stub_slot(struct code_space *space, uint64_t avma)
{
    // [bti c]; adrp x16, page; ldr x17, [x16, offset]
    avma += a64_effect_at(space, avma).action == A64_PADDING ? A64_SIZE : 0;
    struct a64_effect page = a64_effect_at(space, avma);
    struct a64_effect load = a64_effect_at(space, avma + A64_SIZE);
    if (page.action != A64_SET_PAGE || page.first != 16 || load.action != A64_LOAD ||
        load.base != 16 || load.first != 17)
        return 0;
    return (avma & ~UINT64_C(0xfff)) + (uint64_t)(page.amount + load.amount);
}

void a64_explorer_init(struct a64_explorer *explorer, struct code_space *space,
                       struct code_address start, int most_instructions)
{
    struct a64_effect before = a64_effect_at(space, start.avma - A64_SIZE);
    explorer->space = space;
    explorer->window = (struct span){ 0 };
    explorer->window_avma = 0;
    explorer->instructions_left = most_instructions;
    explorer->is_incomplete = false;
    memset(explorer->visited, 0, sizeof explorer->visited);
    explorer->pending_count = 1;
    explorer->pending[0] = (struct a64_path){
        .avma = start.avma,
        .registers = { [A64_FP] = { A64_START_FP, 0 },
                       [A64_LINK] = { start.is_return ? A64_UNKNOWN : A64_START_LINK, 0 },
                       [A64_SP] = { A64_START_SP, 0 } },
        .has_popped = before.base == A64_SP &&
                      (before.step > 0 ||
                       (before.action == A64_ADD && before.first == A64_SP && before.amount > 0)),
    };
}

bool a64_next_path(struct a64_explorer *explorer, struct a64_path *ret)
{
    if (!explorer->pending_count)
        return false;
    *ret = explorer->pending[--explorer->pending_count];
    return true;
}

static void fork_path(struct a64_explorer *explorer, const struct a64_path *path, uint64_t target)
{
    uint32_t *slot = &explorer->visited[hash_u64(target) % A64_VISITED_SLOTS];
    if (*slot == (uint32_t)target)
        return;
    if (explorer->pending_count == A64_MAX_PENDING_PATHS) {
        explorer->is_incomplete = true;
        return;
    }
    *slot = (uint32_t)target;
    explorer->pending[explorer->pending_count] = *path;
    explorer->pending[explorer->pending_count++].avma = target;
}

static uint32_t fetch(struct a64_explorer *explorer, uint64_t avma)
{
    uint64_t offset = avma - explorer->window_avma;
    if (offset >= explorer->window.size || explorer->window.size - offset < A64_SIZE) {
        explorer->window = explorer->space->ops->code_at(explorer->space, avma);
        explorer->window_avma = avma;
    }
    struct cursor code = cursor_at(explorer->window, avma - explorer->window_avma);
    return cursor_u32(&code);
}

static struct a64_value plus(struct a64_value value, int64_t amount)
{
    bool is_sum = value.base == A64_NUMBER || value.base == A64_START_SP ||
                  value.base == A64_START_FP || amount == 0;
    return is_sum && !__builtin_add_overflow(value.offset, amount, &value.offset) ? value : unknown;
}

static struct a64_value load(struct a64_path *path, struct a64_value slot)
{
    if (a64_same(slot, path->link_saved_at)) {
        path->link_saved_at = unknown;
        return (struct a64_value){ A64_START_LINK, 0 };
    }
    if (a64_same(slot, path->fp_saved_at)) {
        path->fp_saved_at = unknown;
        return (struct a64_value){ A64_START_FP, 0 };
    }
    if (slot.base != A64_START_SP && slot.base != A64_START_FP)
        return unknown;
    return (struct a64_value){ slot.base == A64_START_SP ? A64_AT_SP : A64_AT_FP, slot.offset };
}

static void access_word(struct a64_path *path, bool loads, uint8_t number, struct a64_value slot)
{
    struct a64_value *value = &path->registers[number];
    if (loads && number != A64_FP && number != A64_LINK && a64_same(slot, path->link_saved_at))
        *value = (struct a64_value){ A64_START_LINK, 0 }; // only a look at it
    else if (loads)
        *value = number == A64_NONE ? unknown : load(path, slot);
    else if (value->base == A64_START_LINK && path->link_saved_at.base == A64_UNKNOWN)
        path->link_saved_at = slot;
    else if (a64_same(*value, (struct a64_value){ A64_START_FP, 0 }) &&
             path->fp_saved_at.base == A64_UNKNOWN)
        path->fp_saved_at = slot;
}

static void access_memory(struct a64_path *path, struct a64_effect effect)
{
    struct a64_value *base = &path->registers[effect.base];
    struct a64_value slot = effect.is_opaque ? unknown : plus(*base, effect.amount);
    *base = plus(*base, effect.step);
    access_word(path, effect.action == A64_LOAD, effect.first, slot);
    access_word(path, effect.action == A64_LOAD, effect.second, plus(slot, WORD));
}

static struct a64_value result_of(const struct a64_path *path, struct a64_effect effect)
{
    struct a64_value second = path->registers[effect.second];
    if (effect.action == A64_SET)
        return plus((struct a64_value){ A64_NUMBER, 0 }, effect.amount);
    if (effect.action == A64_ADD)
        return plus(path->registers[effect.base], effect.amount);
    if (effect.action == A64_ADD_REGISTER && second.base == A64_NUMBER)
        return plus(path->registers[effect.base], second.offset * effect.amount);
    return unknown;
}

struct a64_effect a64_run(struct a64_explorer *explorer, struct a64_path *path)
{
    bool is_exhausted = --explorer->instructions_left < 0;
    uint64_t here = path->avma;
    struct a64_effect effect = a64_effect_of(is_exhausted ? 0 : fetch(explorer, here));
    struct a64_value sp = path->registers[A64_SP];
    path->avma += A64_SIZE;
    switch (effect.action) {
    case A64_CALL:
        path->calls++;
        path->has_popped = false;
        memset(path->registers, 0, FIRST_KEPT_BY_CALLS * sizeof *path->registers);
        path->registers[A64_LINK] = unknown;
        break;
    case A64_BRANCH:
        path->has_popped = false;
        __attribute__((fallthrough));
    case A64_JUMP:
        fork_path(explorer, path, here + (uint64_t)effect.amount);
        break;
    case A64_LOAD:
    case A64_STORE:
        access_memory(path, effect);
        break;
    default:
        if (effect.first != A64_NONE)
            path->registers[effect.first] = result_of(path, effect);
    }
    explorer->is_incomplete |= is_exhausted || effect.action == A64_INDIRECT_JUMP;
    path->has_popped |=
        path->registers[A64_SP].base == sp.base && path->registers[A64_SP].offset > sp.offset;
    return effect;
}
