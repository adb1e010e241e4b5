#include "symbols/dwarf/places.h"

#include "symbols/dwarf/functions.h"
#include "symbols/dwarf/lines.h"
#include "symbols/dwarf/names.h"

static const char *declaring_file(struct unit_parts unit, struct declaration declaration)
{
    struct entry entry = declaration.with_file;
    if (!entry.tag)
        return NULL;
    return unit_file(entry.unit == unit.entries ? unit.lines : entry.unit,
                     entry_number(entry, DW_AT_decl_file));
}

static struct function_identity identify(struct unit_parts unit, struct declaration declaration)
{
    if (declaration.kind != FUNCTION_LOCAL)
        return (struct function_identity){ .kind = declaration.kind };
    const char *file = declaring_file(unit, declaration);
    return file ? (struct function_identity){ FUNCTION_LOCAL, file, declaration.line,
                                              .number = declaration.number }
                : (struct function_identity){ 0 };
}

static void locate_declaration(struct unit_parts unit, struct declaration declaration,
                               struct source_place *place)
{
    place->file = declaration.line ? declaring_file(unit, declaration) : NULL;
    place->line = place->file ? declaration.line : 0;
}

/** Sets the line of `svma` in `function`. Returns the call that is inlined there, if there is one.
 */
static struct entry locate(struct unit_parts unit, struct entry function, uint64_t svma,
                           struct source_place *place)
{
    struct entry call = entry_inlined_call_at(function, svma);
    if (call.tag)
        unit_locate_call(unit.lines, entry_number(call, DW_AT_call_file),
                         (uint32_t)entry_number(call, DW_AT_call_line), place);
    else
        unit_locate(unit.lines, svma, place);
    return call;
}

static bool is_within(struct unit_parts unit, uint64_t svma, struct entry function, size_t depth)
{
    struct entry at = unit_function_at(unit.entries, svma);
    while (depth--)
        at = entry_inlined_call_at(at, svma);
    return at.tag == function.tag && at.offset == function.offset;
}

/** Code that a compiler has merged from several lines has line 0. `depth` is of inlining. */
static void locate_nearby(struct unit_parts unit, struct entry function, size_t depth,
                          uint64_t svma, struct source_place *place)
{
    uint64_t neighbours[2 * NEIGHBOURS_A_SIDE];
    size_t count = unit_list_neighbours(unit.lines, svma, neighbours);
    for (size_t i = 0; i < count && !place->line; i++)
        if (is_within(unit, neighbours[i], function, depth))
            locate(unit, function, neighbours[i], place);
}

void unit_add_places(struct unit_parts unit, uint64_t svma, const char *function,
                     struct source_places *places)
{
    struct entry entry = unit_function_at(unit.entries, svma);
    // An inlined call without a name ends the list. Its caller keeps the line of the call.
    for (const char *name = function ?: function_name(entry); name; name = function_name(entry)) {
        if (places->count == DEEPEST_INLINING) {
            unit.lines->file->pool->has_cut_names = true;
            vector_push(places, { .function = PAST_LIMIT });
            return;
        }
        struct declaration declaration = function_declaration(entry);
        struct source_place place = { name, .identity = identify(unit, declaration) };
        struct entry call = locate(unit, entry, svma, &place);
        if (!place.line)
            locate_nearby(unit, entry, places->count, svma, &place);
        if (!place.line)
            locate_declaration(unit, declaration, &place);
        vector_push(places, place);
        entry = call;
    }
}

struct source_place unit_find_callee(struct unit_parts unit, uint64_t call_svma)
{
    struct entry callee = entry_callee_at(unit_function_at(unit.entries, call_svma), call_svma);
    struct declaration declaration = function_declaration(callee);
    struct source_place place = { function_name(callee), .identity = identify(unit, declaration) };
    locate_declaration(unit, declaration, &place);
    return place;
}

void unit_add_compiler_places(struct unit_parts unit, uint64_t svma, struct compiler_places *places)
{
    // rustc says "clang LLVM" too.
    const char *producer = entry_string(entry_root(unit.entries), DW_AT_producer);
    bool is_by_llvm = producer && strstr(producer, "clang");
    struct entry entry = unit_function_at(unit.entries, svma);
    while (entry.tag && places->count < DEEPEST_INLINING) {
        struct entry call = entry_inlined_call_at(entry, svma);
        struct compiler_place place = {
            function_linkage_name(entry),
            function_declaration(entry).line,
            (uint32_t)entry_number(call, DW_AT_call_line),
            (uint32_t)entry_number(call, DW_AT_GNU_discriminator),
        };
        if (!call.tag)
            place.line = unit_line_at(unit.lines, svma, &place.discriminator);
        if (!place.linkage_name)
            return;
        place.discriminator = is_by_llvm ? place.discriminator : 0;
        vector_push(places, place);
        entry = call;
    }
}
