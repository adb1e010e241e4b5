// sps record --push, against pyroscope.py.
#include <stdio.h>

#include "session/push/pusher.h"
#include "tests/profile/sketch.h"
#include "tests/support/outputs.h"

/** It uses a little CPU time in each period, until the file `stop` is there. */
#define PROGRAM                                                                                    \
    "sh -c 'env >environment; ls -l /proc/$$/fd >fds; until [ -e stop ]; do sleep 0.05; done'"
#define RECORD "exec sps record -F 4999 --rotate 100ms "

struct arrival {
    uint64_t start;
    uint64_t length;
    char type[32];
    uint64_t samples;
    uint64_t weight;
};

struct arrivals {
    struct arrival items[512];
    size_t count;
};

/** Returns its URL. */
static const char *start_server(const char *prefix, const char *script)
{
    job_start("PREFIX=%s exec python3 -B '" SOURCE_DIR "/tests/push/pyroscope.py' %s", prefix,
              script);
    wait_until(exists("port"));
    return textf("http://127.0.0.1:%s%s", read_text("port"), prefix);
}

static void bring_up(void)
{
    write_text("up", "");
    wait_until(shell("bash -c ': </dev/tcp/127.0.0.1/%s'", read_text("port"))->status == 0);
}

static const struct arrivals *arrivals(void)
{
    assert_string_equal(read_text("faults"), "");
    struct arrivals *all = keep(xcalloc(1, sizeof *all), free);
    char *rest = textf("%s", read_text("stored"));
    for (char *line; (line = strsep(&rest, "\n")) && rest; all->count++) {
        assert_true(all->count < ARRAY_SIZE(all->items));
        struct arrival *arrival = &all->items[all->count];
        arrival->start = strtoull(strsep(&line, " "), NULL, 10);
        arrival->length = strtoull(strsep(&line, " "), NULL, 10);
        snprintf(arrival->type, sizeof arrival->type, "%s", strsep(&line, " "));
        arrival->samples = strtoull(strsep(&line, " "), NULL, 10);
        arrival->weight = strtoull(strsep(&line, " "), NULL, 10);
    }
    return all;
}

static size_t count_files(void)
{
    size_t count = 0;
    while (exists(textf("part.%zu", count + 1)))
        count++;
    return count;
}

static const struct job *stop(struct job *job)
{
    write_text("stop", "");
    assert_status(job_wait(job), 0);
    return job;
}

/** Compares them with the files of `-o part`. */
static const struct arrivals *assert_all_arrived_in_order(void)
{
    const struct arrivals *all = arrivals();
    assert_int_equal(all->count, count_files());
    uint64_t samples = 0;
    for (size_t i = 0; i < all->count; i++) {
        const struct arrival *arrival = &all->items[i];
        assert_string_equal(arrival->type, "cpu/nanoseconds");
        assert_int_equal(arrival->samples,
                         json_number(info_json(textf("part.%zu", i + 1)), "samples"));
        if (i)
            assert_int_equal(arrival->start, arrival[-1].start + arrival[-1].length);
        samples += arrival->samples;
    }
    assert_true(samples > 0);
    return all;
}

TEST(every_period_arrives_once_after_an_outage)
{
    const char *url = start_server("", "");
    struct job *job = job_start(
        "export SPS_PUSH_USER=ann SPS_PUSH_PASSWORD=sesame SPS_PUSH_TENANT=team; " RECORD
        "-o part --push %s --push-wait 5m --label 'zone=eu west&1' --label v.2=é -- " PROGRAM,
        url);
    wait_until(exists("part.6") && matches(job_errors(job), "cannot push"));
    assert_int_equal(arrivals()->count, 0);
    bring_up();
    wait_until(arrivals()->count > 0);
    stop(job);

    const struct arrivals *all = assert_all_arrived_in_order();
    assert_matches(read_text("stored"),
                   " sh\\{zone=eu west&1,v.2=é\\} Basic YW5uOnNlc2FtZQ== team$");
    assert_matches(job->err, "cannot push to http://127.0.0.1.*\n.*will try again");
    assert_matches(job->err, textf("pushed %zu periods .*; dropped none$", all->count));
    assert_no_match(job->err, "sesame");
    assert_no_match(read_text("environment"), "SPS_PUSH|sesame");
    assert_no_match(read_text("fds"), "socket|eventfd");
}

