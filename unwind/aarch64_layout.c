#include "unwind/aarch64_layout.h"

#include "unwind/aarch64_paths.h"

#define MAX_INSTRUCTIONS 4096
#define MAX_MENDING_INSTRUCTIONS 256
#define MAX_SWITCH_INSTRUCTIONS 128
/** How far back a function's prologue is looked for, and how long one is before it saves. */
#define MAX_BODY_INSTRUCTIONS 1024
#define MAX_PROLOGUE_INSTRUCTIONS 12
#define WORD 8

/** Offsets are from the register that the CFA is based on. */
struct places {
    bool from_fp;
    int64_t cfa;
    bool saves_link;
    int64_t link;
    bool saves_fp;
    int64_t fp;
};

static bool make_layout(struct places places, struct frame_layout *ret)
{
    int64_t top = places.saves_link ? places.link + WORD : places.cfa;
    int64_t fp_offset = places.saves_fp ? places.fp - top : 0;
    *ret = (struct frame_layout){
        .cfa_offset = (int32_t)places.cfa,
        .fp_offset = (int16_t)fp_offset,
        .cfa_from_fp = places.from_fp,
        .returns_by_link = !places.saves_link,
        .words_above = (uint16_t)((places.cfa - top) / WORD),
    };
    // A slot below the stack pointer is that of the next function, after a call that never returns.
    return places.cfa >= 0 && ret->cfa_offset == places.cfa && ret->fp_offset == fp_offset &&
           ret->words_above * WORD == places.cfa - top && (!places.saves_link || places.link >= 0);
}

/** At the end of a path that leaves its function for `target`. */
static bool layout_before(const struct a64_path *path, struct a64_value target,
                          struct frame_layout *ret)
{
    struct a64_value sp = path->registers[A64_SP];
    struct a64_value fp = path->registers[A64_FP];
    enum a64_base on_stack = sp.base == A64_START_FP ? A64_AT_FP : A64_AT_SP;
    return (sp.base == A64_START_SP || sp.base == A64_START_FP) &&
           (target.base == on_stack || target.base == A64_START_LINK) &&
           make_layout((struct places){ sp.base == A64_START_FP, sp.offset, target.base == on_stack,
                                        target.offset, fp.base == on_stack, fp.offset },
                       ret);
}

/** At the end of a path from its function's entry, where the CFA is the stack pointer. */
static bool layout_after(const struct a64_path *path, bool use_fp, struct frame_layout *ret)
{
    bool saves_fp = path->fp_saved_at.base == A64_START_SP;
    bool saves_link = path->link_saved_at.base == A64_START_SP;
    bool from_fp = use_fp && saves_link && a64_same(path->registers[A64_FP], path->fp_saved_at);
    struct a64_value base = path->registers[from_fp ? A64_FP : A64_SP];
    int64_t cfa = -(int64_t)base.offset;
    return base.base == A64_START_SP &&
           (saves_link || path->registers[A64_LINK].base == A64_START_LINK) &&
           make_layout((struct places){ from_fp, cfa, saves_link, cfa + path->link_saved_at.offset,
                                        saves_fp, cfa + path->fp_saved_at.offset },
                       ret);
}

/** Whether a function or a PLT stub starts there. Without CFI, a jump is followed instead. */
static bool starts_function(struct a64_explorer *explorer, uint64_t avma)
{
    struct code_site site;
    explorer->window.size = 0;
    if (!explorer->space->ops->find(explorer->space, avma, &site) || site.cfi != LUL_FOUND)
        return a64_stub_slot(explorer->space, avma);
    const struct lul_rule *rule = site.row.rule;
    return site.row.function_svma + site.load_bias == avma && rule->cfa_register == A64_SP &&
           rule->cfa_offset == 0;
}

static bool leaves_function(struct a64_explorer *explorer, const struct a64_path *path,
                            struct a64_effect effect, bool must_be_sure)
{
    // Linkers' stubs and gcc's tail calls go through x16 and x17, and jump tables seldom do.
    if (effect.action == A64_INDIRECT_JUMP)
        return path->has_popped || (!must_be_sure && (effect.base == 16 || effect.base == 17));
    if (effect.action == A64_JUMP && path->registers[A64_LINK].base != A64_UNKNOWN)
        return starts_function(explorer, path->avma - A64_SIZE + (uint64_t)effect.amount);
    return effect.action == A64_RETURN;
}

/** With `must_be_sure`, no call is passed: it might never return. */
static bool find_exit(struct code_space *space, struct code_address address, bool must_be_sure,
                      struct frame_layout *ret)
{
    struct a64_explorer explorer;
    a64_explorer_init(&explorer, space, address,
                      must_be_sure ? MAX_MENDING_INSTRUCTIONS : MAX_INSTRUCTIONS);
    for (struct a64_path path; a64_next_path(&explorer, &path);) {
        struct a64_effect effect;
        do
            effect = a64_run(&explorer, &path);
        while (a64_goes_on(effect) && !(must_be_sure && path.calls));
        uint8_t target = effect.action == A64_RETURN ? effect.base : A64_LINK;
        if (leaves_function(&explorer, &path, effect, must_be_sure) &&
            layout_before(&path, path.registers[target], ret))
            return true;
    }
    return false;
}

bool a64_layout_from_exit(const struct arch *arch, struct code_space *space,
                          struct code_address address, struct frame_layout *ret)
{
    (void)arch;
    return find_exit(space, address, false, ret);
}

