#include "session/witness.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "source/system/procfs.h"

#define NAME "witness"
/** systemd and timeout(1) signal sps first, and the others next. This is their time for that. */
#define SENDING_TIME (250 * NS_PER_MS)
/** A sender that has not slept by then may have been waiting for a CPU. */
#define LONGEST_SENDING_TIME (2 * NS_PER_SECOND)
#define POLL_INTERVAL (10 * NS_PER_MS)

_Static_assert(sizeof(struct witness_message) == sizeof(union sigval), "a signal carries it");

struct question {
    struct witness_message message;
    /** 0 if none is open. */
    uint64_t asked_at;
};

static bool send_message(pid_t to, struct witness_message message)
{
    union sigval value;
    memcpy(&value, &message, sizeof value);
    return sigqueue(to, WITNESS_SIGNAL, value) == 0;
}

struct witness_message witness_message_in(uint64_t value)
{
    struct witness_message message;
    memcpy(&message, &value, sizeof message);
    return message;
}

/** So that `pkill sps` passes it by, while `pkill -f` for the program finds both. */
static void drop_name_of_sps(char *const *command)
{
    prctl(PR_SET_NAME, NAME);
    prctl(PR_SET_DUMPABLE, 0); // hides /proc/PID/exe
    size_t room = (size_t)(command[0] - program_invocation_name) - 1;
    memset(program_invocation_name, ' ', room);
    memcpy(program_invocation_name, NAME, MIN(room, strlen(NAME)));
}

static bool is_due(const struct question *question)
{
    uint64_t waited = clock_now() - question->asked_at;
    pid_t sender = question->message.sender;
    return waited > LONGEST_SENDING_TIME ||
           (waited > SENDING_TIME && procfs_state((struct thread_id){ sender, sender }) != 'R');
}

static void report_sighting(pid_t sps, int number)
{
    // This is refused, but first waits for the lock under which the kernel signals a whole group.
    // So sps has the signal before it has our word.
    setpgid(sps, sps);
    send_message(sps, (struct witness_message){ (uint8_t)number, .is_sighting = true });
}

_Noreturn static void watch(pid_t sps, const sigset_t *all)
{
    struct question questions[NSIG] = { 0 };
    const struct timespec interval = timespec_from_ns(POLL_INTERVAL);
    for (bool has_questions = false;;) {
        siginfo_t got;
        int number = sigtimedwait(all, &got, has_questions ? &interval : NULL);
        if (number == WITNESS_SIGNAL && got.si_pid == sps) {
            struct witness_message message = witness_message_in((uintptr_t)got.si_ptr);
            questions[message.number] = (struct question){ message, clock_now() };
            has_questions = true;
        } else if (number > 0) {
            report_sighting(sps, number);
        } else if (errno == EAGAIN) {
            has_questions = false;
            for (struct question *each = questions; each < questions + NSIG; each++) {
                if (each->asked_at && is_due(each) && send_message(sps, each->message))
                    each->asked_at = 0;
                has_questions |= each->asked_at != 0;
            }
        }
    }
}

struct error *witness_start(char *const *command, pid_t *ret)
{
    sigset_t all, usual;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &usual);
    pid_t sps = getpid(), pid = fork();
    if (pid == 0) {
        drop_name_of_sps(command);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != sps)
            _exit(0);
        closefrom(0);
        watch(sps, &all);
    }
    int number = errno;
    sigprocmask(SIG_SETMASK, &usual, NULL);
    if (pid < 0)
        return error_advise(error_os(number, "cannot start a process to watch for signals"),
                            "Check the limit on processes: ulimit -u");
    *ret = pid;
    return NULL;
}

void witness_end(pid_t witness)
{
    if (witness && kill(witness, SIGKILL) == 0)
        TEMP_FAILURE_RETRY(waitpid(witness, NULL, 0));
}

bool witness_ask(pid_t witness, struct witness_message question)
{
    siginfo_t change = { 0 };
    waitid(P_PID, (id_t)witness, &change, WEXITED | WSTOPPED | WNOHANG | WNOWAIT);
    if (change.si_code == CLD_STOPPED)
        kill(witness, SIGCONT);
    else if (change.si_pid)
        return false;
    return send_message(witness, question);
}
