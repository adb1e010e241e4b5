// `sps symbolize`, on profiles that are made here so that each address is known.
#include <arpa/inet.h>
#include <stdio.h>
#include <sys/socket.h>

#include "base/file.h"
#include "base/thread.h"
#include "profile/file/reader.h"
#include "profile/file/writer.h"
#include "tests/profile/chunks.h"
#include "tests/symbols/lookups.h"

#define BUILD_ID "00112233445566778899aabbccddeeff01234567"
#define BREAKPAD_ID "33221100554477668899AABBCCDDEEFF0"
#define BASE_SVMA 0x400000

static void release_profile(void *profile)
{
    profile_destroy(profile);
}

/** Of a stripped /gone/app. A frame's function starts where `function` does. */
static struct profile *profile_of(struct address_range function)
{
    struct profile *profile = keep(profile_create(), release_profile);
    module_id module = profile_add_module(profile, "/gone/app", BUILD_ID);
    profile->modules.items[module].base_svma = BASE_SVMA;
    for (uint64_t svma = function.start; svma < function.end; svma++)
        profile_add_frame(profile, FRAME_KIND_NATIVE, module, svma, function.start);
    profile_note(profile, NOTE_NAMES, module, "app is stripped", "find its debug file");
    profile_note(profile, NOTE_STACKS, module, "app has no CFI", "build it again");
    profile->facts.finished = 1;
    return profile;
}

/** Builds ./app, and writes sps.data with the addresses of its function `first`. */
static void prepare(void)
{
    shell_ok("gcc -O2 -g -c -DSECOND $SRC/layers.c -o b.o && "
             "gcc -O2 -g -no-pie -Wl,--build-id=0x" BUILD_ID " $SRC/layers.c b.o -o app");
    assert_ok(profile_save(profile_of(symbol_range("app", "first")), "sps.data"));
}

/** The places of each frame on a line, and then the notes. */
static const char *content_of(const char *path)
{
    SCOPED(profile_guard) struct profile *profile = NULL;
    assert_ok(profile_load(path, &profile, NULL));
    const char *text = "";
    for (size_t id = FRAME_BUILT_IN_COUNT; id < profile->frames.count; id++) {
        struct profile_frame frame = profile->frames.items[id];
        for (size_t i = 0; i < frame.place_count; i++) {
            struct profile_place place = profile->places.items[frame.first_place + i];
            text = textf("%s%s %s:%u%s", text,
                         profile_string(profile, profile->functions.items[place.function].name),
                         basename(profile_string(profile, place.file)), place.line,
                         i + 1 < frame.place_count ? ";" : "\n");
        }
    }
    vector_for_each (note, &profile->notes)
        text = textf("%s%s\n", text, profile_string(profile, note->cause));
    return text;
}

static void assert_named(const char *path)
{
    const char *content = content_of(path);
    assert_matches(content, "^first layers.c:32;middle layers.c:19;innermost layers.c:13$");
    assert_no_match(content, "app\\+0x|app is stripped");
    assert_matches(content, "^app has no CFI$");
}

TEST(any_layout_of_folder_will_do)
{
    prepare();
    shell_ok("mkdir -p flat tree/.build-id/00 && cp app flat/renamed && strip -o flat/app app && "
             "echo text > flat/README && mkfifo flat/pipe && ln -s . flat/loop && "
             "objcopy --only-keep-debug app tree/.build-id/00/%s.debug && cp sps.data before",
             &BUILD_ID[2]);
    shell_drop_privileges();
    shell_ok("sps symbolize --symbols flat -o flat.sps && cmp sps.data before");
    assert_named("flat.sps");
    shell_ok("sps symbolize --symbols app - < sps.data > piped.sps");
    assert_named("piped.sps");

    assert_matches(shell("sps symbolize --symbols tree")->err,
                   "; 0 still without a name. Wrote sps.data");
    assert_named("sps.data");
    assert_matches(shell("sps symbolize --symbols tree")->err,
                   "^0 addresses.*No change to sps.data");
}

