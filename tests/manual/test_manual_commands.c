// Types the commands of each page, in their order, in an empty folder. A test has its page's path
// as its name, and its log has what each command printed.
#include <signal.h>

#include "base/alloc.h"
#include "tests/manual/markdown.h"
#include "tests/manual/vetting.h"
#include "tests/tui/tmux.h"

#define MAKE "make -s -f '" SOURCE_DIR "/tests/manual/fixtures.mk'"
#define READY "^sps: ready"

struct reader {
    /** The assignments that were typed so far. */
    const char *variables;
    /** The last command that ended in `&`, and the process that PID stands for. */
    struct job *background;
    struct job *target;
};

/** Makes those files of fixtures.mk that the command reads. */
static void provide_files(const char *command)
{
    const char *rules = read_text(SOURCE_DIR "/tests/manual/fixtures.mk");
    const char *previous = "";
    for (char *rest = textf("%s", command), *word; (word = strsep(&rest, " \n")); previous = word) {
        if (strcmp(word, "#") == 0)
            strsep(&rest, "\n");
        const char *file = word + prefix_length(word, "./");
        if (strcmp(previous, "-o") != 0 && matches(file, "^[a-z][a-z_./]*$") && !exists(file) &&
            matches(rules, textf("^([a-z_./]+ )*%s( [a-z_./]+)*:$", file)))
            shell_ok(MAKE " %s", file);
    }
}

static const char *replace(const char *text, const char *word, pid_t pid)
{
    const char *at = strstr(text, word);
    return at ? textf("%.*s %d%s", (int)(at - text), text, pid, at + strlen(word)) : text;
}

static struct job *start_target(const char *command)
{
    const char *program = strstr(command, "sps dump") ? "./bank" : "./app forever";
    provide_files(program);
    struct job *target = job_start("exec %s", program);
    wait_until(matches(job_errors(target), "^started"));
    return target;
}

static void end_target(struct reader *reader)
{
    if (reader->target)
        kill(reader->target->pid, SIGKILL);
    reader->target = NULL;
}

/** Returns once a recorder has had something to sample, or has ended. */
static void await_recording(const struct reader *reader, const struct job *job)
{
    wait_until(!job_is_running(job) || matches(job_errors(job), READY));
    if (reader->target && job_is_running(job))
        await_cpu_time(reader->target->pid, 500);
}

static void finish(struct job *job)
{
    job_wait(job);
    // Not print_message(), which cuts long texts.
    printf("%s%s", job->err, job->out);
    assert_status(job, 0);
}

static void end_background(struct reader *reader)
{
    end_target(reader);
    if (reader->background)
        finish(reader->background);
    reader->background = NULL;
}

static void type_in_terminal(const char *command)
{
    terminal_start(100, 30, command);
    printf("%s", await_screen("Quit|Esc quits|^status"));
    press("q");
    assert_matches(await_screen("^status"), "^status 0$");
    tmux("kill-session");
}

static void type(struct reader *reader, const char *typed)
{
    provide_files(typed);
    if (matches(typed, "^[A-Z_]+='[^']*'$")) {
        reader->variables = textf("%s%s\n", reader->variables, typed);
        return;
    }
    const char *command = typed;
    bool has_target = matches(typed, "^[^#]* PID");
    if (has_target) {
        end_background(reader);
        reader->target = start_target(typed);
        command = replace(command, " PID", reader->target->pid);
    }
    if (reader->background)
        command = replace(command, " $!", reader->background->pid);

    if (matches(typed, "^sps-top|^[^#]* --tui") && !strstr(typed, "--batch")) {
        type_in_terminal(command);
    } else if (matches(typed, " &$")) {
        reader->background = job_start("exec %.*s", (int)strlen(command) - 1, command);
        await_recording(reader, reader->background);
        return;
    } else {
        struct job *job = job_start("%s%s", reader->variables, command);
        // A recording ends with its target, which spares the wait for -d.
        if (has_target && strstr(typed, "sps record")) {
            await_recording(reader, job);
            end_target(reader);
        }
        finish(job);
    }
    if (has_target)
        end_target(reader);
    if (starts_with(typed, "kill -USR2"))
        wait_until(matches(job_errors(reader->background), "sps\\.data\\.1"));
    if (starts_with(typed, "sps view"))
        wait_until(remove("opened") == 0);
}

static void type_page(void **state)
{
    // ptrace takes too few samples to be sure of one in each function that a command names.
    if (shell("sps record --source perf -o /dev/null -- true")->status != 0)
        skip();
    const struct page *page = page_read(*state);
    setenv("HOME", scratch_path(), 1);
    write_text("browser", "grep -q '</html>' \"${1#file://}\" && touch opened\n");
    struct reader reader = { .variables = "" };
    vector_for_each (command, &page->commands) {
        if (reason_not_to_run(*command))
            continue;
        check_options(*command, true);
        printf("$ %s\n", *command);
        type(&reader, *command);
    }
    end_background(&reader);
}

int main(void)
{
    setlinebuf(stdout);
    // As after an installation.
    setenv("PKG_CONFIG_PATH", BUILD_DIR "/meson-uninstalled", 1);
    setenv("LD_LIBRARY_PATH", BUILD_DIR "/libsps", 1);
    setenv("BROWSER", "sh browser", 1);
    setenv("GOCACHE", BUILD_DIR "/go-build", 0);

    glob_t pages = find_pages(false);
    struct CMUnitTest *tests = xcalloc(pages.gl_pathc, sizeof *tests);
    for (size_t i = 0; i < pages.gl_pathc; i++)
        tests[i] = (struct CMUnitTest){ pages.gl_pathv[i], type_page, scratch_setup,
                                        scratch_teardown, pages.gl_pathv[i] };
    int failures = _cmocka_run_group_tests("pages", tests, pages.gl_pathc, NULL, NULL);
    free(tests);
    globfree(&pages);
    return failures;
}
