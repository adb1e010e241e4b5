#include "tests/page/fixtures.h"

#include "profile/call_log.h"
#include "profile/file/writer.h"
#include "tests/profile/sketch_locks.h"

#define LONG_PREFIX "a_namespace_with_a_long_name::AndAClassWhoseNameIsNoShorter::method_that_"

static struct error *save(struct profile *profile, const char *path)
{
    struct error *error = profile_save(profile, path);
    profile_destroy(profile);
    return error;
}

static void mark(struct profile *profile, thread_id thread, const char *name, uint64_t from_ms,
                 uint64_t to_ms)
{
    string_id text = profile_intern_string(profile, name);
    vector_push(&profile->markers, { from_ms * NS_PER_MS, to_ms * NS_PER_MS, text, 0, thread });
}

static struct profile *plain(bool is_fixed)
{
    struct profile *profile = sketch_profile();
    thread_id app = sketch_thread(profile, "app", 10, 10);
    thread_id worker = sketch_thread(profile, "worker", 10, 11);
    sketch_samples(profile, app, is_fixed ? "main|parse|cache" : "main|parse|lex/next", 400);
    sketch_samples(profile, app, "main|parse", 100);
    sketch_samples(profile, app, "main|walk|walk|visit|計算", 151);
    sketch_samples(profile, app, "main|walk|visit|operator[]", 49);
    sketch_samples(profile, worker, "run|void sort<int>(int*)", is_fixed ? 550 : 275);
    sketch_samples(profile, worker, "run|visit", 25);
    profile->facts.cpu_ns += 250 * NS_PER_MS;
    mark(profile, app, "request", 100, 450);
    mark(profile, app, "request", 500, 600);
    profile_mark(profile, "sps:module", "libfoo.so", 0, 5 * NS_PER_MS);
    profile_note(profile, NOTE_RECORDING, 0, "the moon was full", "wait a week");
    return profile;
}

static struct profile *wall(void)
{
    struct profile *profile = sketch_profile();
    thread_id app = sketch_thread(profile, "app", 10, 10);
    sketch_samples(profile, app, "main|work", 200);
    sketch_samples(profile, app, "main|fetch|[blocked: read]", 1);
    vector_last(&profile->samples).state = SAMPLE_BLOCKED;
    vector_last(&profile->samples).measure = profile_add_wall_time(profile);
    vector_last(&profile->frames).kind = FRAME_KIND_BLOCKED;
    vector_last(&profile->samples).weight = 700 * NS_PER_MS;
    profile->facts.wall_ns += 699 * NS_PER_MS;
    sketch_samples(profile, app, "main|finish", 100);
    mark(profile, app, "request", 150, 300);
    mark(profile, app, "request", 800, 950);
    return profile;
}

/** One sample that stands for `us`, whatever the period. */
static void weigh(struct profile *profile, thread_id thread, const char *frames, uint64_t us)
{
    sketch_samples(profile, thread, frames, 1);
    vector_last(&profile->samples).weight = us * NS_PER_US;
    profile->facts.wall_ns += us * NS_PER_US - NS_PER_MS;
    profile->facts.cpu_ns += us * NS_PER_US - NS_PER_MS;
}

static struct profile *crowd(void)
{
    struct profile *profile = sketch_profile();
    thread_id shell = sketch_thread(profile, "sh", 10, 10);
    thread_id app = sketch_thread(profile, "app", 10, 10);
    thread_id worker = sketch_thread(profile, "worker", 10, 11);
    sketch_thread(profile, "idle", 10, 12);
    for (int i = 0; i < 4; i++)
        weigh(profile, worker, "run|" LONG_PREFIX "reads", 100000);
    profile->facts.wall_ns = 0;
    weigh(profile, shell, "main|execve", 30000);
    for (int i = 0; i < 500; i++) {
        SCOPED(free_guard) char *frames = xasprintf("main|dispatch|handler_%d|needle", i);
        weigh(profile, app, frames, 100);
    }
    weigh(profile, app, "main|needle", 17000);
    weigh(profile, app, "main|operator+", 120000);
    weigh(profile, app, "main|operator[]", 83000);
    weigh(profile, app, "main|" LONG_PREFIX "writes", 300000);
    mark(profile, app, "request", 90, 300);
    mark(profile, worker, "job", 0, 150);
    for (int i = 0; i < 10003; i++)
        mark(profile, worker, "tick", 400, 401);
    return profile;
}

/** `command` has a space after each word. Returns the main thread. */
static thread_id add_process(struct profile *profile, const char *name, uint32_t pid,
                             const char *command)
{
    SCOPED(free_guard) char *words = xstrdup(command);
    for (char *at = words; (at = strchr(at, ' '));)
        *at++ = '\0';
    string_id arguments = profile_intern_arguments(profile, words, strlen(command));
    thread_id thread = sketch_thread(profile, name, pid, pid);
    profile->threads.items[thread].process =
        profile_add_process(profile, (struct profile_process){ pid, .arguments = arguments });
    return thread;
}

static struct profile *build(void)
{
    struct profile *profile = sketch_profile();
    sketch_samples(profile, add_process(profile, "make", 20, "make -j2 "), "main", 10);
    sketch_samples(profile, add_process(profile, "cc1", 21, "/usr/lib/cc1 -O2 a.c "), "lex", 90);
    sketch_samples(profile, add_process(profile, "cc1", 22, "/usr/lib/cc1 -O2 b.c "), "fold", 300);
    thread_id linker = add_process(profile, "job", 23, "ld a.o b.o ");
    sketch_samples(profile, linker, "relocate", 100);
    profile_rename_thread(profile, linker, "ld", profile->facts.wall_ns);
    sketch_samples(profile, linker, "write", 100);
    thread_id helper = sketch_thread(profile, "ld", 23, 24);
    profile->threads.items[helper].process = profile->threads.items[linker].process;
    sketch_samples(profile, helper, "hash", 50);
    return profile;
}

