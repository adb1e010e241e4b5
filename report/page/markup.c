#include "report/page/markup.h"

#include "base/cleanup.h"
#include "base/text.h"

void markup_text(FILE *out, const char *text)
{
    SCOPED(free_guard) char *inert = text_inert(text);
    for (const char *at = inert; *at; at++) {
        if (strchr("<>&\"'", *at))
            fprintf(out, "&#%d;", *at);
        else
            fputc(*at, out);
    }
}
