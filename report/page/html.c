#include "report/page/html.h"

#include "base/text.h"
#include "profile/query/quality.h"
#include "report/export/export.h"
#include "report/page/assets.h"
#include "report/page/data.h"
#include "report/page/markup.h"

enum {
    TITLE_WIDTH = 80
};

void write_page(FILE *out, const char *title, struct packer *packer)
{
    SCOPED(free_guard) char *fitted = text_fit(title, TITLE_WIDTH);
    fputs((const char *)page_before_title, out);
    markup_text(out, fitted);
    fputs((const char *)page_before_profile, out);
    packer_finish(packer, out);
    fputs((const char *)page_end, out);
}

static void write_html(const struct export_job *job)
{
    struct packer packer;
    packer_init(&packer);
    put_page_data(packer.json, job->query, job->least_share);

    SCOPED(free_guard) char *target = describe_target(job->query->profile);
    write_page(job->out, target, &packer);
}

const struct export_format html_format = {
    .name = "html",
    .suffixes = (const char *const[]){ ".html", ".htm", NULL },
    .write = write_html,
};