static struct profile *script(void)
{
    struct profile *profile = sketch_profile();
    static const char *const steps[] = { "fetch", "unpack" };
    for (uint32_t i = 0; i < ARRAY_SIZE(steps); i++) {
        thread_id thread = add_process(profile, steps[i], 30 + i, "");
        profile->threads.items[thread].start = profile->facts.wall_ns;
        sketch_samples(profile, thread, steps[i], 100 + 200 * i);
        profile->threads.items[thread].end = profile->facts.wall_ns;
    }
    return profile;
}

static struct profile *hostile(void)
{
    struct profile *profile = sketch_profile();
    string_id text = profile_intern_string(profile, HOSTILE_NAME);
    thread_id thread = sketch_thread(profile, HOSTILE_NAME, 10, 10);
    module_id module = profile_add_module(profile, "[\"><img src=x>]", "");
    sketch_samples(profile, thread, "main", 200);
    profile->functions.items[profile_intern_function(profile, "main", 1)] =
        (struct profile_function){ text, .module = module };
    vector_push(&profile->command, { text, .names_file = true });
    vector_push(&profile->markers, { 0, 200 * NS_PER_MS, text, text, thread });
    profile_note(profile, NOTE_RECORDING, 0, HOSTILE_NAME, HOSTILE_NAME);
    return profile;
}

static struct profile *deep(void)
{
    struct profile *profile = sketch_profile();
    sketch_samples(profile, sketch_thread(profile, "app", 10, 10), "main|descend", 2);
    frame_id descend = sketch_frame(profile, (char[]){ "descend" }, 0);
    stack_id *stack = &profile->samples.items->stack;
    for (int depth = 2; depth < 19999; depth++)
        *stack = profile_intern_stack(profile, *stack, descend);
    *stack = profile_intern_stack(profile, *stack, sketch_frame(profile, (char[]){ "bottom" }, 0));
    return profile;
}

/** Enters `name` after `delay` nanoseconds. */
static void enter(struct call_log *log, const char *name, uint64_t delay)
{
    SCOPED(free_guard) char *text = xstrdup(name);
    call_log_enter(log, sketch_frame(log->profile, text, 0), log->tip.time + delay, false);
}

static void leave(struct call_log *log, uint64_t delay)
{
    call_log_leave(log, log->tip.time + delay, false);
}

/** The nth request takes n ms. The last one's reply never returns. */
static void serve(struct call_log *log)
{
    enter(log, "main", NS_PER_MS);
    for (uint64_t request = 1; request <= 4; request++) {
        enter(log, "serve", NS_PER_MS);
        for (int i = 0; i < 3; i++) {
            enter(log, "parse", 100 * NS_PER_US);
            leave(log, 100 * NS_PER_US);
        }
        enter(log, "reply", 100 * NS_PER_US);
        call_log_leave(log, log->tip.time + request * NS_PER_MS - 800 * NS_PER_US, request == 4);
        leave(log, 100 * NS_PER_US);
    }
    leave(log, NS_PER_MS);
}

static void recurse(struct call_log *log)
{
    enter(log, "run", 2 * NS_PER_MS);
    for (int i = 0; i < 4; i++)
        enter(log, "fib", 500 * NS_PER_US);
    for (int i = 0; i < 5; i++)
        leave(log, 500 * NS_PER_US);
}

static void toil(struct call_log *log)
{
    frame_id tiny = sketch_frame(log->profile, (char[]){ "tiny" }, 0);
    enter(log, "main", 1);
    for (uint64_t round = 0; round < 10; round++) {
        enter(log, "round", 1000);
        for (uint64_t i = 0; i < 21000; i++) {
            call_log_enter(log, tiny, log->tip.time + 37, false);
            leave(log, 10 + i % 13);
        }
        leave(log, 1000 * (round + 1));
    }
    leave(log, 1000);
}

static void add_calls(struct profile *profile, const char *name, void (*play)(struct call_log *))
{
    thread_id thread = sketch_thread(profile, name, 10, 10 + (uint32_t)profile->threads.count);
    struct call_encoder *encoder = call_encoder_create();
    struct call_log log;
    call_log_init(&log, profile, thread, encoder);
    play(&log);
    call_log_settle(&log);
    profile->threads.items[thread].end = log.tip.time;
    profile->facts.wall_ns = MAX(profile->facts.wall_ns, log.tip.time + NS_PER_MS);
    call_log_deinit(&log);
    call_encoder_destroy(encoder);
}

static struct profile *trace(bool is_large)
{
    struct profile *profile = sketch_profile();
    profile_main_measure(profile)->kind = MEASURE_CALLS;
    profile_main_measure(profile)->hz = 0;
    profile->facts.probe_ns = 20;
    profile->facts.missing_exits = !is_large;
    add_calls(profile, "app", is_large ? toil : serve);
    if (!is_large)
        add_calls(profile, "worker", recurse);
    return profile;
}

struct error *write_fixtures(void)
{
    return save(plain(false), "plain.sps") ?: save(plain(true), "fixed.sps") ?: save(wall(), "wall.sps") ?: save(sketch_locks(), "locks.sps")
           ?: save(build(), "build.sps") ?: save(script(), "script.sps") ?: save(crowd(), "crowd.sps") ?: save(hostile(), "hostile.sps") ?: save(deep(), "deep.sps") ?: save(trace(false), "trace.sps")
           ?: save(trace(true), "large.sps");
}
