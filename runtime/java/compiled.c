#include "runtime/java/compiled.h"

#include "runtime/java/moves.h"

/** No epilogue, and no stretch that saves registers around a call, is longer. */
#define USUAL_MOVES 96
#define MAX_MOVES 256
/** From a failed check to the call that reports it. */
#define MAX_TRAP_MOVES 12

struct frame_layout whole_frame(uint32_t size)
{
    return (struct frame_layout){ (int32_t)size, .fp_offset = -RECORD_SIZE };
}

struct frame_layout no_frame(const struct arch *arch)
{
    return (struct frame_layout){ arch->link ? 0 : arch->address_size,
                                  .returns_by_link = arch->link };
}

/** The scope of the first point from `start` to `end`, or 0. */
static uint32_t scope_within(const struct blob *blob, uint64_t start, uint64_t end)
{
    const struct scope_point *point = blob_next_point(blob, start);
    return point && blob->code_avma + point->offset <= end ? point->scope : 0;
}

/** A check of bounds or of a type branches to a call, whose scope is that of the check. */
static uint32_t scope_of_trap(const struct arch *arch, struct code_space *space,
                              const struct blob *blob, uint64_t avma)
{
    for (int i = 0; i < MAX_TRAP_MOVES && range_contains(blob->avmas, avma); i++) {
        struct move move = move_at(arch, space, avma);
        if (move.kind == MOVE_CALL)
            return scope_within(blob, move.next, move.next);
        if (move.kind != MOVE_OTHER && move.kind != MOVE_STORE && move.kind != MOVE_SAVE_FP)
            break;
        avma = move.next;
    }
    return 0;
}

/** What the code does from the address on. Places count from the stack pointer there. */
struct journey {
    int64_t sp;
    /** Where it first saves, and last restores, the frame pointer; INT64_MIN if it doesn't. */
    int64_t saved_at;
    int64_t restored_from;
};

/** The journey has reached a place with the whole frame. */
static struct frame_layout layout_in_body(const struct arch *arch, const struct blob *blob,
                                          struct journey journey)
{
    int64_t cfa = journey.sp + blob->frame_size;
    struct frame_layout layout =
        journey.saved_at == cfa - RECORD_SIZE ? no_frame(arch) : whole_frame(0);
    layout.cfa_offset = (int32_t)cfa;
    return layout;
}

/** The journey has reached a place with no frame. */
static struct frame_layout layout_at_exit(const struct arch *arch, struct journey journey)
{
    struct frame_layout layout = no_frame(arch);
    int64_t cfa = journey.sp + layout.cfa_offset;
    if (journey.restored_from == cfa - RECORD_SIZE && journey.saved_at != cfa - RECORD_SIZE)
        layout = whole_frame(0);
    layout.cfa_offset = (int32_t)cfa;
    return layout;
}

struct compiled_place compiled_place_at(const struct arch *arch, struct code_space *space,
                                        const struct blob *blob, uint64_t avma)
{
    // The wrappers that link method handles have no frame at all.
    if ((avma <= blob->entry_avma && avma >= blob->code_avma) || blob->frame_size < RECORD_SIZE)
        return (struct compiled_place){ .layout = no_frame(arch) };
    struct compiled_place place = { .is_guess = !space->ops->code_at(space, avma).size };
    struct journey journey = { 0, INT64_MIN, INT64_MIN };
    bool is_in_prologue = avma < blob->body_avma;
    place.scope = scope_within(blob, avma, avma);
    const struct scope_point *next_point = blob_next_point(blob, avma);

    for (int i = 0; i < (journey.sp ? MAX_MOVES : USUAL_MOVES); i++) {
        struct move move = move_at(arch, space, avma);
        bool leaves_blob = move.kind == MOVE_JUMP && !range_contains(blob->avmas, move.target);
        bool has_popped = journey.restored_from != INT64_MIN && journey.sp > 0;
        if (move.kind == MOVE_RETURN || (leaves_blob && (move.target || has_popped))) {
            place.layout = layout_at_exit(arch, journey);
            place.is_guess = place.is_in_stub = leaves_blob && !has_popped;
            return place;
        }
        if (leaves_blob || move.kind == MOVE_DEAD_END || move.kind == MOVE_LEAVE)
            break;
        if (move.kind == MOVE_SAVE_FP && journey.saved_at == INT64_MIN)
            journey.saved_at = journey.sp + move.slot;
        if (move.kind == MOVE_RESTORE_FP)
            journey.restored_from = journey.sp + move.slot;
        journey.sp += move.sp_change;

        uint32_t scope = scope_within(blob, avma + 1, move.next);
        if (is_in_prologue && move.next == blob->body_avma)
            break;
        place.scope = place.scope ?: scope;
        if (move.kind == MOVE_CALL && scope)
            break;
        if (!place.scope && move.kind == MOVE_BRANCH && move.target > avma)
            place.scope = scope_of_trap(arch, space, blob, move.target);
        avma = move.kind == MOVE_JUMP ? move.target : move.next;
    }
    if (!place.scope && !is_in_prologue && next_point)
        place.scope = next_point->scope;
    place.layout = layout_in_body(arch, blob, journey);
    return place;
}

bool layout_from_rethrow(const struct arch *arch, struct code_space *space, uint64_t avma,
                         struct frame_layout *ret)
{
    *ret = (struct frame_layout){ 0 };
    for (int i = 0; i < MAX_TRAP_MOVES && !arch->link; i++) {
        struct move move = move_at(arch, space, avma);
        if (move.kind == MOVE_JUMP && !move.target)
            return ret->cfa_offset > 0;
        ret->cfa_offset += (int32_t)move.sp_change;
        avma = move.kind == MOVE_JUMP ? move.target : move.next;
    }
    return false;
}

bool adapter_is_starting(const struct arch *arch, struct code_space *space, const struct blob *blob,
                         uint64_t avma, int32_t *distance_ret)
{
    static const struct {
        struct span code;
        int32_t distance;
    } settings[] = {
        { MACHINE_CODE("\x4c\x8b\xec"), 0 },         // mov %rsp,%r13
        { MACHINE_CODE("\x4c\x8d\x6c\x24\x08"), 8 }, // lea 8(%rsp),%r13
        { MACHINE_CODE("\xed\x03\x00\x91"), 0 },     // mov x13,sp
        { MACHINE_CODE("\xf3\x03\x00\x91"), 0 },     // mov x19,sp
    };
    int64_t sp = 0;
    for (int i = 0; i < USUAL_MOVES; i++) {
        struct span code = space->ops->code_at(space, avma);
        for (size_t j = 0; j < ARRAY_SIZE(settings); j++) {
            struct span wanted = settings[j].code;
            *distance_ret = (int32_t)(sp + settings[j].distance);
            if (code.size >= wanted.size && memcmp(code.data, wanted.data, wanted.size) == 0)
                return true;
        }
        struct move move = move_at(arch, space, avma);
        if (move.kind == MOVE_JUMP || move.kind == MOVE_DEAD_END)
            break;
        sp += move.sp_change;
        // Its branches skip what is rare, unless they lead to a jump to the JVM.
        bool skips = move.kind == MOVE_BRANCH && move.target > avma &&
                     move.target < blob->avmas.end &&
                     move_at(arch, space, move.target).kind != MOVE_JUMP;
        avma = skips ? move.target : move.next;
    }
    return false;
}
