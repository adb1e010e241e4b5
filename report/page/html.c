// The page, with a profile in it.
#include "base/text.h"
#include "profile/query/quality.h"
#include "report/export/export.h"
#include "report/page/assets.h"
#include "report/page/data.h"
#include "report/page/markup.h"
#include "report/page/packer.h"

enum {
    TITLE_WIDTH = 80
};

static void write_html(const struct export_job *job)
{
    struct packer packer;
    packer_init(&packer);
    put_page_data(packer.json, job->query, job->least_share);

    SCOPED(free_guard) char *target = describe_target(job->query->profile);
    SCOPED(free_guard) char *title = text_fit(target, TITLE_WIDTH);
    fputs((const char *)page_before_title, job->out);
    markup_text(job->out, title);
    fputs((const char *)page_before_profile, job->out);
    packer_finish(&packer, job->out);
    fputs((const char *)page_end, job->out);
}

const struct export_format html_format = {
    .name = "html",
    .suffixes = (const char *const[]){ ".html", ".htm", NULL },
    .write = write_html,
};
