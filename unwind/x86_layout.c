// Both analyses follow every path from their start, and track only the stack and frame pointers.
// They trust the ABI: a call changes neither, and the frame pointer is restored before a return.
#include "unwind/x86_layout.h"

#include "base/hash.h"
#include "unwind/x86_effect.h"

#define MAX_INSTRUCTIONS 4096
#define MAX_SWITCH_INSTRUCTIONS 128
#define MAX_PENDING_PATHS 128
#define VISITED_SLOTS 1024
#define MAX_EPILOGUE_INSTRUCTIONS 4
#define STACK_ALIGNMENT 16

/** A value as an offset from what a register held at the start. */
struct value {
    enum {
        UNKNOWN,
        START_SP,
        START_FP
    } base;
    int64_t offset;
};

struct path {
    uint64_t avma;
    struct value sp;
    struct value fp;
    /** Where this path saved the frame pointer with which it started. */
    struct value fp_saved_at;
    /** Where it restored the frame pointer from, if that was saved before the start. */
    struct value fp_restored_from;
    /** The stack pointer at its first call. That, or any later one, may never return. */
    struct value sp_at_call;
    unsigned calls;
    bool just_called;
    /** It has taken something off the stack since its last call or branch, as an epilogue does. */
    bool has_popped;
};

struct explorer {
    const struct arch *arch;
    struct code_space *space;
    int instructions_left;
    /** Some path could not be followed to its end. */
    bool is_incomplete;
    size_t pending_count;
    struct path pending[MAX_PENDING_PATHS];
    /** Targets of jumps. One that is forgotten only costs time. */
    uint64_t visited[VISITED_SLOTS];
};

static bool same(struct value a, struct value b)
{
    return a.base != UNKNOWN && a.base == b.base && a.offset == b.offset;
}

static struct value plus(struct value value, int64_t amount)
{
    return (struct value){ value.base, value.offset + amount };
}

static void explorer_init(struct explorer *explorer, const struct arch *arch,
                          struct code_space *space, struct code_address start)
{
    explorer->arch = arch;
    explorer->space = space;
    explorer->instructions_left = MAX_INSTRUCTIONS;
    explorer->is_incomplete = false;
    memset(explorer->visited, 0, sizeof explorer->visited);
    explorer->pending_count = 1;
    explorer->pending[0] = (struct path){
        .avma = start.avma,
        .sp = { START_SP, 0 },
        .fp = { START_FP, 0 },
        .sp_at_call = { start.is_return ? START_SP : UNKNOWN, 0 },
        .calls = start.is_return,
        .just_called = start.is_return,
    };
}

static void fork_path(struct explorer *explorer, const struct path *path, uint64_t target)
{
    uint64_t *slot = &explorer->visited[hash_u64(target) % VISITED_SLOTS];
    if (*slot == target || explorer->pending_count == MAX_PENDING_PATHS)
        return;
    *slot = target;
    explorer->pending[explorer->pending_count] = *path;
    explorer->pending[explorer->pending_count++].avma = target;
}

static bool next_path(struct explorer *explorer, struct path *ret)
{
    if (!explorer->pending_count)
        return false;
    *ret = explorer->pending[--explorer->pending_count];
    return true;
}

static void save_fp(struct path *path, struct value slot)
{
    if (path->fp_saved_at.base == UNKNOWN && same(path->fp, (struct value){ START_FP, 0 }))
        path->fp_saved_at = slot;
}

static void restore_fp(struct path *path, struct value slot)
{
    bool is_own = same(slot, path->fp_saved_at);
    path->fp = (struct value){ is_own ? START_FP : UNKNOWN, 0 };
    if (is_own)
        path->fp_saved_at.base = UNKNOWN;
    else
        path->fp_restored_from = slot;
}

/** Runs one instruction. Returns its action, or X86_DEAD_END where the path has no way on. */
static enum x86_action run(struct explorer *explorer, struct path *path)
{
    if (--explorer->instructions_left < 0) {
        explorer->is_incomplete = true;
        return X86_DEAD_END;
    }
    int64_t word = explorer->arch->address_size;
    struct x86_effect effect = x86_effect_at(explorer->arch, explorer->space, path->avma);

