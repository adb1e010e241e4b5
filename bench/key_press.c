// Usage: key_press PROFILE
// Runs the screens on a terminal of 200x60 that nobody reads, and prints for each key its name
// and the CPU seconds from the key to the finished redraw.
#include <pty.h>

#include "base/clock.h"
#include "base/thread.h"
#include "bench/or_die.h"
#include "profile/file/reader.h"
#include "symbols/disassemble.h"
#include "tui/terminal.h"
#include "tui/tui.h"

static const struct {
    const char *keys;
    const char *name;
} presses[] = {
    { "j", "hotspots: down" },
    { ">", "hotspots: sort" },
    { "s", "source" },
    { "a", "assembly" },
    { "3", "calls" },
    { "2", "tree" },
    { "e", "tree: hottest" },
    { "/m", "tree: search" },
    { "\rI", "tree: invert" },
    { "4", "flame" },
    { "e", "flame: hottest" },
    { "\r", "flame: zoom" },
    { "5", "threads" },
    { "6", "timeline" },
    { ">", "timeline: move" },
    { "[", "timeline: select" },
    { "u", "timeline: all" },
    { "1", "hotspots" },
    { "f", "focus" },
    { "u", "drop the filter" },
    { "R", "collapse recursion" },
    { "R", "show recursion" },
    { "L", "no inlined calls" },
    { "m", "own code" },
    { "u", "all code" },
    { "H", "hide a function" },
    { "uo", "start at a function" },
    { "u2R", "tree: collapse recursion" },
    { "R4m", "flame: own code" },
};

static void *discard(void *fd)
{
    char bytes[4096];
    while (read(*(int *)fd, bytes, sizeof bytes) > 0)
        continue;
    return NULL;
}

int main(int argc, char **argv)
{
    static int terminal;
    int inside;
    FILE *results = fdopen(dup(STDOUT_FILENO), "w");
    if (argc != 2 || !results ||
        openpty(&terminal, &inside, NULL, NULL, &(struct winsize){ .ws_row = 60, .ws_col = 200 }))
        return 2;
    dup2(inside, STDIN_FILENO);
    dup2(inside, STDOUT_FILENO);
    setenv("TERM", "xterm-256color", true);
    pthread_t reader;
    or_die(thread_start("discard", discard, &terminal, &reader));

    SCOPED(profile_guard) struct profile *profile = NULL;
    or_die(profile_load(argv[1], &profile, NULL));
    SCOPED(filter_deinit) struct filter filter = { 0 };
    const struct code_access code = { .disassemble = disassemble };
    or_die(terminal_open());
    SCOPED(tui_guard)
    struct tui *tui =
        tui_create(&(struct tui_options){ .profile = profile, .filter = &filter, .code = &code });
    for (size_t i = 0; i < ARRAY_SIZE(presses); i++) {
        uint64_t start = 0;
        for (const char *key = presses[i].keys; *key; key++) { // the last one is timed
            if (write(terminal, key, 1) != 1)
                return 1;
            terminal_wait(NULL, 0, WAIT_FOR_EVER);
            start = clock_read(CLOCK_THREAD_CPUTIME_ID);
            tui_step(tui);
        }
        fprintf(results, "%s\t%.6f\n", presses[i].name,
                seconds_from_ns(clock_read(CLOCK_THREAD_CPUTIME_ID) - start));
    }
    terminal_close();
    return fclose(results) != 0;
}