TEST(no_name_gets_worse)
{
    prepare();
    shell_ok(
        "sps symbolize -s app && strip -g -o fewer app && objcopy --redefine-sym first=other fewer"
        " && sps symbolize -s fewer -o again.sps");
    assert_string_equal(content_of("again.sps"), content_of("sps.data"));
}

TEST(another_build_is_refused)
{
    prepare();
    const struct job *job =
        shell("mkdir other && gcc -O1 -g $SRC/layers.c b.o -o other/app && "
              "cp sps.data before && sps symbolize -s other && cmp sps.data before");
    assert_status(job, 0);
    assert_matches(job->err, "other/app is .*of another build");
    assert_matches(job->err, BUILD_ID);
}

TEST(failures_leave_the_input_alone)
{
    prepare();
    shell_ok("cp sps.data before && head -c -3 sps.data > cut.sps && cp cut.sps cut.before");
    static const char *const failures[][2] = {
        { "-s nowhere", "cannot read nowhere: No such file" },
        { "-s app -o nowhere/out", "nowhere/out" },
        { "-s app app", "app is not" },
        { "-s app cut.sps", "cut.sps is unfinished or damaged" },
        { "--debuginfod", "DEBUGINFOD_URLS|without debuginfod" },
    };
    for (size_t i = 0; i < ARRAY_SIZE(failures); i++) {
        const struct job *job = shell("DEBUGINFOD_URLS= sps symbolize %s", failures[i][0]);
        assert_status(job, 1);
        assert_matches(job->err, failures[i][1]);
    }
    shell_ok("cmp sps.data before && cmp cut.sps cut.before");
}

TEST(breakpad_symbols)
{
    struct profile *profile = profile_of((struct address_range){ 0 });
    static const uint64_t frames[][2] = {
        { 0x1000, 0x1000 }, { 0x1014, 0x1000 }, { 0x1031, 0x1000 }, { 0x1040, 0x1040 },
        { 0x2004, 0x2000 }, { 0x2024, 0x2020 }, { 0x3010, 0x3010 },
    };
    for (size_t i = 0; i < ARRAY_SIZE(frames); i++)
        profile_add_frame(profile, FRAME_KIND_NATIVE, 1, BASE_SVMA + frames[i][0],
                          BASE_SVMA + frames[i][1]);
    assert_ok(profile_save(profile, "sps.data"));
    write_text("clean.sym", "MODULE Linux x86_64 " BREAKPAD_ID " app\n"
                            "FILE 0 /src/main file.cc\nFILE 7 /src/util.h\n"
                            "INLINE_ORIGIN 0 helper(int, char)\nINLINE_ORIGIN 1 leaf()\n"
                            "FUNC m 1000 40 0 work(int)\n"
                            "INLINE 0 11 0 0 1010 10 1030 4\nINLINE 1 21 7 1 1014 4\n"
                            "INLINE 0 12 0 1 1020 4\n"
                            "1000 10 10 0\n1010 10 31 7\n1030 4 22 7\n"
                            "FUNC 3000 8 0 small\n"
                            "PUBLIC 2000 0 exported\n"
                            "STACK CFI INIT 1000 40 .cfa: $rsp 8 + .ra: .cfa -8 + ^\n");
    const char *wanted = "work(int) main file.cc:10\n"
                         "work(int) main file.cc:11;helper(int, char) util.h:21;leaf() util.h:31\n"
                         "work(int) main file.cc:11;helper(int, char) util.h:22\n"
                         "app+0x401040 :0\nexported :0\napp+0x402020 :0\napp+0x403010 :0\n"
                         "app has no CFI\n";
    shell_ok("sps symbolize -s clean.sym -o clean.sps");
    assert_string_equal(content_of("clean.sps"), wanted);

    shell_ok("mkdir -p store/app/" BREAKPAD_ID " && sed '1s/" BREAKPAD_ID "/\\L&/; s/$/\\r\\n/' "
             "clean.sym > store/app/" BREAKPAD_ID "/app.sym && sps symbolize -s store -o dos.sps");
    assert_string_equal(content_of("dos.sps"), wanted);

    const struct job *job = shell("echo 'FUNC oops' >> clean.sym && sps symbolize -s clean.sym");
    assert_matches(job->err, "clean.sym is damaged: 1 of its records");
    assert_matches(content_of("sps.data"), "^exported ");
}

