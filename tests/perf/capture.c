#include "tests/perf/capture.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "source/machine.h"

#define MARK "a mark on the stack"

static void capture_destroy(void *argument)
{
    struct capture *capture = argument;
    source_destroy(capture->source);
    vector_for_each (captured, &capture->events)
        free(captured->text);
    vector_deinit(&capture->events);
    free(capture);
}

struct capture *capture_create(struct source *source)
{
    struct capture *capture = xcalloc(1, sizeof *capture);
    capture->source = source;
    return keep(capture, capture_destroy);
}

static uint64_t ip_of(const struct sample_event *sample)
{
    if (!sample->address_size)
        return sample->avma;
    uint64_t before = sample->register_mask & (REGISTER_BIT(REGISTER_IP) - 1);
    struct cursor cursor = cursor_at(sample->registers, 8 * (size_t)__builtin_popcountll(before));
    return cursor_u64(&cursor);
}

void capture_handle(const struct event *event, void *context)
{
    struct capture *capture = context;
    if (event->type == EVENT_COUNT)
        return;
    struct captured captured = { .event = *event };
    if (event->type == EVENT_NAME || event->type == EVENT_EXEC) {
        captured.text = xstrdup(event->name);
    } else if (event->type == EVENT_MAPPING) {
        captured.text = xstrdup(event->mapping.path);
        if (event->mapping.build_id)
            captured.build_id = *event->mapping.build_id;
    } else if (event->type == EVENT_SAMPLE) {
        struct span stack = event->sample.stack;
        captured.ip = ip_of(&event->sample);
        captured.is_marked = stack.size && memmem(stack.data, stack.size, MARK, strlen(MARK));
    }
    if ((capture->events.count && event->time < vector_last(&capture->events).event.time) ||
        (capture->source && event->time < capture->source->read_until))
        capture->is_out_of_order = true;
    vector_push(&capture->events, captured);
}

static struct job *start_and_await(const char *command)
{
    mkfifo("gate", 0600);
    struct job *job = job_start("%s", command);
    wait_until(strstr(job_output(job), "at 1\n"));
    return job;
}

struct job *actor_start(const char *steps)
{
    return start_and_await(textf("exec '%s' %s", ACTOR, steps));
}

void open_gate(void)
{
    SCOPED(fd_guard) int fd = -1;
    wait_until((fd = open("gate", O_WRONLY | O_NONBLOCK)) >= 0);
    assert_int_equal(write(fd, "\n", 1), 1);
}

struct capture *capture_attach(struct live_options options, struct job *job)
{
    if (!options.id_count) {
        options.ids = &job->pid;
        options.id_count = 1;
    }
    options.hz = options.hz ?: 997;
    struct source *source;
    assert_ok(live_open(&options, &source));
    struct capture *capture = capture_create(source);
    capture->job = job;
    return capture;
}

struct capture *capture_launch(struct live_options options, const char *steps)
{
    options.target = LIVE_LAUNCHED;
    mkfifo("launch", 0600);
    struct job *job = start_and_await(textf("echo at 1; : <launch; exec '%s' %s", ACTOR, steps));
    struct capture *capture = capture_attach(options, job);
    close(open("launch", O_WRONLY));
    return capture;
}

struct capture *capture_read(struct capture *capture)
{
    assert_ok(capture->source->ops->read(capture->source, capture_handle, capture));
    assert_false(capture->is_out_of_order);
    return capture;
}

void capture_until_end(struct capture *capture)
{
    if (capture->source->is_live)
        wait_until(capture_read(capture)->source->ended);
    while (!capture->source->ended)
        capture_read(capture);
}

void capture_stop(struct capture *capture)
{
    capture->source->ops->stop(capture->source);
    assert_true(capture_read(capture)->source->ended);
}

int capture_exit_status(struct capture *capture)
{
    capture_until_end(capture);
    int status = 0;
    wait_until(live_wait(capture->source, capture->job->pid, &status) == capture->job->pid);
    assert_string_equal(job_errors(capture->job), "");
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

size_t count_events(const struct capture *capture, enum event_type type, uint32_t tid)
{
    size_t count = 0;
    vector_for_each (each, &capture->events)
        count += each->event.type == type && (tid == ANY || each->event.tid == tid);
    return count;
}

size_t count_switches(const struct capture *capture, uint32_t tid, enum thread_state state)
{
    size_t count = 0;
    vector_for_each (each, &capture->events)
        count += each->event.type == EVENT_SWITCH && each->event.tid == tid &&
                 each->event.state == state;
    return count;
}

const struct captured *find_event(const struct capture *capture, enum event_type type,
                                  const char *suffix)
{
    vector_for_each (each, &capture->events) {
        const char *text = each->text ?: "";
        if (each->event.type == type && strlen(text) >= strlen(suffix) &&
            !strcmp(text + strlen(text) - strlen(suffix), suffix))
            return each;
    }
    FAIL("no event of type %d ends in '%s'", type, suffix);
}

uint64_t total_weight(const struct capture *capture)
{
    uint64_t total = 0;
    vector_for_each (each, &capture->events) {
        if (each->event.type == EVENT_SAMPLE)
            total += each->event.sample.weight;
        else if (each->event.type == EVENT_LOST)
            total += each->event.lost.samples * (NS_PER_SECOND / capture->source->hz);
    }
    return total;
}

static bool is_mapped(const struct capture *capture, const struct captured *sample)
{
    for (const struct captured *each = capture->events.items; each < sample; each++)
        if (each->event.type == EVENT_MAPPING &&
            range_contains(each->event.mapping.avmas, sample->ip))
            return true;
    return false;
}

void assert_samples_are_of_actor(const struct capture *capture)
{
    size_t in_user_code = 0;
    size_t marked = 0;
    vector_for_each (each, &capture->events) {
        if (each->event.type != EVENT_SAMPLE || each->event.sample.in_kernel)
            continue;
        assert_int_equal(each->event.sample.address_size, 8);
        if (!is_mapped(capture, each))
            FAIL("no mapping holds %#" PRIx64 ", of a sample with %zu bytes of stack", each->ip,
                 each->event.sample.stack.size);
        in_user_code++;
        marked += each->is_marked;
    }
    assert_true(2 * marked > in_user_code);
}

pid_t other_thread(pid_t pid)
{
    SCOPED(vector_guard) struct thread_ids threads = { 0 };
    procfs_list_threads(pid, &threads);
    assert_true(threads.count > 1);
    return threads.items[1].tid;
}
