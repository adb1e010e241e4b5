#include "tests/faults/ordeal.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "profile/file/reader.h"

#define PATIENCE (60 * NS_PER_SECOND)

static pid_t target_pid;

bool campaign_is_whole(void)
{
    return strcmp(getenv("SPS_FAULTS") ?: "", "all") == 0;
}

void begin_round(void)
{
    scratch_teardown(NULL);
    scratch_setup(NULL);
    assert_return_code(symlink(HERE "/survivor", "app"), 0);
    assert_return_code(symlink(HERE "/traced_survivor", "traced"), 0);
}

const char *program_for(const struct way *way)
{
    return strstr(way->command, "sps trace") ? "./traced" : "./app";
}

struct job *start_recording(const char *prefix, const struct way *way, const char *argument)
{
    if (!way->attaches)
        return job_start("%s %s -- %s %s", prefix, way->command, program_for(way), argument);
    target_pid = job_start("exec ./app %s", argument)->pid;
    await_pulse(1);
    return job_start("%s %s -p %d", prefix, way->command, target_pid);
}

pid_t attached_pid(void)
{
    return target_pid;
}

const char *first_file_of(const struct way *way)
{
    return way->keeping == KEEPS_PERIODS ? "sps.data.1" : "sps.data";
}

static size_t size_of(const char *path)
{
    struct stat status;
    return stat(path, &status) ? 0 : (size_t)status.st_size;
}

void await_pulse(size_t rounds)
{
    size_t goal = size_of("pulse") + rounds;
    wait_until(size_of("pulse") >= goal);
}

void assert_survives(void)
{
    await_pulse(2);
    write_text("stop", "");
    wait_until(exists("survived"));
}

static void release_profile(void *profile)
{
    profile_destroy(profile);
}

struct profile *load(const char *path)
{
    struct profile *profile = NULL;
    assert_ok(profile_load(path, &profile, NULL));
    return keep(profile, release_profile);
}

static bool has_function(const struct profile *profile, stack_id stack, const char *name)
{
    for (; stack != STACK_ROOT; stack = profile->stacks.items[stack].parent) {
        const struct profile_frame *frame =
            &profile->frames.items[profile->stacks.items[stack].frame];
        function_id function = profile->places.items[frame->first_place].function;
        if (strcmp(profile_string(profile, profile->functions.items[function].name), name) == 0)
            return true;
    }
    return false;
}

uint64_t count_in(const struct profile *profile, const char *function)
{
    uint64_t count = 0;
    vector_for_each (sample, &profile->samples)
        count += has_function(profile, sample->stack, function);
    vector_for_each (sum, &profile->call_sums)
        count += has_function(profile, sum->stack, function) ? sum->stats.calls : 0;
    return count;
}

void await_profile_of(const char *path, const char *function)
{
    size_t size = 0;
    wait_until(size_of(path) > size && (size = size_of(path), count_in(load(path), function)));
}

#define patiently(condition)                                                                       \
    ({                                                                                             \
        for (uint64_t limit = clock_now() + PATIENCE; !(condition) && clock_now() < limit;)        \
            usleep(1000);                                                                          \
        (condition);                                                                               \
    })

static bool has_temporary_file(void)
{
    SCOPED(globfree) glob_t found = { 0 };
    return glob("sps.data*~", 0, NULL, &found) == 0;
}

bool has_failed(const struct job *job)
{
    return job->status == EXIT_FAILURE || job->status == OWN_FAILURE;
}

const char *judge(const struct way *way, struct job *job)
{
    if (!patiently(!job_is_running(job)))
        return "sps hangs";
    if (strstr(job_errors(job), "Sanitizer"))
        return "a sanitizer objects";
    job_wait(job);
    write_text("stop", "");
    if (exists("pulse") && !patiently(exists("survived")))
        return "the target came to harm";
    if (has_temporary_file() && !strstr(job->command, textf("fail_call' %d ", SYS_unlinkat)))
        return "a temporary file is left";
    SCOPED(profile_guard) struct profile *profile = NULL;
    SCOPED(error_guard) struct error *error = profile_load(first_file_of(way), &profile, NULL);
    if (error && error->number != ENOENT)
        return "the profile does not open";
    // Before it has read its arguments, sps can't know that it was to launch a program.
    if (job->status == (way->attaches ? EXIT_FAILURE : OWN_FAILURE) ||
        (job->status == EXIT_FAILURE && !exists("pulse")))
        return matches(job->err, "^sps: .*(cannot|out of memory|descriptors)")
                   ? NULL
                   : "no cause is named";
    if (job->status != (way->attaches ? 0 : SURVIVOR_STATUS) || !exists("survived"))
        return "the status is wrong";
    if (way->keeping == KEEPS_NOTHING)
        return NULL;
    if (!profile || !profile->facts.finished)
        return "sps claims success without a whole profile";
    size_t taken = 0;
    vector_for_each (sample, &profile->samples)
        taken += sample->state == SAMPLE_TAKEN;
    if ((taken >= 5 || profile_is_trace(profile)) && !count_in(profile, "live") &&
        !profile->notes.count)
        return "stacks or names are missing, with no word of it";
    return NULL;
}

static void close_terminal(void *terminal)
{
    fd_guard(terminal);
}

const char *on_terminal(int *terminal)
{
    *terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
    assert_true(*terminal >= 0 && grantpt(*terminal) == 0 && unlockpt(*terminal) == 0);
    keep(terminal, close_terminal);
    // The job leads a session, so this becomes its controlling terminal.
    return textf("export TERM=xterm; exec <>%s >&0 2>&0; exec", ptsname(*terminal));
}