/** Serves ./served/PATH on loopback. While ./stall exists, it answers nothing. */
struct server {
    int socket;
    pthread_t thread;
};

static void answer(int client)
{
    char request[4 * KIB] = "";
    char path[sizeof request] = "served";
    if (read(client, request, sizeof request - 1) <= 0 ||
        sscanf(request, "GET %200s", path + strlen(path)) != 1)
        return;
    if (access("stall", F_OK) == 0) {
        while (read(client, request, sizeof request) > 0)
            continue;
        return;
    }
    struct file_image image = file_image_adopt(NULL, 0);
    SCOPED(error_guard) struct error *error = file_image_open(path, &image);
    dprintf(client, "HTTP/1.1 %s\r\nContent-Length: %zu\r\nConnection: close\r\n\r\n",
            error ? "404 Not Found" : "200 OK", image.bytes.size);
    if (file_write_all(client, image.bytes.data, image.bytes.size))
        perror("answering");
    file_image_deinit(&image);
}

static void *serve(void *argument)
{
    const struct server *server = argument;
    for (int client; (client = accept4(server->socket, NULL, NULL, SOCK_CLOEXEC)) >= 0;
         close(client))
        answer(client);
    return NULL;
}

static void stop_server(void *argument)
{
    struct server *server = argument;
    shutdown(server->socket, SHUT_RDWR);
    pthread_join(server->thread, NULL);
    close(server->socket);
}

