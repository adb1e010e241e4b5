#include "record/stacks/tail_calls.h"

#include "base/text.h"
#include "base/units.h"
#include "symbols/common/demangle.h"
#include "symbols/identity.h"
#include "symbols/plt.h"

/** Of the code that is read for one route. */
#define MOST_BYTES (256 * KIB)

/** A function, or a piece such as "f.cold", as CFI or else a symbol bounds it. */
struct body {
    /** NULL where it is unknown. */
    struct module_cfi *module;
    uint64_t start_svma;
    struct symbol symbol;
    /** It was reached at its start, and expects nothing but a return address there. */
    bool is_entered;
    /** All the stubs of a module count as one body. */
    bool is_stub;
    const char *import;
};

/** Where a call or a jump leads. */
struct landing {
    /** NULL where that is unknown. */
    struct module_cfi *module;
    uint64_t svma;
    const char *import;
};

struct search {
    struct body callee;
    size_t bytes_left;
};

/** Whether some code leads to the callee. */
enum verdict {
    LEADS_ELSEWHERE,
    LEADS_ANYWHERE,
    LEADS_THERE,
};

static const struct elf_file *file_of(const struct module_cfi *module)
{
    return module->module->file;
}

/** A stub counts as the function of its name in the callee's module. */
static struct landing landing_of(const struct search *search, struct module_cfi *from,
                                 struct destination to)
{
    const struct elf_file *file = file_of(from);
    const struct body *callee = &search->callee;
    if (!to.svma)
        return (struct landing){ 0 };
    if (!to.is_slot && !plt_contains(file, to.svma))
        return (struct landing){ from, to.svma, NULL };
    if (!to.is_slot && callee->is_stub && callee->module == from)
        return (struct landing){ from, callee->start_svma, NULL };

    const struct dynamic_tables *imports = &module_symbols(from->module)->dynamic;
    struct plt_target target = { 0 };
    if (to.is_slot)
        target.symbol = plt_slot_symbol(file, imports, to.svma);
    else if (!plt_find_target(file, imports, to.svma, &target))
        return (struct landing){ 0 };
    const struct dynamic_tables *exports = &module_symbols(callee->module->module)->dynamic;
    struct elf_symbol found =
        dynamic_find_export(exports, file_of(callee->module)->address_size, target.symbol ?: "");
    return (struct landing){ found.svma ? callee->module : NULL, found.svma,
                             string_at(exports->strings, found.name) };
}

static bool is_at_callee(const struct search *search, struct landing landing)
{
    return landing.module == search->callee.module && landing.svma == search->callee.start_svma;
}

static struct body body_at(const struct search *search, struct landing at)
{
    if (!at.module)
        return (struct body){ 0 };
    if (search->callee.is_stub && is_at_callee(search, at))
        return search->callee;
    struct lul_row row;
    bool has_cfi = module_cfi_find(at.module, at.svma, &row) == LUL_FOUND;
    struct body body = { at.module, has_cfi ? row.function_svma : at.svma, .import = at.import };
    body.symbol = module_symbols_find(module_symbols(at.module->module), at.svma, body.start_svma);
    if (!has_cfi && !body.symbol.fields.size)
        return (struct body){ 0 };
    if (!has_cfi)
        body.start_svma = body.symbol.fields.svma;
    body.is_entered = at.svma == body.start_svma &&
                      (!has_cfi || row.rule->cfa_offset == entry_cfa_offset(file_of(at.module)));
    return body;
}

static bool are_one_function(const struct body *first, const struct body *second)
{
    return first->module == second->module &&
           (first->start_svma == second->start_svma ||
            symbols_share_function(first->symbol, second->symbol));
}

/** Without names, a conditional jump may as well lead to a cold piece. */
static bool is_tail_call(const struct body *from, const struct jump *jump, const struct body *to)
{
    return to->is_entered && (!jump->is_conditional || to->import || to->is_stub ||
                              (from->symbol.name && to->symbol.name));
}

static uint64_t end_of(const struct body *body)
{
    struct lul_row row;
    return module_cfi_find(body->module, body->start_svma, &row) == LUL_FOUND
               ? lul_function_end(&row)
               : body->start_svma + body->symbol.fields.size;
}

