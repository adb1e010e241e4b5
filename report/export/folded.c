// The lines of `sps report --folded`.
#include "report/folded.h"
#include "report/export/export.h"
#include "report/report.h"

static void write_folded(const struct export_job *job)
{
    report_folded_unambiguously(
        &(struct report){ .out = job->out, .query = job->query, .least_share = job->least_share });
}

const struct export_format folded_format = {
    .name = "folded",
    .suffixes = (const char *const[]){ ".folded", ".collapsed", NULL },
    .is_folded = true,
    .write = write_folded,
};