TEST(loses_nothing_to_the_422_of_an_outage_or_a_rate_limit)
{
    const char *url = start_server("", "outage outage rate-limit rate-limit");
    bring_up();
    struct job *job = job_start(RECORD "-o part --push %s --push-wait 5m -- " PROGRAM, url);
    wait_until(arrivals()->count > 0);
    stop(job);
    assert_all_arrived_in_order();
    assert_matches(job->err, "status 422: .*unavailable.*\n.*try again");
    assert_matches(job->err, "; dropped none$");
}

TEST(goes_on_when_nobody_reads_its_messages)
{
    const char *url = start_server("", "outage 503");
    bring_up();
    // Descriptor 4 is a pipe that has lost its only reader.
    shell_ok("mkfifo pipe && exec 3<>pipe 4>pipe 3<&- && env --default-signal=PIPE "
             "sps record --rotate 1h --push %s --push-wait 5m -- true 2>&4",
             url);
    assert_int_equal(arrivals()->count, 1);
    shell_ok("sps record --rotate 1h --push %s --push-wait 5m -- true 2>&-", url);
    assert_int_equal(arrivals()->count, 2);
}

/** Returns the comments of the profile that arrives. */
static const char *comments_with(const char *url, const char *options)
{
    shell_ok("sps record --push %s --push-wait 5m %s -- true port --password=sesame", url, options);
    return shell_ok("go tool pprof -symbolize=none -comments body");
}

TEST(sends_only_the_arguments_that_name_files)
{
    const char *url = start_server("", "");
    bring_up();
    assert_string_equal(comments_with(url, ""), "Target: true port …\n");
    assert_no_match(shell_ok("gzip -dc <body | tr -cd '[:print:]'"), "sesame");
    assert_string_equal(comments_with(url, "--with-arguments"),
                        "Target: true port --password=sesame\n");
}

TEST(tries_again_only_where_that_can_help)
{
    const char *url = start_server("/behind/proxy", "503 401 429 outage invalid hang-up");
    bring_up();
    write_text("secrets", "\xef\xbb\xbf# Pyroscope\r\n\r\nexport sps_push_token = \"sesame\"\r\n");
    // The server would see a request that is meant for a proxy, and count it as a fault.
    struct job *job = job_start("export http_proxy=%s no_proxy=; " RECORD
                                "-q --push %s/ --push-wait 5m --service shop/web "
                                "--credentials secrets -- " PROGRAM,
                                url, url);
    wait_until(arrivals()->count > 0);
    stop(job);
    assert_matches(read_text("stored"), " shop/web\\{\\} Bearer sesame None$");
    assert_matches(job->err, "status 503\n.*try again.*\n.*status 401\n.*check the credentials");
    assert_matches(job->err, "status 422\n.*try again.*\n.*status 422\n.*are dropped");
    assert_matches(job->err, textf("pushed %zu period.*; dropped 2 refused by the server$",
                                   arrivals()->count));
    assert_no_match(job->err, "sesame");
    assert_no_match(shell_ok("ls"), "sps.data");
}

static const char *refusal_with(const char *variables)
{
    const char *url = start_server("", "400");
    bring_up();
    return shell_ok("env %s sps record -q --push %s --push-wait 5m -- true 2>&1", variables, url);
}

TEST(quotes_a_refusal)
{
    assert_matches(refusal_with("SPS_PUSH_TENANT=team"), "status 400: .*no, None team");
}

TEST(quotes_no_refusal_that_may_hold_a_password)
{
    assert_matches(refusal_with("SPS_PUSH_USER=ann SPS_PUSH_PASSWORD=sesame"), "status 400\n");
}

TEST(records_on_and_ends_while_the_server_hangs)
{
    const char *url = start_server("", "hang");
    bring_up();
    struct job *job =
        job_start(RECORD "-o part --push %s --spool 1 --push-wait 50ms -- " PROGRAM, url);
    wait_until(exists("part.4"));
    stop(job);
    assert_matches(job->err, "the spool is full");
    assert_matches(
        job->err,
        textf(
            "pushed 0 periods .*; dropped %zu for lack of room in the spool, 2 unsent at the end$",
            count_files() - 2));
}

