#include "tui/prompt.h"

#include <limits.h>
#include <wchar.h>

#include "tui/terminal.h"

bool prompt_edit(struct prompt *prompt, int key)
{
    size_t length = strlen(prompt->text);
    if (key == CONTROL('U')) {
        length = 0;
    } else if (key == KEY_BACKSPACE) {
        size_t width = text_width(prompt->text);
        length = width ? text_prefix(prompt->text, width - 1) : 0;
    } else if (key >= KEY_WIDE || (key >= ' ' && key <= '~')) {
        wchar_t character = key >= KEY_WIDE ? key - KEY_WIDE : key;
        int size = length + MB_LEN_MAX < sizeof prompt->text
                       ? wctomb(prompt->text + length, character)
                       : 0;
        length += (size_t)MAX(size, 0);
    } else {
        return false;
    }
    prompt->text[length] = '\0';
    return true;
}

void prompt_draw(const struct prompt *prompt, struct pen *pen)
{
    pen_put(pen, STYLE_BAR, "%s:", prompt->question);
    SCOPED(free_guard) char *text = text_fit(prompt->text, (size_t)MAX(pen_room(pen) - 3, 0));
    pen_put(pen, STYLE_STRONG, " %s", text);
    pen_put(pen, STYLE_SELECTED, " ");
}
