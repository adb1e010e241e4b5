#include "report/chain.h"

#include "base/text.h"

struct link {
    name_id name;
    size_t calls;
    bool is_named;
};

struct links {
    VECTOR_FIELDS(struct link);
};

static void list_links(const struct u32_vector *calls, struct links *ret)
{
    for (size_t first = 0, count; first < calls->count; first += count) {
        count = 1;
        while (first + count < calls->count && calls->items[first + count] == calls->items[first])
            count++;
        vector_push(ret, { .name = calls->items[first], .calls = count });
    }
}

static char *spell(const struct chain_style *style, const struct links *links)
{
    const char *arrow = style->direction == TOP_DOWN ? " > " : " < ";
    char *text = xstrdup("");
    size_t unnamed = 0;
    vector_for_each (link, links) {
        unnamed += link->is_named ? 0 : link->calls;
        if (unnamed && (link->is_named || link == &vector_last(links)))
            text_append(&text, arrow, "(%zu more)", unnamed);
        if (!link->is_named)
            continue;
        unnamed = 0;
        SCOPED(free_guard) char *name = text_inert(name_text(style->names, link->name));
        text_append(&text, arrow, link->calls > 1 ? "%s (%zu deep)" : "%s", name, link->calls);
    }
    return text;
}

static bool fits(const struct chain_style *style, const struct links *links)
{
    SCOPED(free_guard) char *text = spell(style, links);
    return text_width(text) <= style->width;
}

/** From both ends inwards, for as long as they fit. Returns whether any link has a name by now. */
static bool name_links(const struct chain_style *style, struct links *links, bool own, bool has_any)
{
    for (size_t i = 0; i < links->count; i++) {
        struct link *link =
            &links->items[i % 2 != style->prefers_end ? links->count - 1 - i / 2 : i / 2];
        if (link->is_named ||
            (!style->is_own || name_is_own(style->names, link->name, style->is_own)) != own)
            continue;
        link->is_named = true;
        if (has_any && !fits(style, links)) {
            link->is_named = false;
            break;
        }
        has_any = true;
    }
    return has_any;
}

char *describe_chain(const struct chain_style *style, const struct u32_vector *calls)
{
    SCOPED(vector_guard) struct links links = { 0 };
    list_links(calls, &links);
    vector_for_each (link, &links)
        link->is_named = true;
    if (links.count > 1 && (links.count > style->width || !fits(style, &links))) {
        // Of callers, the nearest matters most.
        bool has_first = style->direction == BOTTOM_UP;
        vector_for_each (link, &links)
            link->is_named = has_first && link == links.items;
        name_links(style, &links, false, name_links(style, &links, true, has_first));
    }
    return spell(style, &links);
}