    path->just_called = effect.action == X86_CALL;
    path->avma = effect.next;
    if (effect.action == X86_CALL || effect.action == X86_BRANCH)
        path->has_popped = false;
    else if (effect.action == X86_POP_FP || (effect.action == X86_ADD_SP && effect.amount > 0))
        path->has_popped = true;

    switch (effect.action) {
    case X86_CALL:
        if (path->calls++ == 0)
            path->sp_at_call = path->sp;
        break;
    case X86_BRANCH:
        fork_path(explorer, path, effect.target);
        break;
    case X86_JUMP:
        fork_path(explorer, path, effect.target);
        return X86_DEAD_END;
    case X86_TABLE_JUMP:
    case X86_INDIRECT_JUMP:
        explorer->is_incomplete = true;
        return effect.action == X86_INDIRECT_JUMP && path->has_popped ? X86_TAIL_CALL
                                                                      : X86_DEAD_END;
    case X86_TAIL_CALL:
        explorer->is_incomplete = true;
        break;
    case X86_ADD_SP:
        path->sp = plus(path->sp, effect.amount);
        break;
    case X86_SP_FROM_OTHER:
    case X86_LOSE_SP:
        path->sp.base = UNKNOWN;
        break;
    case X86_SP_FROM_FP:
        path->sp = plus(path->fp, effect.amount);
        break;
    case X86_FP_FROM_SP:
        path->fp = plus(path->sp, effect.amount);
        break;
    case X86_PUSH_FP:
        path->sp = plus(path->sp, -word);
        save_fp(path, path->sp);
        break;
    case X86_STORE_FP:
        save_fp(path, plus(path->sp, effect.amount));
        break;
    case X86_LOAD_FP:
        restore_fp(path, plus(path->sp, effect.amount));
        break;
    case X86_LEAVE:
        path->sp = path->fp;
        __attribute__((fallthrough));
    case X86_POP_FP:
        restore_fp(path, path->sp);
        path->sp = plus(path->sp, word);
        break;
    default:
        break;
    }
    return effect.action;
}

static bool is_exit(enum x86_action action)
{
    return action == X86_RETURN || action == X86_TAIL_CALL;
}

static bool make_layout(bool from_fp, int64_t cfa_offset, int64_t fp_offset,
                        struct frame_layout *ret)
{
    *ret = (struct frame_layout){ (int32_t)cfa_offset, (int16_t)fp_offset, .cfa_from_fp = from_fp };
    return cfa_offset > 0 && ret->cfa_offset == cfa_offset && fp_offset <= 0 &&
           ret->fp_offset == fp_offset;
}

/** Follows a path until it shows where the return address is. Returns UNKNOWN if it never does. */
static struct value find_return_slot(struct explorer *explorer, struct path *path)
{
    int64_t word = explorer->arch->address_size;
    for (enum x86_action action; (action = run(explorer, path)) != X86_DEAD_END;) {
        if (is_exit(action))
            return path->sp;
        // A frame record is popped: what follows may juggle arguments, but we know enough.
        if ((action == X86_POP_FP || action == X86_LEAVE) &&
            same(path->fp_restored_from, (struct value){ START_FP, 0 }))
            return path->sp;
        // A frame record is made, so this is a prologue: after a call, the next function's.
        if (action == X86_FP_FROM_SP && same(path->fp, path->fp_saved_at))
            return path->calls ? (struct value){ UNKNOWN, 0 } : plus(path->fp, word);
    }
    return (struct value){ UNKNOWN, 0 };
}

/** gcc ends a realigned function by popping the frame record and then setting sp from a register.
 */
static bool undoes_realignment(struct explorer *explorer, struct path *path)
{
    enum x86_action action = X86_OTHER;
    for (int i = 0; i < MAX_EPILOGUE_INSTRUCTIONS && action == X86_OTHER; i++)
        action = run(explorer, path);
    return action == X86_SP_FROM_OTHER;
}

bool x86_layout_from_exit(const struct arch *arch, struct code_space *space,
                          struct code_address address, struct frame_layout *ret)
{
    struct explorer explorer;
    explorer_init(&explorer, arch, space, address);

