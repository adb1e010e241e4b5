#include "cli/pager.h"

#include <signal.h>
#include <sys/wait.h>

#include "base/text.h"
#include "session/launch.h"

static bool is_installed(const char *program)
{
    SCOPED(free_guard) char *folders = xstrdup(getenv("PATH") ?: "");
    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
        SCOPED(free_guard) char *path = xasprintf("%s/%s", *folder ? folder : ".", program);
        if (access(path, X_OK) == 0)
            return true;
    }
    return false;
}

/** A command for the shell; NULL for none. */
static const char *choose_pager(void)
{
    const char *chosen = getenv("SPS_PAGER") ?: getenv("PAGER");
    if (chosen)
        return *chosen && strcmp(chosen, "cat") != 0 ? chosen : NULL;
    // On a terminal that it doesn't know, less would first wait for a key.
    const char *terminal = getenv("TERM");
    return terminal && strcmp(terminal, "dumb") != 0 && is_installed("less") ? "less" : NULL;
}

bool pager_start(struct report *report)
{
    const char *command = isatty(STDOUT_FILENO) ? choose_pager() : NULL;
    if (!command)
        return false;
    // Leave at once if it all fits, pass colours on, and leave the text on the screen.
    setenv("LESS", "FRX", false);
    setenv("LV", "-c", false);
    fflush(stdout);
    FILE *pager = popen(command, "we"); // NOLINT(cert-env33-c): it is the user's own command
    if (!pager)
        return false;
    // These are for the pager now. If sps ended first, the shell would read the terminal beside it.
    signal(SIGINT, SIG_IGN);
    signal(SIGQUIT, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    report->out = pager;
    return true;
}

struct error *pager_finish(struct report *report)
{
    if (report->out == stdout)
        return NULL;
    int status = pclose(report->out);
    report->out = stdout;
    if (status == -1 || !WIFEXITED(status) ||
        (WEXITSTATUS(status) != STATUS_CANNOT_RUN && WEXITSTATUS(status) != STATUS_NOT_FOUND))
        return NULL;
    return error_advise(error_create("cannot run the pager '%s'", choose_pager()),
                        "Set $SPS_PAGER or $PAGER to another, or give --no-pager.");
}