/** Puts `body` before the steps of `route`. */
static void add_step(struct route *route, const struct body *body, uint64_t jump_svma)
{
    // Linkers for AArch64 add such jumps where a call can't reach.
    if (jump_svma && body->symbol.name && starts_with(body->symbol.name, "__AArch64"))
        return;
    memmove(route->steps + 1, route->steps, route->count++ * sizeof *route->steps);
    route->steps[0] = (struct route_step){ body->module, body->start_svma, jump_svma, body->import,
                                           symbol_find_twins(module_symbols(body->module->module),
                                                             body->symbol, NULL) };
}

/** Sets `ret` if `from` has tail calls of the callee itself. */
static bool jumps_to_callee(const struct search *search, const struct body *from,
                            const struct jumps *exits, struct route *ret)
{
    bool is_in_piece = search->callee.symbol.name && is_piece(search->callee.symbol.name);
    uint64_t jump_svma = 0;
    struct body callee = { 0 };
    vector_for_each (exit, exits) {
        struct landing landing = landing_of(search, from->module, exit->to);
        if (!is_at_callee(search, landing) && !is_in_piece)
            continue;
        struct body to = body_at(search, landing);
        if (!is_tail_call(from, exit, &to) || !are_one_function(&to, &search->callee))
            continue;
        jump_svma = callee.module ? 0 : exit->svma;
        if (callee.module && callee.import != to.import)
            to.import = NULL;
        callee = to;
    }
    if (!callee.module)
        return false;
    ret->count = 0;
    add_step(ret, &callee, 0);
    add_step(ret, from, jump_svma);
    return true;
}

/** Through other functions, a way counts only if there can be no other. `caller` may be NULL. */
static enum verdict follow(struct search *search, const struct body *caller,
                           const struct body *from, size_t depth, struct route *ret)
{
    struct address_range svmas = { from->start_svma, end_of(from) };
    if (depth == MOST_TAIL_CALLS || svmas.end - svmas.start > search->bytes_left)
        return LEADS_ANYWHERE;
    search->bytes_left -= svmas.end - svmas.start;
    SCOPED(vector_guard) struct jumps exits = { 0 };
    list_exits(file_of(from->module), svmas, &exits);
    if (jumps_to_callee(search, from, &exits, ret))
        return LEADS_THERE;

    struct jump way = { 0 };
    bool is_within = false;
    vector_for_each (exit, &exits) {
        if (way.to.svma && exit->to.svma == way.to.svma) {
            way.svma = 0;
            continue;
        }
        struct body to = body_at(search, landing_of(search, from->module, exit->to));
        bool stays = to.module && are_one_function(from, &to);
        if (stays && caller && caller->start_svma == to.start_svma)
            continue; // back from a cold piece
        struct route rest;
        enum verdict verdict = stays || is_tail_call(from, exit, &to)
                                   ? follow(search, from, &to, depth + 1, &rest)
                                   : LEADS_ANYWHERE;
        if (verdict == LEADS_ANYWHERE || (verdict == LEADS_THERE && way.to.svma))
            return LEADS_ANYWHERE;
        if (verdict == LEADS_THERE) {
            way = *exit;
            is_within = stays;
            *ret = rest;
        }
    }
    if (way.to.svma && !is_within)
        add_step(ret, from, way.svma);
    return way.to.svma ? LEADS_THERE : LEADS_ELSEWHERE;
}

struct route find_route(struct module_cfi *caller, struct destination called,
                        struct module_cfi *callee, uint64_t svma, uint64_t start_svma)
{
    struct search search = { { callee, start_svma, .is_entered = true }, MOST_BYTES };
    search.callee.is_stub = plt_contains(file_of(callee), svma);
    if (!search.callee.is_stub)
        search.callee.symbol =
            module_symbols_find(module_symbols(callee->module), svma, start_svma);
    if (start_svma == svma && search.callee.symbol.name)
        search.callee.start_svma = search.callee.symbol.fields.svma;

    // Most calls lead straight there.
    struct landing landing = landing_of(&search, caller, called);
    search.callee.import = is_at_callee(&search, landing) ? landing.import : NULL;
    struct body first = is_at_callee(&search, landing) ? search.callee : body_at(&search, landing);
    struct route route = { 0 };
    if (first.module && are_one_function(&first, &search.callee))
        add_step(&route, &first, 0);
    else if (called.is_slot && !first.module && caller == callee)
        add_step(&route, &search.callee, 0); // as Rust calls its own functions
    else if (!first.is_entered || follow(&search, NULL, &first, 0, &route) != LEADS_THERE)
        route.count = 0;
    return route;
}
