// A live JVM: Debian's, or the one whose home is $SPS_TEST_JDK.
#include <sys/stat.h>

#include "profile/file/reader.h"
#include "profile/file/writer.h"
#include "tests/support/outputs.h"

#define SPIN "(;Known\\.spin)?"
/** All that Known.round can be doing, and then perhaps the JVM or the kernel for it. */
#define POSSIBLE                                                                                   \
    "^main;.*;JavaMain;.*;call_stub;Known\\.main;Known\\.round("                                   \
    ";Known\\.(heavy|light)" SPIN "|;Known\\$(Square|Circle|Line)\\.area" SPIN                     \
    "|;Known\\.catcher(;Known\\.thrower){0,3}(;Known\\.spin|;Known\\$Failure\\.<init>)?"           \
    "|;Known\\.apply(;Known\\$\\$Lambda[$0-9]*\\.applyAsLong(;Known\\.lambda\\$round\\$0" SPIN     \
    ")?)?)?(;[^K].*)?$"

static const char *home;

/** The scratch folder and Debian's JDK are open to all. */
static void drop_privileges(void)
{
    if (!getenv("SPS_TEST_JDK"))
        shell_drop_privileges();
}

static void compile(const char *files)
{
    shell_ok("cp $SRC/java/* . && javac -J-XX:TieredStopAtLevel=1 --release 11 %s", files);
}

/** The folded stacks that are marked as complete, and have all their names. */
static const char *sure_stacks(void)
{
    SCOPED(profile_guard) struct profile *profile = NULL;
    assert_ok(profile_load("sps.data", &profile, NULL));
    size_t kept = 0;
    vector_for_each (sample, &profile->samples)
        if (sample->kind <= STACK_KIND_JOINED)
            profile->samples.items[kept++] = *sample;
    profile->samples.count = kept;
    assert_ok(profile_save(profile, "sure.data"));
    assert_int_equal(chmod("sure.data", 0644), 0); // the commands may run as another user
    return folded_report("-i sure.data --ignore '^.unknown.$'");
}

static void check_known(const char *options)
{
    shell_ok("sps record -- %s/bin/java %s Known 400", home, options);
    assert_likely_kinds(info_json(""), "complete+joined+guessed", 0.99);
    const char *folded = sure_stacks();
    assert_stack_at(folded, "Known\\.spin", POSSIBLE);
    uint64_t spins = folded_count(folded, "Known\\.spin");
    assert_hits(folded_count(folded, "Known\\.heavy;Known\\.spin"), spins, 0.57, 0.63);
    assert_hits(folded_count(folded, "Known\\.light;Known\\.spin"), spins, 0.17, 0.23);
}

TEST(each_tier_has_the_true_stacks)
{
    compile("Known.java");
    drop_privileges();
    check_known("-Xint");
    assert_matches(shell_ok("sps report --lines"), "Known\\.java:34");
    check_known("-XX:TieredStopAtLevel=1");
    check_known("");
    assert_matches(shell_ok("sps report --lines"), "Known\\.java:3[34]");
    const char *mine = folded_report("--mine");
    assert_matches(mine, "^main;Known\\.main;Known\\.round;Known\\.heavy;Known\\.spin ");
    assert_no_match(mine, ";(java\\.|jdk\\.|sun\\.|call_stub|Interpreter|JavaCalls)");
    assert_matches(folded_report(""), "^C[12] CompilerThread[0-9]+;.*;CompileBroker::");
}

TEST(ptrace_has_them_too)
{
    compile("Known.java");
    drop_privileges();
    // It gets few samples on a busy machine, so the program runs until there are enough.
    struct job *recorder =
        job_start("exec sps record --source ptrace -- %s/bin/java Known 1000000", home);
    await_samples(recorder, "", "Known\\.light;Known\\.spin", 40);
    shell_ok("kill %d", recorder->pid);
    job_wait(recorder);
    assert_stack_at(sure_stacks(), "Known\\.spin", POSSIBLE);
}

TEST(unloaded_classes_have_their_own_names_or_none)
{
    compile("Churn.java");
    const char *const options[] = { "", "-XX:-UsePerfData" };
    for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
        shell_ok("sps record -- %s/bin/java -Xmx16m %s Churn 60", home, options[i]);
        const char *folded = folded_report("");
        assert_matches(folded, "Churn\\.main;Churn\\.via");
        assert_no_match(folded, "viaA;.*Twin[BC]|viaB;.*Twin[AC]|viaC;.*Twin[AB]");
    }
}

/** Each of its threads ends before sps looks at its samples, or nearly so. */
TEST(code_that_ended_threads_ran_is_known)
{
    compile("Known.java Relay.java");
    shell_ok("sps record -- %s/bin/java Relay", home);
    assert_hits(folded_count(sure_stacks(), "Known\\.spin"),
                folded_count(folded_report(""), "Known\\.spin"), 0.98, 1);
}

TEST(a_jvm_in_a_container_has_its_names)
{
    static const char unshare[] = "unshare --user --map-root-user --pid --mount-proc --kill-child";
    if (shell("%s true", unshare)->status)
        skip();
    compile("Blocked.java");
    struct job *jvm = job_start("exec %s %s/bin/java Blocked", unshare, home);
    wait_until(matches(job_output(jvm), "ready"));
    shell_ok("sps record --wall -d 0.1 -p %d", jvm->pid);
    assert_matches(folded_report("--wall"),
                   "^a-thread-with-a-long-name-that-parks;.*;Blocked\\.parks;java\\.util\\.");
}

