// A function's machine code: a piece for each real function that holds some of it.
#include <inttypes.h>

#include "profile/query/code/listing.h"

enum {
    MOST_PIECES = 16
};

struct spot {
    const struct profile_frame *frame;
    frame_id id;
    struct weights weights;
};

struct piece {
    /** By address. While the piece is listed, those that have no row yet. */
    const struct spot *spots;
    size_t count;
    uint64_t weight;
    struct listing *listing;
    const struct query *query;
};

static int compare_spots(const void *left, const void *right)
{
    const struct profile_frame *a = ((const struct spot *)left)->frame;
    const struct profile_frame *b = ((const struct spot *)right)->frame;
    if (a->module != b->module)
        return COMPARE(a->module, b->module);
    return a->start_svma != b->start_svma ? COMPARE(a->start_svma, b->start_svma)
                                          : COMPARE(a->svma, b->svma);
}

static int compare_pieces(const void *left, const void *right)
{
    const struct piece *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->spots, b->spots);
}

static void remark_on_line(struct listing_row *row, const struct query *query, frame_id frame)
{
    size_t count;
    const struct profile_place *place = all_places_of_frame(&query->resolver.places, frame, &count);
    place += count - 1;
    if (place->line)
        text_append(&row->remark, ", ", "%s:%u",
                    basename(profile_string(query->profile, place->file)), place->line);
}

static void add_instruction(uint64_t svma, size_t size, const char *text, const char *remark,
                            void *context)
{
    struct piece *piece = context;
    struct listing_row *row = listing_add(piece->listing, ROW_CODE, xstrdup(text));
    row->key = svma;
    snprintf(row->margin.text, sizeof row->margin.text, "%" PRIx64, svma);
    text_append(&row->remark, "", "%s", remark);
    for (; piece->count && piece->spots->frame->svma < svma + size;
         piece->spots++, piece->count--) {
        if (!row->weights.total)
            remark_on_line(row, piece->query, piece->spots->id);
        row->weights.self += piece->spots->weights.self;
        row->weights.total += piece->spots->weights.total;
    }
    // Under recursion, one sample may be both at a call and inside it.
    row->weights.total = MIN(row->weights.total, piece->query->weight);
}

static struct error *disassemble_piece(struct piece *piece, const struct code_access *access)
{
    const struct profile *profile = piece->query->profile;
    const struct profile_frame *first = piece->spots->frame;
    const struct profile_module *module = &profile->modules.items[first->module];
    const char *path = profile_string(profile, module->path);
    if (!module_is_file(profile, first->module))
        return error_create("this code is in no file, so it cannot be disassembled");
    // Without CFI, each address is its own start, and a caller's is inside an instruction.
    uint64_t last_svma = piece->spots[piece->count - 1].frame->svma;
    if (last_svma == first->start_svma && !piece->spots->weights.self)
        return error_create("no unwind table tells where this code's instructions start");
    if (!module->build_id && profile->facts.start_unix_ns &&
        file_changed_at(path) > profile->facts.start_unix_ns + profile->facts.wall_ns)
        return error_advise(error_create("%s has changed since the recording", path),
                            "Record again.");
    return access->disassemble(path, profile_string(profile, module->build_id), first->start_svma,
                               last_svma, add_instruction, piece);
}

static void add_piece(struct piece *piece, const struct code_access *access, size_t context)
{
    const struct profile *profile = piece->query->profile;
    const struct profile_frame *first = piece->spots->frame;
    name_id holder =
        name_of_place(&piece->query->names, &profile->places.items[first->first_place]);
    listing_add(piece->listing, ROW_HEADING,
                xasprintf("Machine code of %s%s%s", name_text(&piece->query->names, holder),
                          first->module ? " in " : "",
                          profile_string(profile, profile->modules.items[first->module].path)));
    size_t first_row = piece->listing->count;
    struct error *error = disassemble_piece(piece, access);
    listing_trim(piece->listing, first_row, context);
    if (error)
        listing_add_error(piece->listing, error);
    while (piece->count)
        add_instruction(piece->spots->frame->svma, 1, "", "", piece);
}

void listing_add_assembly(struct listing *listing, const struct query *query,
                          const struct annotation *annotation, const struct code_access *access,
                          size_t context)
{
    SCOPED(vector_guard) VECTOR(struct spot) spots = { 0 };
    vector_for_each (frame, &annotation->frames)
        if (query->profile->frames.items[frame->frame].kind != FRAME_KIND_INTERPRETED)
            vector_push(&spots, { &query->profile->frames.items[frame->frame], frame->frame,
                                  frame->weights });
    vector_sort(&spots, compare_spots);

    SCOPED(vector_guard) VECTOR(struct piece) pieces = { 0 };
    vector_for_each (spot, &spots) {
        if (!pieces.count || spot->frame->module != spot[-1].frame->module ||
            spot->frame->start_svma != spot[-1].frame->start_svma)
            vector_push(&pieces, { .spots = spot, .listing = listing, .query = query });
        vector_last(&pieces).count++;
        vector_last(&pieces).weight += spot->weights.total;
    }
    vector_sort(&pieces, compare_pieces);
    for (size_t i = 0; i < MIN(pieces.count, MOST_PIECES); i++)
        add_piece(&pieces.items[i], access, context);
    if (pieces.count > MOST_PIECES)
        listing_add(
            listing, ROW_MESSAGE,
            xasprintf("%zu lighter pieces of code are left out.", pieces.count - MOST_PIECES));
}
