// The loop, between scripted sources and outputs that log what they are asked.
#include "tests/test.h"

#include <elf.h>
#include <sys/eventfd.h>

#include "base/text.h"
#include "profile/query/measure.h"
#include "session/loop.h"

#define PID INT32_MAX

/** A source that hands over one event at each read, or as a follower all that it may. */
struct script {
    struct source source;
    VECTOR(struct event) events;
    size_t played;
    bool follows;
    /** Else it goes on after its last event, until it is stopped. */
    bool ends;
    bool is_on;
    const char *failure;
};

/** An output. */
struct logger {
    struct session_output output;
    /** Unless 0, the update that ends the session. */
    unsigned last_update;
    unsigned updates;
    /** Unless 0, raised in each update that has heard of all earlier ones. */
    int signal;
    bool is_signal_pending;
    const char *failure;
};

static struct {
    struct script first, second;
    struct session *session;
    struct interrupts interrupts;
    char *log;
} rig;

static struct error *read_script(struct source *source, event_handler *handle, void *context)
{
    struct script *script = (struct script *)source;
    while (script->played < script->events.count) {
        const struct event *event = &script->events.items[script->played];
        if (script->follows && event->time > source->read_limit)
            break;
        handle(event, context);
        script->played++;
        source->read_until = event->time;
        if (!script->follows)
            break;
    }
    source->ended = script->ends && script->played == script->events.count;
    return script->failure ? error_create("%s", TAKE(script->failure)) : NULL;
}

static void set_sampling(struct source *source, bool on)
{
    ((struct script *)source)->is_on = on;
}

static void stop_script(struct source *source)
{
    ((struct script *)source)->ends = true;
}

static void script_init(struct script *script, const char *name)
{
    static const struct source_ops ops = { .read = read_script,
                                           .set_sampling = set_sampling,
                                           .stop = stop_script };
    *script = (struct script){
        .source = { &ops, name, "cpu-clock", TIME_UNIT, .hz = 1000, .machine = EM_X86_64,
                    .is_live = true, .fd = eventfd(1, EFD_CLOEXEC) },
        .is_on = true,
    };
}

static int set_up(void **state)
{
    (void)state;
    script_init(&rig.first, "first");
    script_init(&rig.second, "second");
    rig.first.source.next = &rig.second.source;
    rig.second.follows = true;
    rig.second.source.event_name = "heap";
    rig.second.source.unit = "bytes";
    rig.log = xstrdup("");
    assert_ok(interrupts_init(&rig.interrupts, false));
    struct session_options options = { .ids = &(pid_t){ PID }, .sources = &rig.first.source };
    assert_ok(session_start(&options, &rig.session, &(int){ 0 }));
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    session_destroy(rig.session);
    interrupts_deinit(&rig.interrupts);
    close(rig.first.source.fd);
    close(rig.second.source.fd);
    vector_deinit(&rig.first.events);
    vector_deinit(&rig.second.events);
    free(rig.log);
    return 0;
}

/** Each is later than the one before, whichever script that is in. */
static struct event *add(struct script *script, enum event_type type)
{
    static uint64_t time;
    time = MAX(time + 1, clock_now());
    vector_push(&script->events, { .type = type, .pid = PID, .tid = PID, .time = time });
    return &vector_last(&script->events);
}

static void map(const char *path)
{
    add(&rig.first, EVENT_MAPPING)->mapping =
        (struct mapping_event){ { 0x1000, 0x2000 }, .path = path };
}

static void sample(struct script *script, uint64_t weight)
{
    add(script, EVENT_SAMPLE)->sample = (struct sample_event){ .weight = weight, .avma = 0x1010 };
}

static struct error *begin(struct session_output *output)
{
    const char *failure = ((struct logger *)output)->failure;
    text_append(&rig.log, " ", "begin");
    return failure ? error_create("%s", failure) : NULL;
}

static struct error *update(struct session_output *output)
{
    struct logger *logger = (struct logger *)output;
    text_append(&rig.log, " ", "update");
    output->is_done = ++logger->updates == logger->last_update;
    if (logger->signal && !logger->is_signal_pending && !output->is_done) {
        logger->is_signal_pending = kill(getpid(), logger->signal) == 0;
        poll(&(struct pollfd){ interrupts_watch(&rig.interrupts), POLLIN, 0 }, 1, -1);
    }
    return NULL;
}

static void hear(struct session_output *output, enum interrupt interrupt)
{
    ((struct logger *)output)->is_signal_pending = false;
    bool is_paused = session_is_paused(output->session);
    text_append(&rig.log, " ", "%s",
                interrupt == INTERRUPT_END ? "end"
                : is_paused                ? "paused"
                                           : "resumed");
}

static void stop(struct session_output *output)
{
    (void)output;
    text_append(&rig.log, " ", "stop");
}

static struct error *finish(struct session_output *output, struct error *error)
{
    text_append(&rig.log, " ", "finish(%s,%zu)", error ? error->message : "ok",
                session_profile(output->session)->samples.count);
    return error;
}

static const struct session_output_ops logging = {
    .begin = begin,
    .update = update,
    .hear = hear,
    .stop = stop,
    .finish = finish,
    .needs_names = true,
};

static void run(struct logger logger)
{
    logger.output.ops = &logging;
    error_destroy(loop_run_into(&logger.output, rig.session, &rig.interrupts));
}