TEST(sends_wall_time_beside_cpu_time)
{
    const char *url = start_server("", "");
    bring_up();
    const struct job *job = shell(
        "sps record --wall --push %s/ingest --push-wait 5m -- sh -c 'sleep 0.05; exit 3'", url);
    assert_status(job, 3);
    assert_matches(read_text("stored"), "^[0-9 ]+ cpu/nanoseconds .*\n[0-9 ]+ wall/nanoseconds ");
    uint64_t wall = 0;
    const struct arrivals *all = arrivals();
    for (size_t i = 1; i < all->count; i += 2)
        wall += all->items[i].weight;
    assert_true(wall >= 50 * NS_PER_MS);
}

static struct profile *wide_profile(size_t stacks, int name_length, uint64_t age_ns)
{
    struct profile *profile = sketch_profile();
    profile->facts.start_unix_ns = clock_read(CLOCK_REALTIME) - age_ns;
    thread_id thread = sketch_thread(profile, "w\377", 1, 1);
    stack_id deep = STACK_ROOT;
    for (size_t i = 0; i < stacks; i++) {
        SCOPED(free_guard) char *name = xasprintf("%0*zu", name_length, i);
        frame_id frame = profile_add_frame(profile, FRAME_KIND_NATIVE, 1, i, 0);
        profile_name_frame(
            profile, frame,
            &(struct profile_place){ .function = profile_intern_function(profile, name, 1) }, 1);
        deep = i < 1200 ? profile_intern_stack(profile, deep, frame) : deep;
        vector_push(
            &profile->samples,
            { .time = i,
              .weight = 1,
              .thread = thread,
              .stack = i + 1 < stacks ? profile_intern_stack(profile, STACK_ROOT, frame) : deep });
    }
    char *name = textf("x%3000s", "");
    for (size_t i = 1; i < 3000; i += strlen("é"))
        memcpy(name + i, "é", sizeof "é" - 1);
    vector_push(&profile->markers,
                { .end = 2, .name = profile_intern_string(profile, name), .thread = thread });
    return profile;
}

static struct pusher *start_pusher(const char *url)
{
    static const struct credentials none;
    struct pusher *pusher;
    assert_ok(pusher_create(&(struct push_options){ .url = url,
                                                    .series = "app{}",
                                                    .credentials = &none,
                                                    .spool_bytes = 32 * MIB,
                                                    .warn = error_destroy },
                            &pusher));
    return pusher;
}

static struct push_counts finish(struct pusher *pusher)
{
    struct push_counts counts = pusher_finish(pusher, 300 * NS_PER_SECOND);
    pusher_destroy(pusher);
    return counts;
}

static void push_behind_an_unreadable_period(bool ends_at_once)
{
    const char *url = start_server("", "unreadable");
    bring_up();
    struct pusher *pusher = start_pusher(url);
    for (size_t stacks = 1; stacks <= 3; stacks++)
        pusher_add(pusher, wide_profile(stacks, 1, 0));
    wait_until(ends_at_once || arrivals()->count == 2);
    struct push_counts counts = finish(pusher);
    assert_int_equal(counts.by_fate[PUSH_SENT], 2);
    assert_int_equal(counts.by_fate[PUSH_UNSENT], 1);
    assert_int_equal(arrivals()->items[0].samples, 2);
    assert_int_equal(arrivals()->items[1].samples, 3);
}

TEST(a_period_that_always_fails_holds_up_no_other)
{
    push_behind_an_unreadable_period(false);
}

TEST(nor_does_it_at_the_end)
{
    push_behind_an_unreadable_period(true);
}

TEST(stays_within_the_limits_of_the_server)
{
    const char *url = start_server("", "");
    bring_up();
    struct pusher *pusher = start_pusher(url);
    pusher_add(pusher, wide_profile(16001, 1, 0));
    pusher_add(pusher, wide_profile(10, 1, 7200 * NS_PER_SECOND));
    pusher_add(pusher, wide_profile(600, 4000, 0));
    struct push_counts counts = finish(pusher);

    const struct arrivals *all = arrivals();
    assert_int_equal(counts.by_fate[PUSH_SENT], 2);
    assert_int_equal(counts.by_fate[PUSH_TOO_OLD], 1);
    uint64_t samples = 0;
    for (size_t i = 0; i < all->count; i++)
        samples += all->items[i].samples;
    assert_int_equal(samples, 16001 + 600);
    assert_int_not_equal(all->items[0].start, all->items[1].start);
}