/** Returns the command that asks it. */
static const char *start_server(void)
{
    static struct server server;
    if (!HAS_DEBUGINFOD)
        skip();
    struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
    server.socket = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_int_equal(bind(server.socket, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(listen(server.socket, 4), 0);
    assert_int_equal(
        getsockname(server.socket, (struct sockaddr *)&address, &(socklen_t){ sizeof address }), 0);
    assert_ok(thread_start("server", serve, &server, &server.thread));
    keep(&server, stop_server);
    return textf("no_proxy=127.0.0.1 DEBUGINFOD_URLS=http://127.0.0.1:%u "
                 "DEBUGINFOD_CACHE_PATH=$PWD/cache sps symbolize",
                 ntohs(address.sin_port));
}

static void publish(const char *path)
{
    shell_ok("folder=served/buildid/$(readelf -n %s | awk '/Build ID/ { print $3 }') && "
             "mkdir -p $folder && mv %s $folder/debuginfo",
             path, path);
}

TEST(debuginfod_is_asked_only_on_request)
{
    const char *command = start_server();
    prepare();
    assert_matches(shell("%s --debuginfod", command)->err,
                   "no debuginfod server has the debug file of app");
    shell_ok("rm -r cache && cp app twin && dwz -m shared.dwz app twin");
    publish("app");
    publish("shared.dwz");
    assert_matches(shell("%s", command)->err, "No change");
    assert_false(exists("cache"));
    shell_ok("%s --debuginfod", command);
    assert_named("sps.data");
}

TEST(a_silent_server_is_given_up_on)
{
    const char *command = start_server();
    prepare();
    publish("app");
    write_text("stall", "");
    const struct job *job = shell("%s --debuginfod --timeout 300ms", command);
    assert_status(job, 0);
    assert_matches(job->err, "the time to fetch the debug file of app ran out");
    shell_ok("rm stall && %s --debuginfod", command);
    assert_named("sps.data");
}

static void assert_later_parts_are_kept(uint32_t version)
{
    start_made_file(version);
    shell_ok("tail -c +%zu sps.data >>made", sizeof(struct file_header) + 1);
    APPEND_CHUNK("NEW?", 0xff, 0xff);
    APPEND_CHUNK("THRD", 1, 9, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 14, 14, 0, 0, 0, 0, 0, 99);
    APPEND_CHUNK("FACT", 1, 2, 2, 1, 'x', 0, 99);
    struct span before = read_bytes("made");
    shell_ok("sps symbolize -s app made -o copy && sps symbolize -s app made && cmp made copy");
    assert_named("made");
    struct span after = read_bytes("made");
    assert_true(after.size > before.size);
    assert_memory_equal(after.data, before.data, before.size);
}

TEST(what_a_later_sps_wrote_is_kept)
{
    prepare();
    for (uint32_t version = 1; version <= FORMAT_VERSION; version++)
        assert_later_parts_are_kept(version);
}

/** Of the functions named `name` that have a frame: each one's file, or else its start. */
static const char *identities(const char *name)
{
    SCOPED(profile_guard) struct profile *profile = NULL;
    assert_ok(profile_load("sps.data", &profile, NULL));
    const char *text = "";
    vector_for_each (function, &profile->functions)
        if (strcmp(profile_string(profile, function->name), name) == 0)
            text = textf("%s%s%s;", text, basename(profile_string(profile, function->file)),
                         function->start_svma ? "start" : "");
    return text;
}

TEST(local_functions_of_one_name_stay_apart)
{
    static const char source[] = "extern volatile int sink;\n"
                                 "__attribute__((noinline)) static void twin(void) { sink = %d; }\n"
                                 "static inline void inlined(void) { sink++; }\n"
                                 "int %s(void) { inlined(); twin(); inlined(); return sink; }\n%s";
    write_text("a.c", textf(source, 1, "main", "volatile int sink;\n"));
    write_text("b.c", textf(source, 2, "other", ""));
    shell_ok("gcc -O1 -g -no-pie -Wl,--build-id=0x" BUILD_ID " a.c b.c -o app && "
             "strip -g app -o bare");
    struct address_range code = { symbol_range("app", "_start").start,
                                  symbol_range("app", "other").end };
    assert_ok(profile_save(profile_of(code), "unnamed"));

    shell_ok("sps symbolize -s app unnamed -o sps.data");
    assert_string_equal(identities("twin"), "a.c;b.c;");
    assert_string_equal(identities("inlined"), "a.c;b.c;");
    assert_string_equal(identities("main"), ";");
    shell_ok("sps symbolize -s bare unnamed -o sps.data");
    assert_string_equal(identities("twin"), "start;start;");
    assert_string_equal(identities("main"), ";");
}

TEST(a_copy_of_a_damaged_profile_gets_names_and_stays_unfinished)
{
    prepare();
    shell_ok("printf torn >>sps.data && sps symbolize -s app -o copy");
    assert_named("copy");
    assert_matches(content_of("copy"), "cut short");
    assert_matches(shell("sps symbolize -s app copy")->err, "unfinished");
}

TEST(a_profile_whose_rows_repeat_gets_names)
{
    prepare();
    shell_ok("mv sps.data made");
    APPEND_CHUNK("STRG", 2, 1, 12, 'f', 'i', 'r', 's', 't', 0, 'f', 'i', 'r', 's', 't', 0);
    APPEND_CHUNK("FACT", 1, 2, 12, 1, 'h', 'a', 's', '_', 'r', 'e', 'p', 'e', 'a', 't', 's', 0, 1);
    shell_ok("sps symbolize -s app made");
    assert_named("made");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(any_layout_of_folder_will_do),
        SCRATCH_TEST(no_name_gets_worse),
        SCRATCH_TEST(another_build_is_refused),
        SCRATCH_TEST(failures_leave_the_input_alone),
        SCRATCH_TEST(breakpad_symbols),
        SCRATCH_TEST(debuginfod_is_asked_only_on_request),
        SCRATCH_TEST(a_silent_server_is_given_up_on),
        SCRATCH_TEST(what_a_later_sps_wrote_is_kept),
        SCRATCH_TEST(local_functions_of_one_name_stay_apart),
        SCRATCH_TEST(a_copy_of_a_damaged_profile_gets_names_and_stays_unfinished),
        SCRATCH_TEST(a_profile_whose_rows_repeat_gets_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
