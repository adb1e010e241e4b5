#include "tui/search.h"

bool search_matches(const struct tui *tui, const char *text)
{
    return tui->search && *tui->search && strcasestr(text, tui->search);
}

bool search_accepts(name_id name, const void *tui)
{
    return search_matches(tui, tui_name(tui, name));
}

bool search_items(const struct tui *tui, item_text *text, size_t count, int step, size_t *at)
{
    size_t item = step ? *at : count - 1;
    for (size_t tried = 0; tried < count; tried++) {
        item = (item + (step < 0 ? count - 1 : 1)) % count;
        if (search_matches(tui, text(tui, tui_state(tui), item))) {
            *at = item;
            return true;
        }
    }
    return false;
}

bool search_rows(struct tui *tui, int step)
{
    item_text *text = tui->screens[tui->screen]->row_text;
    struct list *list = tui_list(tui);
    size_t row = list->selected;
    if (!text || !search_items(tui, text, list->count, step, &row))
        return false;
    list_select(list, row);
    return true;
}

static void search(struct tui *tui, int step)
{
    const struct screen *screen = tui->screens[tui->screen];
    if (tui->search && *tui->search &&
        !(screen->find ? screen->find(tui, tui_state(tui), step) : search_rows(tui, step)))
        tui_set_message(tui, xasprintf("Nothing here matches '%s'.", tui->search));
}

static void preview(struct tui *tui, const char *text)
{
    free(tui->search);
    tui->search = xstrdup(text);
    search(tui, 0);
}

void search_begin(struct tui *tui)
{
    if (tui->prompt.question && tui->prompt.preview) // F3 again, as in htop
        search(tui, 1);
    else
        tui->prompt = (struct prompt){ .question = "Search", .preview = preview };
}

void search_next(struct tui *tui)
{
    search(tui, 1);
}

void search_previous(struct tui *tui)
{
    search(tui, -1);
}
