#include "profile/query/tables/path_texts.h"

void path_texts_deinit(struct path_texts *texts)
{
    vector_for_each (piece, &texts->pieces)
        free((char *)piece->start);
    vector_deinit(&texts->pieces);
    vector_deinit(&texts->bytes);
    vector_deinit(&texts->known);
    vector_deinit(&texts->unknown);
}

static struct text_part piece_of(struct path_texts *texts, name_id name)
{
    vector_extend_to(&texts->pieces, name + 1);
    struct text_part *piece = &texts->pieces.items[name];
    if (!piece->start) {
        piece->start = texts->spell(name, texts->context);
        piece->length = strlen(piece->start);
    }
    return *piece;
}

static struct text_part add_text(struct path_texts *texts, path_id path)
{
    const struct path *paths = texts->paths->items;
    // The limit grows with the paths, so that forgetting them costs less than making the texts.
    if (texts->bytes.count > 16 * MIB + texts->known.count * sizeof *texts->known.items)
        texts->bytes.count = texts->known.count = 0;
    vector_extend_to(&texts->known, texts->paths->count);
    for (; path && !texts->known.items[path].length; path = paths[path].parent)
        vector_push(&texts->unknown, path);

    size_t start = texts->bytes.count, length = texts->known.items[path].length;
    vector_reserve(&texts->bytes, length);
    vector_append(&texts->bytes, texts->bytes.items + texts->known.items[path].start, length);
    while (texts->unknown.count) {
        path = texts->unknown.items[--texts->unknown.count];
        struct text_part piece = piece_of(texts, paths[path].name);
        vector_append(&texts->bytes, piece.start, piece.length);
        length += piece.length;
        if (texts->bytes.count <= UINT32_MAX)
            texts->known.items[path] = (struct text_place){ (uint32_t)start, (uint32_t)length };
    }
    return (struct text_part){ texts->bytes.items + start, length };
}

struct text_part path_text(struct path_texts *texts, path_id path)
{
    if (path >= texts->known.count || !texts->known.items[path].length)
        return add_text(texts, path);
    struct text_place place = texts->known.items[path];
    return (struct text_part){ texts->bytes.items + place.start, place.length };
}
