// Usage: listener [alone]
// Writes its pid to the file "pid", and then a line with the number of each signal that it gets to
// the file "heard". SIGPWR ends it with status 7. With "alone" it leaves its process group first.
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1 && setpgid(0, 0))
        return 1;
    sigset_t set;
    sigfillset(&set);
    sigdelset(&set, SIGCONT);
    sigprocmask(SIG_SETMASK, &set, NULL);
    int heard = creat("heard", 0666);
    dprintf(creat("pid~", 0666), "%d", getpid());
    rename("pid~", "pid");
    const struct timespec patience = { .tv_sec = 300 }; // in case its test is killed
    for (int number; (number = sigtimedwait(&set, NULL, &patience)) != SIGPWR;) {
        if (number > 0)
            dprintf(heard, "%d\n", number);
        else if (errno != EINTR)
            return 1;
    }
    return 7;
}
