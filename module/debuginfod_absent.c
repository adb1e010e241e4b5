// Takes the place of debuginfod.c in a build without that feature.
#include "module/debuginfod.h"

static struct error *absent(void)
{
    return error_advise(error_create("this sps was built without debuginfod"),
                        "Install libdebuginfod-dev, and build sps again.");
}

struct error *debuginfod_create(struct debuginfod_watcher watcher, struct debuginfod **ret)
{
    (void)watcher, (void)ret;
    return absent();
}

void debuginfod_destroy(struct debuginfod *debuginfod)
{
    (void)debuginfod;
}

struct error *debuginfod_fetch(struct debuginfod *debuginfod, const char *name,
                               const struct build_id *id, struct debug_search *search)
{
    (void)debuginfod, (void)name, (void)id, (void)search;
    return absent();
}
