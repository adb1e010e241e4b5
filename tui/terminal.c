#include "tui/terminal.h"

#include <locale.h>
#include <signal.h>
#include <string.h>

#include "base/clock.h"
#include "tui/pen.h"

// Long enough for the rest of an arrow key to arrive over ssh.
enum {
    ESCAPE_DELAY_MS = 25
};

static SCREEN *screen;
static FILE *keyboard;
static volatile sig_atomic_t end_signal;
/** Signals are blocked but for the wait, so that none can slip in just before it. */
static sigset_t waiting_mask;

struct error *terminal_check(void)
{
    if (isatty(STDOUT_FILENO))
        return NULL;
    return error_create("standard output is not a terminal");
}

static void note_signal(int number)
{
    end_signal = number;
}

static void die_tidily(int number)
{
    // It is not safe in a handler, but the alternative is a terminal left unusable.
    if (screen)
        endwin(); // NOLINT(bugprone-signal-handler)
    raise(number);
}

/** What is ignored stays so, and what another part of the program handles stays its own. */
static void handle(int number, void (*handler)(int), int flags)
{
    struct sigaction action;
    sigaction(number, NULL, &action);
    if (action.sa_handler == SIG_DFL || number == SIGINT)
        sigaction(number, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags }, NULL);
}

void terminal_catch_signals(void)
{
    static const int endings[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM };
    static const int crashes[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT };
    for (size_t i = 0; i < ARRAY_SIZE(crashes); i++)
        handle(crashes[i], die_tidily, (int)SA_RESETHAND);

    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGWINCH);
    sigprocmask(SIG_BLOCK, NULL, &waiting_mask);
    sigdelset(&waiting_mask, SIGWINCH);
    for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
        handle(endings[i], note_signal, 0);
        sigaddset(&blocked, endings[i]);
        sigdelset(&waiting_mask, endings[i]);
    }
    sigprocmask(SIG_BLOCK, &blocked, NULL);
}

int terminal_end_signal(void)
{
    return end_signal;
}

struct error *terminal_open(void)
{
    struct error *error = terminal_check();
    if (error)
        return error;
    // Standard input may be a profile, or a launched program's.
    keyboard = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
    if (!keyboard)
        return error_create("there is no terminal to read keys from");
    terminal_catch_signals();
    setlocale(LC_CTYPE, "");
    screen = newterm(NULL, stdout, keyboard);
    if (!screen || !tigetstr("cup")) {
        terminal_close();
        return error_advise(
            error_create("cannot draw on a terminal of type '%s'", getenv("TERM") ?: ""),
            "Set TERM to a type that this machine knows, such as xterm.");
    }
    cbreak();
    noecho();
    nonl();
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    curs_set(0);
    mousemask(BUTTON1_PRESSED | BUTTON1_RELEASED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
    mouseinterval(0);
    styles_init();
    return NULL;
}

void terminal_close(void)
{
    if (screen) {
        endwin();
        delscreen(TAKE(screen));
    }
    if (keyboard && keyboard != stdin)
        fclose(keyboard);
    keyboard = NULL;
}

void terminal_wait(struct pollfd *watched, size_t count, uint64_t deadline)
{
    struct pollfd all[1 + TERMINAL_MAX_WATCHED] = { { screen ? fileno(keyboard) : -1, POLLIN, 0 } };
    for (size_t i = 0; i < count; i++)
        all[1 + i] = (struct pollfd){ watched[i].fd, watched[i].events, 0 };
    uint64_t now = clock_now();
    struct timespec timeout = timespec_from_ns(deadline - MIN(deadline, now));
    ppoll(all, 1 + count, deadline == WAIT_FOR_EVER ? NULL : &timeout, &waiting_mask);
    if (all[0].revents & (POLLHUP | POLLERR | POLLNVAL))
        end_signal = SIGHUP;
    for (size_t i = 0; i < count; i++)
        watched[i].revents = all[1 + i].revents;

    // While a descriptor is ready, ppoll() lets no signal in.
    sigset_t blocked;
    sigprocmask(SIG_SETMASK, &waiting_mask, &blocked);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
}

int terminal_read_key(void)
{
    wint_t key;
    int kind = get_wch(&key);
    if (kind == ERR)
        return 0;
    if (kind == KEY_CODE_YES)
        return key == KEY_ENTER ? '\n' : (int)key;
    if (key == '\r')
        return '\n';
    if (key == '\b' || key == 0x7f)
        return KEY_BACKSPACE;
    return key < 0x80 ? (int)key : KEY_WIDE + (int)key;
}
