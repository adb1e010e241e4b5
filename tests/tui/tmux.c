#include "tests/tui/tmux.h"

#include "base/alloc.h"
#include "base/clock.h"

#define PATIENCE (60 * NS_PER_SECOND)

const char *tmux(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    SCOPED(free_guard) char *command = xvasprintf(format, arguments);
    va_end(arguments);
    return shell_ok("tmux -u -S tmux.socket %s", command);
}

void terminal_start(int columns, int lines, const char *command)
{
    write_text("tmux.conf",
               "set -g status off\nset -g escape-time 0\nset -g default-shell /bin/sh\n");
    write_text("inside.sh", textf("trap : INT\nmodes=$(stty -g)\n%s\necho status $?\n"
                                  "[ $modes = $(stty -g) ] && echo sane\nread -r line\n",
                                  command));
    // In the foreground, so that it ends with the test.
    job_start("LC_ALL=C.UTF-8 exec tmux -u -D -f tmux.conf -S tmux.socket");
    wait_until(shell("tmux -N -S tmux.socket show -g status")->status == 0);
    tmux("new-session -d -x %d -y %d 'exec sh inside.sh'", columns, lines);
}

void press(const char *keys)
{
    tmux("send-keys %s", keys);
}

void drag(int line, int from_column, int to_column)
{
    // In the form that the program has asked for.
    bool is_sgr = *tmux("display -p '#{mouse_sgr_flag}'") == '1';
    for (int up = 0; up < 2; up++) {
        int column = (up ? to_column : from_column) + 1;
        if (is_sgr)
            tmux("send-keys -l '\033[<0;%d;%d%c'", column, line + 1, up ? 'm' : 'M');
        else
            tmux("send-keys -H 1b 5b 4d %x %x %x", ' ' + 3 * up, ' ' + column, ' ' + line + 1);
    }
}

const char *screen_text(void)
{
    return tmux("capture-pane -p");
}

const char *await_screen_at(const char *pattern, const char *file, int line)
{
    for (uint64_t deadline = clock_now() + PATIENCE;; usleep(20000)) {
        const char *text = screen_text();
        if (matches(text, pattern))
            return text;
        if (clock_now() > deadline)
            fail_at(file, line, "the screen never matched /%s/:\n%s", pattern, text);
    }
}
