#include "tests/trace/helpers.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "source/system/procfs.h"

void build_app(const char *compiler)
{
    shell_ok("%s " INSTRUMENT " $SRC/traced.c -o app -ldl", compiler);
}

const char *counted_calls(const char *arguments)
{
    return shell_ok("sps report --calls --folded %s >calls && LC_ALL=C sort calls", arguments);
}

double trace_fact(yajl_val info, const char *name)
{
    return json_number(info, textf("trace.%s", name));
}

struct line_trace start_line_trace(const char *options)
{
    assert_int_equal(mkfifo("input", 0600), 0);
    struct line_trace trace = { .input = open("input", O_RDWR | O_CLOEXEC) };
    trace.job =
        job_start("exec sps trace -q %s -- sh -c 'echo $$; exec ./app lines' <input", options);
    send_line(&trace, 1, "done");
    trace.program = (pid_t)strtol(job_output(trace.job), NULL, 10);
    return trace;
}

void send_line(const struct line_trace *trace, int count, const char *word)
{
    dprintf(trace->input, "%d\n", count);
    const char *answer = textf("%s %d\n", word, count);
    wait_until(strstr(job_output(trace->job), answer));
}

const struct job *end_line_trace(const struct line_trace *trace)
{
    close(trace->input);
    return job_wait(trace->job);
}

char process_state(pid_t pid)
{
    struct thread_stat stat;
    assert_true(procfs_stat((struct thread_id){ pid, pid }, &stat));
    return stat.state;
}