TEST(two_sources_share_threads_and_mappings_in_order_of_time)
{
    add(&rig.first, EVENT_EXEC)->name = "app";
    map("/no/old");
    sample(&rig.first, 1);
    sample(&rig.second, 2);
    sample(&rig.second, 3);
    map("/no/new");
    sample(&rig.second, 4);
    sample(&rig.first, 5);
    sample(&rig.second, 6);
    rig.first.ends = true;
    run((struct logger){ 0 });

    const struct profile *profile = session_profile(rig.session);
    SCOPED(free_guard) char *seen = xstrdup("");
    vector_for_each (each, &profile->samples) {
        frame_id leaf = profile->stacks.items[each->stack].frame;
        text_append(&seen, " ", "%d:%s", (int)each->weight,
                    profile_module_name(profile, profile->frames.items[leaf].module));
    }
    assert_string_equal(seen, "1:old 2:old 3:old 4:new 5:new 6:new");
    assert_int_equal(profile->threads.count, 1);
    assert_int_equal(profile->frames.count, FRAME_BUILT_IN_COUNT + 2);
    assert_true(profile->facts.finished);
    assert_true(rig.second.source.ended);
}

TEST(each_source_has_its_samples_and_losses_in_a_measure_of_its_own)
{
    sample(&rig.first, 1);
    sample(&rig.second, 4096);
    add(&rig.second, EVENT_LOST)->lost.samples = 7;
    add(&rig.first, EVENT_LOST)->lost.samples = 2;
    sample(&rig.first, 1);
    rig.first.ends = true;
    run((struct logger){ 0 });

    const struct profile *profile = session_profile(rig.session);
    SCOPED(free_guard) char *seen = xstrdup("");
    vector_for_each (each, &profile->samples) {
        struct measure measure = measure_of(profile, each->measure);
        text_append(&seen, ", ", "%d %s of %s", (int)each->weight, measure.unit_name, measure.name);
    }
    assert_string_equal(seen, "1 nanoseconds of cpu-clock, 4096 bytes of heap, "
                              "1 nanoseconds of cpu-clock");
    assert_int_equal(profile->facts.lost_samples[MAIN_MEASURE], 2);
    assert_int_equal(profile->facts.lost_samples[1], 7);
}

TEST(all_sources_rest_and_wake_together)
{
    session_set_idle(rig.session, true);
    assert_false(rig.first.is_on || rig.second.is_on);
    session_set_idle(rig.session, false);
    assert_true(rig.first.is_on && rig.second.is_on);
}

TEST(the_end_of_the_first_source_ends_the_session)
{
    sample(&rig.first, 1);
    sample(&rig.first, 1);
    rig.first.ends = true;
    run((struct logger){ 0 });
    assert_string_equal(rig.log, "begin update update stop finish(ok,2)");
}

TEST(an_output_that_ends_the_session_still_gets_the_last_samples)
{
    for (int i = 0; i < 5; i++)
        sample(i % 2 ? &rig.second : &rig.first, 1);
    run((struct logger){ .last_update = 2 });
    assert_string_equal(rig.log, "begin update update stop finish(ok,5)");
}

TEST(a_failure_of_any_source_ends_the_session_and_loses_nothing)
{
    sample(&rig.first, 1);
    sample(&rig.second, 1);
    rig.second.failure = "broken";
    run((struct logger){ 0 });
    assert_string_equal(rig.log, "begin update stop finish(broken,2)");
}

TEST(an_output_that_cannot_begin_is_finished_with_the_others)
{
    struct logger failing = { .output.ops = &logging, .failure = "full" };
    struct logger other = { .output.ops = &logging };
    struct session_output *both[] = { &failing.output, &other.output };
    error_destroy(loop_run(&(struct loop){ rig.session, { both, 2, 2 }, &rig.interrupts, true }));
    assert_string_equal(rig.log, "begin begin stop stop finish(full,0) finish(full,0)");
}

TEST(sigusr1_toggles_the_pause)
{
    run((struct logger){ .signal = SIGUSR1, .last_update = 5 });
    assert_string_equal(
        rig.log, "begin update update paused update update resumed update stop finish(ok,0)");
}

TEST(sigterm_ends_the_session)
{
    run((struct logger){ .signal = SIGTERM });
    assert_string_equal(rig.log, "begin update update end stop finish(ok,0)");
}

static void log_wait(struct pollfd *watched, size_t count, uint64_t deadline)
{
    for (size_t i = 0; i < count; i++)
        if (watched[i].fd == STDERR_FILENO)
            text_append(&rig.log, " ", "wait(%d,%d)", watched[i].fd, (int)deadline);
}

static void watch(struct session_output *output, struct wakeups *wakeups)
{
    (void)output;
    wakeups_add(wakeups, STDERR_FILENO);
    wakeups_by(wakeups, 7);
    wakeups_by(wakeups, 9);
    wakeups->wait = log_wait;
}

TEST(an_output_brings_descriptors_and_a_deadline_to_each_wait)
{
    static const struct session_output_ops ops = { .update = update, .watch = watch };
    struct logger logger = { .output.ops = &ops, .last_update = 3 };
    assert_ok(loop_run_into(&logger.output, rig.session, NULL));
    assert_string_equal(rig.log, "update wait(2,7) update wait(2,7) update");
}

#define LOOP_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        LOOP_TEST(two_sources_share_threads_and_mappings_in_order_of_time),
        LOOP_TEST(each_source_has_its_samples_and_losses_in_a_measure_of_its_own),
        LOOP_TEST(all_sources_rest_and_wake_together),
        LOOP_TEST(the_end_of_the_first_source_ends_the_session),
        LOOP_TEST(an_output_that_ends_the_session_still_gets_the_last_samples),
        LOOP_TEST(a_failure_of_any_source_ends_the_session_and_loses_nothing),
        LOOP_TEST(an_output_that_cannot_begin_is_finished_with_the_others),
        LOOP_TEST(sigusr1_toggles_the_pause),
        LOOP_TEST(sigterm_ends_the_session),
        LOOP_TEST(an_output_brings_descriptors_and_a_deadline_to_each_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
