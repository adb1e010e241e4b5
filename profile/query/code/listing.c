#include "profile/query/code/listing.h"

static void row_deinit(struct listing_row *row)
{
    free(row->text);
    free(row->remark);
}

void listing_deinit(struct listing *listing)
{
    vector_for_each (row, listing)
        row_deinit(row);
    vector_deinit(listing);
}

struct listing_row *listing_add(struct listing *listing, enum row_kind kind, char *text)
{
    vector_push(listing, { .kind = kind, .text = text, .remark = xstrdup("") });
    return &vector_last(listing);
}

void listing_add_error(struct listing *listing, struct error *error)
{
    listing_add(listing, ROW_MESSAGE, TAKE(error->message));
    if (error->advice)
        listing_add(listing, ROW_MESSAGE, TAKE(error->advice));
    error_destroy(error);
}

void listing_trim(struct listing *listing, size_t first, size_t context)
{
    struct listing_row *rows = listing->items;
    size_t kept = first, wanted_end = first, next_hot = first;
    for (size_t i = first; i < listing->count; i++) {
        while (next_hot < listing->count && (next_hot < i || !rows[next_hot].weights.total))
            next_hot++;
        bool leads_to_hot = next_hot < listing->count;
        if (next_hot == i)
            wanted_end = i + 1 + context;
        if (i < wanted_end || (leads_to_hot && next_hot - i <= context)) {
            rows[kept++] = rows[i];
            continue;
        }
        row_deinit(&rows[i]);
        if (leads_to_hot && kept > first && rows[kept - 1].kind != ROW_GAP)
            rows[kept++] =
                (struct listing_row){ ROW_GAP, .text = xstrdup("..."), .remark = xstrdup("") };
    }
    listing->count = kept;
}

size_t listing_hottest(const struct listing *listing)
{
    // A line's own time is what the user can change here; that of a call counts for less.
    size_t hottest = 0;
    uint64_t best = 0;
    vector_for_each (row, listing) {
        uint64_t heat = row->weights.self + row->weights.total / 4;
        if (row->kind == ROW_CODE && heat > best) {
            best = heat;
            hottest = (size_t)(row - listing->items);
        }
    }
    return hottest;
}

size_t listing_margin_width(const struct listing *listing)
{
    size_t width = 0;
    vector_for_each (row, listing)
        width = MAX(width, strlen(row->margin.text));
    return width;
}
