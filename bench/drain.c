// Usage: drain [-F HZ] [--] COMMAND...
//
// Samples COMMAND as sps would, and throws the samples away unread. What that costs COMMAND is the
// floor for every profiler that has the kernel copy stacks. Exits with COMMAND's status.
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "bench/or_die.h"
#include "perf/open/perf_events.h"
#include "perf/permissions/refusal.h"
#include "source/live/refusal.h"

/** The child runs `command` once `release_ret` is closed. */
static pid_t start_held(char **command, int *release_ret)
{
    int gate[2];
    pid_t child = pipe(gate) ? -1 : fork();
    if (child < 0)
        or_die(error_os(errno, "cannot start %s", command[0]));
    close(gate[child ? 0 : 1]);
    if (!child) {
        char byte;
        if (read(gate[0], &byte, 1) == 0 && close(gate[0]) == 0)
            execvp(command[0], command);
        perror(command[0]);
        _exit(127);
    }
    *release_ret = gate[1];
    return child;
}

static struct error *watch_child(struct perf_events *perf, pid_t child, unsigned hz)
{
    struct permissions permissions = permissions_read();
    struct kernel_offer offer;
    int number = attr_probe(&event_kinds[0], &offer);
    if (number)
        return refusal_of_perf(&permissions, &event_kinds[0], number);
    SCOPED(cpus_deinit) struct cpus cpus;
    cpus_init(&cpus, &(struct u32_vector){ 0 });
    // With one descriptor a CPU, the plan has no second ring that would wake us early.
    struct plan_input input = { .cpus = cpus.usable.count,
                                .threads = 1,
                                .hz = hz,
                                .page_size = (size_t)getpagesize(),
                                .descriptors = cpus.usable.count,
                                .locked_bytes = permissions.locked_bytes };
    struct plan plan;
    enum plan_result result = plan_choose(&input, &plan);
    if (result != PLAN_OK)
        return refusal_of_plan(&input, &plan, result);
    struct live_options options = { .target = LIVE_LAUNCHED, .hz = hz };
    struct attrs attrs = attrs_create(&options, &event_kinds[0], offer, &plan);
    perf_events_init(perf, &attrs, &plan, &cpus);
    number = perf_events_add(perf, (struct thread_id){ child, child }, true);
    return number ? refusal_of_target(child, number) : NULL;
}

static void discard_until_end(struct perf_events *perf)
{
    size_t count = perf->channels.count;
    SCOPED(free_guard) struct pollfd *polls = xcalloc(count, sizeof *polls);
    while (!perf_events_have_ended(perf)) {
        for (size_t i = 0; i < count; i++)
            polls[i] = (struct pollfd){ .fd = perf_events_poll_fd(perf, i), .events = POLLIN };
        poll(polls, count, -1);
        for (size_t i = 0; i < count; i++) {
            struct ring *ring = &perf->channels.items[i].ring;
            ring_refresh(ring);
            for (struct span record; (record = ring_peek(ring)).size;)
                ring_consume(ring, record);
            if (polls[i].revents & POLLHUP)
                perf_events_hang_up(perf, i);
        }
    }
}

int main(int argc, char **argv)
{
    unsigned hz = 997;
    for (int option; (option = getopt(argc, argv, "+F:")) != -1;)
        hz = option == 'F' ? (unsigned)strtoul(optarg, NULL, 10) : 0;
    if (!hz || optind == argc) {
        fputs("Usage: drain [-F HZ] [--] COMMAND...\n", stderr);
        return 2;
    }
    int release;
    pid_t child = start_held(argv + optind, &release);
    SCOPED(perf_events_deinit) struct perf_events perf = { 0 };
    struct error *error = watch_child(&perf, child, hz);
    if (error)
        kill(child, SIGKILL);
    or_die(error);
    close(release);
    discard_until_end(&perf);
    int status = 0;
    waitpid(child, &status, 0);
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
