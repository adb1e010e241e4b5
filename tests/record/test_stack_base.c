// What a live source still copies once the recorder has seen the base of a thread's stack.
#include "session/launch.h"
#include "session/session.h"
#include "tests/support/shell.h"

#define WANTED_SAMPLES 20
#define MOST_SAMPLES 2000
/** The programs' frames take some hundred bytes. Either lies under some KiB that no walk reads. */
#define SMALL_STACK 1024

static struct {
    const struct source_ops *real;
    struct source_ops ops;
    event_handler *handle;
    size_t small_stacks;
} spy;

static void count_and_handle(const struct event *event, void *context)
{
    spy.small_stacks += event->type == EVENT_SAMPLE && event->sample.trimmed_bytes &&
                        event->sample.stack.size < SMALL_STACK;
    spy.handle(event, context);
}

static struct error *read_and_count(struct source *source, event_handler *handle, void *context)
{
    spy.handle = handle;
    return spy.real->read(source, count_and_handle, context);
}

/** The command ends by itself, or when the file "stop" appears. */
static bool stacks_get_small(const char *command)
{
    const char *const words[] = { "sh", "-c", command, NULL };
    SCOPED(session_guard) struct session *session = NULL;
    int status;
    assert_ok(session_start(&(struct session_options){ .command = (char *const *)words, .hz = 997 },
                            &session, &status));
    struct source *source = (struct source *)session_source(session);
    spy.real = source->ops;
    spy.ops = *spy.real;
    spy.ops.read = read_and_count;
    spy.small_stacks = 0;
    source->ops = &spy.ops;

    struct profile *profile = session_profile(session);
    wait_until(!session_step(session) &&
               (spy.small_stacks >= WANTED_SAMPLES || profile->samples.count > MOST_SAMPLES ||
                session_is_over(session)));
    write_text("stop", "");
    wait_until(session_child_status(session, &status));
    assert_ok(session_finish(session));
    assert_true(profile->samples.count >= WANTED_SAMPLES);
    return spy.small_stacks >= WANTED_SAMPLES;
}

TEST(the_environment_is_left_out)
{
    write_text("app.c", "#include <unistd.h>\n"
                        "int main(void) { while (access(\"stop\", F_OK))\n"
                        "    for (volatile int i = 0; i < 1000000; i++); }\n");
    shell_ok("gcc -O2 app.c -o app");
    assert_true(stacks_get_small("LARGE=$(printf %4000s) exec ./app"));
}

TEST(thread_local_storage_is_left_out)
{
    shell_ok("gcc -O2 -pthread $SRC/workers.c -o app");
    assert_true(stacks_get_small("exec ./app >/dev/null"));
}

TEST(the_root_of_a_fiber_is_no_base)
{
    shell_ok("gcc -O2 -pthread $SRC/false_bases.c -o app");
    assert_false(stacks_get_small("exec ./app fiber"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_environment_is_left_out),
        SCRATCH_TEST(thread_local_storage_is_left_out),
        SCRATCH_TEST(the_root_of_a_fiber_is_no_base),
    };
    launch_save_inheritance();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