    for (struct path path; next_path(&explorer, &path);) {
        struct value cfa = plus(find_return_slot(&explorer, &path), arch->address_size);
        struct value slot = path.fp_restored_from;
        struct frame_layout layout;
        if (cfa.base == UNKNOWN || (slot.base != UNKNOWN && slot.base != cfa.base) ||
            !make_layout(cfa.base == START_FP, cfa.offset,
                         slot.base == UNKNOWN ? 0 : slot.offset - cfa.offset, &layout))
            continue;

        // A path that ran past a call that never returns, and through the next function, comes
        // out misaligned. So does a call to a leaf that the compiler knows: that is left to a scan.
        if (path.sp_at_call.base == cfa.base &&
            (cfa.offset - path.sp_at_call.offset) % STACK_ALIGNMENT)
            continue;
        layout.is_realigned = layout.cfa_from_fp && same(path.sp, plus(cfa, -arch->address_size)) &&
                              undoes_realignment(&explorer, &path);
        *ret = layout;
        return true;
    }
    return false;
}

/** The layout at the end of a path from a function's entry, where the CFA is a word above sp. */
static bool layout_after(const struct arch *arch, const struct path *path, bool use_fp,
                         struct frame_layout *ret)
{
    int64_t word = arch->address_size;
    int64_t fp_offset = path->fp_saved_at.base == START_SP ? path->fp_saved_at.offset - word : 0;
    if (use_fp && same(path->fp, path->fp_saved_at))
        return make_layout(true, -fp_offset, fp_offset, ret);
    return path->sp.base == START_SP && make_layout(false, word - path->sp.offset, fp_offset, ret);
}

enum reach x86_layout_from_entry(const struct arch *arch, struct code_space *space, uint64_t entry,
                                 uint64_t avma, bool use_fp, struct frame_layout *ret)
{
    struct explorer explorer;
    explorer_init(&explorer, arch, space, (struct code_address){ entry, false });
    for (struct path path; next_path(&explorer, &path);) {
        for (;;) {
            if (path.avma == avma)
                return layout_after(arch, &path, use_fp, ret) ? REACH_YES : REACH_MAYBE;
            bool just_called = path.just_called;
            enum x86_action action = run(&explorer, &path);
            // Not past what may be the function's end: the next one was never called from here.
            bool may_be_end = just_called && (action == X86_PADDING || action == X86_PUSH_FP);
            explorer.is_incomplete |=
                may_be_end && action == X86_PADDING && path.avma % STACK_ALIGNMENT == 0;
            if (action == X86_DEAD_END || is_exit(action) || may_be_end)
                break;
        }
    }
    return explorer.is_incomplete ? REACH_MAYBE : REACH_NO;
}

bool x86_is_entering_handler(const struct arch *arch, struct code_space *space,
                             struct code_address address)
{
    // libgcc writes the handler's registers over its own saved ones in its last call but one. The
    // last is a hook for debuggers. Then it loads the handler's stack pointer.
    struct explorer explorer;
    explorer_init(&explorer, arch, space, (struct code_address){ address.avma, false });
    for (struct path path; next_path(&explorer, &path);) {
        for (enum x86_action action = X86_OTHER;
             action != X86_DEAD_END && !is_exit(action) && path.calls <= 1;) {
            action = x86_effect_at(arch, space, path.avma).action;
            if (action == X86_SP_FROM_OTHER || action == X86_INDIRECT_JUMP)
                return true;
            action = run(&explorer, &path);
        }
    }
    return false;
}

bool x86_has_switched_stacks(const struct arch *arch, struct code_space *space, uint64_t entry,
                             uint64_t avma)
{
    // From the entry, sp is replaced on the way here. Else, from here, it is put back on the way
    // out.
    struct explorer explorer;
    explorer_init(&explorer, arch, space, (struct code_address){ entry ?: avma, false });
    explorer.instructions_left = MAX_SWITCH_INSTRUCTIONS;
    for (struct path path; next_path(&explorer, &path);) {
        enum x86_action action = X86_OTHER;
        while (action != X86_DEAD_END && !is_exit(action) && !(entry && path.avma == avma))
            action = run(&explorer, &path);
        if (entry ? path.avma == avma && action != X86_DEAD_END && !is_exit(action)
                  : is_exit(action))
            return path.sp.base == UNKNOWN;
    }
    return false;
}
