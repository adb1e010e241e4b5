#include "tests/source/observer.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "source/machine.h"
#include "source/system/snapshot.h"

#define MARK "a mark on the stack"

static void observer_destroy(void *argument)
{
    struct observer *observer = argument;
    source_destroy(observer->source);
    vector_for_each (observed, &observer->events)
        free(observed->text);
    vector_deinit(&observer->events);
    free(observer);
}

struct observer *observer_create(struct source *source)
{
    struct observer *observer = xcalloc(1, sizeof *observer);
    observer->source = source;
    return keep(observer, observer_destroy);
}

static uint64_t ip_of(const struct sample_event *sample)
{
    if (!sample->address_size)
        return sample->avma;
    uint64_t before = sample->register_mask & (REGISTER_BIT(REGISTER_IP) - 1);
    struct cursor cursor = cursor_at(sample->registers, 8 * (size_t)__builtin_popcountll(before));
    return cursor_u64(&cursor);
}

void observer_handle(const struct event *event, void *context)
{
    struct observer *observer = context;
    if (event->type == EVENT_COUNT)
        return;
    struct observed observed = { .event = *event };
    if (event->type == EVENT_NAME || event->type == EVENT_EXEC) {
        observed.text = xstrdup(event->name);
    } else if (event->type == EVENT_MAPPING) {
        observed.text = xstrdup(event->mapping.path);
        if (event->mapping.build_id)
            observed.build_id = *event->mapping.build_id;
    } else if (event->type == EVENT_SAMPLE) {
        struct span stack = event->sample.stack;
        observed.ip = ip_of(&event->sample);
        observed.is_marked = stack.size && memmem(stack.data, stack.size, MARK, strlen(MARK));
    }
    if ((observer->events.count && event->time < vector_last(&observer->events).event.time) ||
        (observer->source && event->time < observer->source->read_until))
        observer->is_out_of_order = true;
    vector_push(&observer->events, observed);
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

struct observer *observer_attach(struct live_options options, struct job *job)
{
    if (!options.id_count) {
        options.ids = &job->pid;
        options.id_count = 1;
    }
    options.hz = options.hz ?: 997;
    struct source *source;
    assert_ok(live_open(&options, &source));
    struct observer *observer = observer_create(source);
    observer->job = job;
    return observer;
}

struct observer *observer_launch_command(struct live_options options, const char *command)
{
    options.target = LIVE_LAUNCHED;
    mkfifo("launch", 0600);
    struct job *job = start_and_await(textf("echo at 1; : <launch; exec %s", command));
    struct observer *observer = observer_attach(options, job);
    close(open("launch", O_WRONLY));
    return observer;
}

struct observer *observer_launch(struct live_options options, const char *steps)
{
    return observer_launch_command(options, textf("'%s' %s", ACTOR, steps));
}

struct observer *observer_read(struct observer *observer)
{
    assert_ok(observer->source->ops->read(observer->source, observer_handle, observer));
    assert_false(observer->is_out_of_order);
    return observer;
}

void observer_until_end(struct observer *observer)
{
    if (observer->source->is_live)
        wait_until(observer_read(observer)->source->ended);
    while (!observer->source->ended)
        observer_read(observer);
}

void observer_stop(struct observer *observer)
{
    observer->source->ops->stop(observer->source);
    assert_true(observer_read(observer)->source->ended);
}

int observer_exit_status(struct observer *observer)
{
    observer_until_end(observer);
    int status = 0;
    wait_until(live_wait(observer->source, observer->job->pid, &status, NULL) ==
               observer->job->pid);
    assert_string_equal(job_errors(observer->job), "");
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

size_t count_events(const struct observer *observer, enum event_type type, uint32_t tid)
{
    size_t count = 0;
    vector_for_each (each, &observer->events)
        count += each->event.type == type && (tid == ANY || each->event.tid == tid);
    return count;
}

size_t count_switches(const struct observer *observer, uint32_t tid, enum thread_state state)
{
    size_t count = 0;
    vector_for_each (each, &observer->events)
        count += each->event.type == EVENT_SWITCH && each->event.tid == tid &&
                 each->event.state == state;
    return count;
}

const struct observed *find_event(const struct observer *observer, enum event_type type,
                                  const char *suffix)
{
    vector_for_each (each, &observer->events) {
        const char *text = each->text ?: "";
        if (each->event.type == type && strlen(text) >= strlen(suffix) &&
            !strcmp(text + strlen(text) - strlen(suffix), suffix))
            return each;
    }
    FAIL("no event of type %d ends in '%s'", type, suffix);
}

uint64_t total_weight(const struct observer *observer)
{
    uint64_t total = 0;
    vector_for_each (each, &observer->events) {
        if (each->event.type == EVENT_SAMPLE)
            total += each->event.sample.weight;
        else if (each->event.type == EVENT_LOST)
            total += each->event.lost.samples * (NS_PER_SECOND / observer->source->hz);
    }
    return total;
}

static bool is_mapped(const struct observer *observer, const struct observed *sample)
{
    for (const struct observed *each = observer->events.items; each < sample; each++)
        if (each->event.type == EVENT_MAPPING &&
            range_contains(each->event.mapping.avmas, sample->ip))
            return true;
    return false;
}

void assert_samples_are_of_actor(const struct observer *observer)
{
    size_t in_user_code = 0;
    size_t marked = 0;
    vector_for_each (each, &observer->events) {
        if (each->event.type != EVENT_SAMPLE || each->event.sample.in_kernel)
            continue;
        assert_int_equal(each->event.sample.address_size, 8);
        if (!is_mapped(observer, each))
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

void await_blocked(pid_t pid, pid_t tid, const char *call)
{
    static struct snapshot snapshot;
    wait_until(snapshot_take(&snapshot, (struct thread_id){ pid, tid }) == SNAPSHOT_TAKEN &&
               !strcmp(snapshot.site.syscall, call));
}