TEST(refuses_bad_settings_before_it_runs_the_program)
{
    const char *url = start_server("", "");
    write_text("secrets", "SPS_PUSH_USER=ann\nsesame\n");
    write_text("noted", "SPS_PUSH_USER='a #1'\rSPS_PUSH_PASSWORD=sesame # of May\r");
    static const struct {
        const char *variables;
        const char *options;
        int status;
        const char *cause;
    } cases[] = {
        { "", "--label a=b", 2, "need --push" },
        { "", "--with-arguments", 2, "need --push" },
        { "", "--push $URL --keep-last 1s", 2, "only one of --keep-last and --push" },
        { "", "--push $URL --label a", 2, "not KEY=VALUE" },
        { "", "--push $URL --label __name__=x", 2, "not KEY=VALUE" },
        { "", "--push $URL --label a=b,c", 2, "value of a " },
        { "", "--push $URL --label a=1 --label a=2", 2, "a is set already" },
        { "", "--push $URL --service 'a b'", 2, "letters, digits" },
        { "", "--push ${URL#http://}", 125, "is not http" },
        { "", "--push http://ann:sesame@${URL#http://}", 125, "holds credentials" },
        { "", "--push $URL --credentials secrets", 125, "secrets: line 2: " },
        { "", "--push $URL --credentials noted", 125, "line 2: a '#' may start a comment" },
        { "", "--push $URL --credentials /dev/null", 125, "sets no credentials" },
        { "", "--push $URL --credentials absent", 125, "absent: No such file" },
        { "SPS_PUSH_PASSWORD=sesame", "--push $URL", 125, "one is missing" },
        { "SPS_PUSH_TOKEN='sesame\r\nHost: x'", "--push $URL", 125, "control character" },
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const struct job *job = shell("URL=%s; %s sps record %s -- touch ran", url,
                                      cases[i].variables, cases[i].options);
        assert_status(job, cases[i].status);
        assert_matches(job->err, cases[i].cause);
        assert_no_match(job->err, "sesame");
        assert_false(exists("ran"));
    }
}

TEST(libcurl_is_loaded_only_for_pushing)
{
    assert_no_match(shell("LD_DEBUG=libs sps record -q -- true")->err, "libcurl");
}

TEST(systemd_accepts_the_example_unit)
{
    write_text("app.service", "[Service]\nExecStart=/bin/true\n");
    const struct job *job =
        shell("cp '" SOURCE_DIR "/packaging/examples/sps-push@.service' . && "
              "SYSTEMD_UNIT_PATH=$PWD: systemd-analyze verify ./sps-push@app.service");
    if (job->status == 127)
        skip();
    assert_status(job, 0);
    assert_no_match(job->err, "sps-push");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(every_period_arrives_once_after_an_outage),
        SCRATCH_TEST(loses_nothing_to_the_422_of_an_outage_or_a_rate_limit),
        SCRATCH_TEST(goes_on_when_nobody_reads_its_messages),
        SCRATCH_TEST(sends_only_the_arguments_that_name_files),
        SCRATCH_TEST(tries_again_only_where_that_can_help),
        SCRATCH_TEST(quotes_a_refusal),
        SCRATCH_TEST(quotes_no_refusal_that_may_hold_a_password),
        SCRATCH_TEST(records_on_and_ends_while_the_server_hangs),
        SCRATCH_TEST(sends_wall_time_beside_cpu_time),
        SCRATCH_TEST(a_period_that_always_fails_holds_up_no_other),
        SCRATCH_TEST(nor_does_it_at_the_end),
        SCRATCH_TEST(stays_within_the_limits_of_the_server),
        SCRATCH_TEST(refuses_bad_settings_before_it_runs_the_program),
        SCRATCH_TEST(libcurl_is_loaded_only_for_pushing),
        SCRATCH_TEST(systemd_accepts_the_example_unit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