/** Runs one instruction on the way from a function's entry. Returns whether the path goes on. */
static bool run_within_function(struct a64_explorer *explorer, struct a64_path *path,
                                struct a64_effect *effect)
{
    bool just_called = effect->action == A64_CALL;
    *effect = a64_run(explorer, path);
    // After a call that never returns comes the next function, which was not called from here.
    bool is_prologue = effect->action == A64_STORE && effect->base == A64_SP && effect->step < 0 &&
                       (effect->first == A64_LINK || effect->second == A64_LINK);
    if (just_called && effect->action == A64_PADDING)
        explorer->is_incomplete = true;
    else if (!(is_prologue && path->calls))
        return a64_goes_on(*effect);
    return false;
}

static enum reach find_way_in(struct code_space *space, uint64_t entry, uint64_t avma, bool use_fp,
                              bool must_be_sure, struct frame_layout *ret)
{
    struct a64_explorer explorer;
    a64_explorer_init(&explorer, space, (struct code_address){ entry, false },
                      must_be_sure ? MAX_MENDING_INSTRUCTIONS : MAX_INSTRUCTIONS);
    for (struct a64_path path; a64_next_path(&explorer, &path);) {
        struct a64_effect effect = { .action = A64_OTHER };
        do {
            if (path.avma == avma)
                return layout_after(&path, use_fp, ret) ? REACH_YES : REACH_MAYBE;
        } while (run_within_function(&explorer, &path, &effect) && !(must_be_sure && path.calls));
    }
    return explorer.is_incomplete ? REACH_MAYBE : REACH_NO;
}

enum reach a64_layout_from_entry(const struct arch *arch, struct code_space *space, uint64_t entry,
                                 uint64_t avma, bool use_fp, struct frame_layout *ret)
{
    (void)arch;
    return find_way_in(space, entry, avma, use_fp, false, ret);
}

bool a64_mend_layout(struct code_space *space, uint64_t entry, uint64_t avma,
                     struct frame_layout *layout)
{
    struct frame_layout real;
    bool seems_frameless = layout->returns_by_link && layout->cfa_offset == 0;
    if (seems_frameless ? find_way_in(space, entry, avma, true, true, &real) != REACH_YES
                        : !find_exit(space, (struct code_address){ avma, false }, true, &real))
        return false;
    if (real.returns_by_link == layout->returns_by_link &&
        (real.cfa_from_fp != layout->cfa_from_fp || real.cfa_offset == layout->cfa_offset))
        return false;
    *layout = real;
    return true;
}

static bool lowers_sp(struct a64_effect effect)
{
    return effect.base == A64_SP &&
           (effect.step < 0 || (effect.first == A64_SP && effect.amount < 0));
}

uint64_t a64_find_entry(struct code_space *space, uint64_t return_avma)
{
    // A function that calls has saved its return address, and made room before that.
    uint64_t avma = return_avma;
    struct a64_effect effect;
    do {
        effect = a64_effect_at(space, avma -= A64_SIZE);
        if (return_avma - avma > MAX_BODY_INSTRUCTIONS * A64_SIZE)
            return 0;
    } while (effect.action != A64_STORE || effect.base != A64_SP ||
             (effect.first != A64_LINK && effect.second != A64_LINK));

    uint64_t entry = 0;
    for (int i = 0; i < MAX_PROLOGUE_INSTRUCTIONS && a64_goes_on(effect); i++) {
        if (effect.action == A64_CALL)
            break;
        entry = lowers_sp(effect) ? avma : entry;
        if (effect.action == A64_ADD_REGISTER && entry == avma)
            entry -= A64_SIZE; // the size was loaded right before
        effect = a64_effect_at(space, avma -= A64_SIZE);
    }
    return entry;
}

size_t a64_list_calls(struct code_space *space, uint64_t entry, struct call_site *sites,
                      size_t most)
{
    struct a64_explorer explorer;
    a64_explorer_init(&explorer, space, (struct code_address){ entry, false }, MAX_INSTRUCTIONS);
    size_t count = 0;
    for (struct a64_path path; a64_next_path(&explorer, &path);) {
        struct a64_effect effect = { .action = A64_OTHER };
        while (count < most && run_within_function(&explorer, &path, &effect)) {
            if (effect.action != A64_CALL)
                continue;
            bool is_new = true;
            for (size_t i = 0; i < count; i++)
                is_new &= sites[i].return_avma != path.avma;
            sites[count].return_avma = path.avma;
            count += is_new && layout_after(&path, false, &sites[count].layout);
        }
    }
    return count;
}

bool a64_is_entering_handler(const struct arch *arch, struct code_space *space,
                             struct code_address address)
{
    // libgcc writes the handler's registers over its own saved ones in its last call but one. The
    // last is a hook for debuggers. Then it adds the distance to the handler's frame.
    (void)arch;
    struct a64_explorer explorer;
    a64_explorer_init(&explorer, space, address, MAX_INSTRUCTIONS);
    for (struct a64_path path; a64_next_path(&explorer, &path);)
        while (a64_goes_on(a64_run(&explorer, &path)) && path.calls <= 1)
            if (path.registers[A64_SP].base == A64_UNKNOWN)
                return true;
    return false;
}

bool a64_has_switched_stacks(const struct arch *arch, struct code_space *space, uint64_t entry,
                             uint64_t avma)
{
    // From the entry, sp is replaced on the way here. Else, from here, it is put back on the way
    // out.
    (void)arch;
    struct a64_explorer explorer;
    a64_explorer_init(&explorer, space, (struct code_address){ entry ?: avma, false },
                      MAX_SWITCH_INSTRUCTIONS);
    for (struct a64_path path; a64_next_path(&explorer, &path);) {
        struct a64_effect effect = { .action = A64_OTHER };
        while (a64_goes_on(effect) && !(entry && path.avma == avma))
            effect = a64_run(&explorer, &path);
        if (entry ? a64_goes_on(effect) : effect.action == A64_RETURN)
            return path.registers[A64_SP].base != A64_START_SP;
    }
    return false;
}