TEST(another_jvm_has_a_note_and_the_names_of_its_perf_map)
{
    shell_ok("gcc -O2 -shared -fPIC $SRC/java/other_jvm.c -o libjvm.so && "
             "gcc $PWD/libjvm.so -o other");
    struct job *recorder = job_start("exec sps record -- ./other");
    await_samples(recorder, "", ";Other\\.spin", 1);
    shell_ok("touch seen");
    job_wait(recorder);
    assert_matches(shell_ok("sps info"), "doesn't know the layout of this JVM");
}

TEST(no_complete_stack_is_impossible_amid_calls_and_exceptions)
{
    const char *const tiers[] = {
        "-Xint", "-XX:TieredStopAtLevel=1", "",
        "-XX:CompileCommand=exclude,Known::{apply,spin,catcher}", // in and out of the interpreter
    };
    compile("Known.java");
    for (size_t i = 0; i < ARRAY_SIZE(tiers); i++) {
        shell_ok("bash -c \"sps record -F 4999 -- %s/bin/java %s Known 300 0\"", home, tiers[i]);
        assert_stack_at(sure_stacks(), "Known\\.(round|heavy|light|spin|catcher|thrower|apply)",
                        POSSIBLE);
    }
}

TEST(native_frames_lie_between_those_of_java)
{
    compile("Known.java Native.java");
    shell_ok("gcc -O2 -shared -fPIC -I%s/include -I%s/include/linux native.c -o native.so && "
             "sps record -- %s/bin/java Native $PWD/native.so",
             home, home, home);
    assert_stack_at(folded_report(""), "Known\\.spin",
                    ";call_stub;Native\\.main;Native\\.descend;Java_Native_descend;between;"
                    "jni_CallStaticVoidMethod;.*;call_stub;Native\\.callBack;Known\\.main;");
}

/** The Java frames of a thread, as in a folded stack. */
static const char *frames_by_jstack(const char *thread)
{
    return shell_ok(
        "sed -n '/^\"%s\"/,/^$/p' jstack.txt | sed -nE 's/^\\tat //p' | "
        "sed -E 's/\\(.*//; s,/(0x)?[0-9a-f]+\\.,.,' | tac | paste -sd';' | tr -d '\\n'",
        thread);
}

static const char *frames_in_dump(const char *dump, const char *name)
{
    yajl_val threads = json_get(json_parse(dump), "threads");
    const char *frames = "";
    for (size_t i = 0; i < threads->u.array.len; i++) {
        yajl_val thread = threads->u.array.values[i], stack = json_get(thread, "stack");
        for (size_t j = 0; j < stack->u.array.len && !strcmp(json_string(thread, "name"), name);
             j++) {
            const char *function = json_string(stack->u.array.values[j], "function");
            if (matches(function, "^(java|jdk|Blocked)[.$]"))
                frames = textf("%s%s%s", frames, *frames ? ";" : "", function);
        }
    }
    return frames;
}

static void check_blocked(const char *options)
{
    struct job *jvm = job_start("exec %s/bin/java %s Blocked", home, options);
    wait_until(matches(job_output(jvm), "ready"));
    shell_ok(
        "%s/bin/jstack -J-XX:TieredStopAtLevel=1 %d >jstack.txt && sps record --wall -d 0.1 -p %d",
        home, jvm->pid, jvm->pid);
    const char *dump = shell_ok("sps dump --json %d", jvm->pid);
    const char *const ways[] = { "sleeps", "parks", "enters", "waits" };
    for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
        const char *thread = textf("a-thread-with-a-long-name-that-%s", ways[i]);
        const char *own =
            shell_ok("sps report --wall --folded | grep '^%s;.*blocked' | head -1 | "
                     "sed 's/.*call_stub;//' | tr ';' '\\n' | grep -E '^(java|jdk|Blocked)[.$]' | "
                     "paste -sd';' | tr -d '\\n'",
                     thread);
        assert_matches(own, textf("Blocked\\.%s", ways[i]));
        assert_string_equal(own, frames_by_jstack(thread));
        assert_string_equal(frames_in_dump(dump, thread), own);
    }
    assert_matches(dump,
                   "that-enters\".*\"Blocked.enters\"[^}]*\"line\":1[67]}.*\"kind\":\"mutex\"");
    assert_matches(dump,
                   "that-waits\".*\"Blocked.waits\"[^}]*\"line\":21}.*\"kind\":\"condition\"");
}

TEST(blocked_threads_agree_with_jstack)
{
    compile("Blocked.java");
    check_blocked("");
}

TEST(so_do_those_in_compiled_code_and_with_other_references)
{
    compile("Blocked.java");
    check_blocked("-Xcomp -XX:TieredStopAtLevel=1 -XX:-UseCompressedOops");
    if (!shell("%s/bin/java -XX:+UseZGC -version", home)->status)
        check_blocked("-XX:+UseZGC -Xmx64m");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(each_tier_has_the_true_stacks),
        SCRATCH_TEST(no_complete_stack_is_impossible_amid_calls_and_exceptions),
        SCRATCH_TEST(native_frames_lie_between_those_of_java),
        SCRATCH_TEST(blocked_threads_agree_with_jstack),
        SCRATCH_TEST(so_do_those_in_compiled_code_and_with_other_references),
        SCRATCH_TEST(ptrace_has_them_too),
        SCRATCH_TEST(unloaded_classes_have_their_own_names_or_none),
        SCRATCH_TEST(code_that_ended_threads_ran_is_known),
        SCRATCH_TEST(a_jvm_in_a_container_has_its_names),
        SCRATCH_TEST(another_jvm_has_a_note_and_the_names_of_its_perf_map),
    };
    home = getenv("SPS_TEST_JDK") ?: "/usr/lib/jvm/default-java";
    return cmocka_run_group_tests(tests, NULL, NULL);
}
