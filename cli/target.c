#include "cli/target.h"

#include <strings.h>

#include "perf/open/event_kind.h"
#include "perf/open/plan.h"

#define SHORTEST_CLOCK_PERIOD (100 * NS_PER_US)

/** The option may be repeated, as with perf. */
static struct error *option_event(void *field, const char *text)
{
    struct target *target = field;
    target->events = target->events ?: xstrdup("");
    text_append(&target->events, ",", "%s", text);
    target->session.event = target->events;
    return event_list_parse(target->events, &(struct event_list){ 0 });
}

static void settle_period(struct session_options *session, const struct command *command)
{
    struct event_list events;
    error_destroy(event_list_parse(session->event, &events));
    bool has_clock = event_kind_is_clock(events.items[0]);
    if (session->hz && (!has_clock || events.count == 1))
        command_misused(command, error_create("give only one of -c and -F"));
    if (!has_clock || events.count > 1)
        return;
    if (!session->event || session->period < SHORTEST_CLOCK_PERIOD)
        command_misused(command,
                        error_create("-c needs an event to count, such as -e page-faults; or "
                                     "-e cpu-clock, and 100000 nanoseconds or more"));
    session->hz = (unsigned)MAX(NS_PER_SECOND / session->period, 1);
    session->period = 0;
}

static struct error *option_stack_bytes(void *field, const char *text)
{
    return option_size(field, text) ?: live_check_stack_bytes(*(size_t *)field);
}

static struct error *option_heap_interval(void *field, const char *text)
{
    struct error *error = option_size(field, text);
    return error || (*(size_t *)field && *(size_t *)field <= 1024 * MIB)
               ? error
               : error_create("'%s' is not a size from 1 to 1G", text);
}

static struct error *option_source(void *field, const char *text)
{
    bool is_ptrace = strcasecmp(text, "ptrace") == 0;
    if (!is_ptrace && strcasecmp(text, "perf") != 0)
        return error_advise(error_create("'%s' is not a source", text), "Choose perf or ptrace.");
    *(enum live_method *)field = is_ptrace ? LIVE_PTRACE : LIVE_PERF;
    return NULL;
}

static struct error *option_plan(void *field, const char *text)
{
    return option_choose(text, plan_names, PLAN_KIND_COUNT, field);
}

static struct error *option_stacks(void *field, const char *text)
{
    const char *names[STACK_CONTENT_COUNT];
    for (enum stack_content content = 0; content < STACK_CONTENT_COUNT; content++)
        names[content] = stack_content_name(content);
    return option_choose(text, names, STACK_CONTENT_COUNT, field);
}

static struct error *option_name(void *selector, const char *text)
{
    return option_text(&text, text) ?: selector_add_name(selector, text);
}

static struct error *option_cgroup(void *selector, const char *text)
{
    selector_add_cgroup(selector, text);
    return option_text(&text, text);
}

static struct error *option_unit(void *selector, const char *text)
{
    selector_add_unit(selector, text);
    return option_text(&text, text);
}

#define FIELD(name) offsetof(struct target, name)

const struct option_spec target_options[] = {
    { "pid", 'p', "PID[,PID]...", "attach to these processes, with their threads and descendants",
      option_ids, FIELD(pids) },
    { "no-children", 0, NULL, "with -p, leave out the descendants that are running already",
      option_flag, FIELD(no_children) },
    { "tid", 't', "TID[,TID]...", "attach to these threads, and what they start", option_ids,
      FIELD(tids) },
    { "all", 'a', NULL, "sample the whole machine; with a command, for as long as that runs",
      option_flag, FIELD(session.whole_machine) },
    { "frequency", 'F', "HZ", "samples a second and thread (default: 997)", option_count,
      FIELD(session.hz) },
    { "stacks", 0, "native|labels|leaf",
      "keep all functions and labels (default), only labels, or only the function that runs",
      option_stacks, FIELD(session.stacks) },
    { "stack-bytes", 0, "SIZE",
      "how much of each stack the kernel copies (default: the most that the rings allow)",
      option_stack_bytes, FIELD(session.stack_bytes) },
    { "wall", 0, NULL, "record the time that threads are blocked or wait for a CPU too",
      option_flag, FIELD(session.wall) },
    { "heap", 0, NULL, "sample the command's allocations too: who allocates, and what leaks",
      option_flag, FIELD(session.heap) },
    { "heap-interval", 0, "SIZE",
      "the mean distance between those samples; 1 takes all (default: 64K, up to 512K where many "
      "fall)",
      option_heap_interval, FIELD(session.heap_interval) },
    { "event", 'e', "EVENT[,EVENT]...",
      "by perf's names, such as cpu-clock (default), cycles, instructions, cache-misses, "
      "branch-misses or page-faults",
      option_event, 0 },
    { "every", 'c', "N",
      "take one sample in every N of each event; beside others, cpu-clock keeps to -F",
      option_count, FIELD(session.period) },
    { "source", 0, "perf|ptrace",
      "how to take samples (default: perf, and ptrace where that is refused)", option_source,
      FIELD(session.method) },
    { "plan", 0, "auto|threads|busy|cpus",
      "put perf events on every thread, on those seen to run, or on whole CPUs (default: by size)",
      option_plan, FIELD(session.plan) },
    { 0 },
};

const struct option_spec service_options[] = {
    { "cgroup", 0, "PATH", "the processes in this control group and those below it", option_cgroup,
      FIELD(service) },
    { "unit", 0, "NAME", "the processes of this systemd unit", option_unit, FIELD(service) },
    { "name", 0, "REGEX", "the processes whose name matches, and their descendants", option_name,
      FIELD(service) },
    { 0 },
};

static void check_heap(const struct session_options *session, const struct command *command)
{
    if (!session->command || session->whole_machine)
        command_misused(command,
                        error_advise(error_create("--heap works only on a command that sps starts, "
                                                  "since its hooks have to be loaded first"),
                                     "Start the program under sps, with --heap -- COMMAND. Without "
                                     "--heap, a recording still has resident memory."));
    if (session->stacks == STACKS_LEAF)
        command_misused(
            command, error_create("--heap needs the callers of malloc: leave out --stacks leaf"));
}

bool target_resolve(struct target *target, const struct command *command, char **operands)
{
    int kinds = (*operands != NULL) + (target->pids.count > 0) + (target->tids.count > 0);
    if (kinds > 1)
        command_misused(command, error_create("give only one of -p, -t and a command to run"));

    struct session_options *session = &target->session;
    session->service = target->service.title ? &target->service : NULL;
    if (session->service && (kinds || session->whole_machine))
        command_misused(command, error_create("--name, --unit and --cgroup find the processes: "
                                              "leave out -p, -t, -a and a command"));
    if (session->whole_machine && kinds && !*operands)
        command_misused(command, error_create("-a takes in every process: leave out -p and -t"));
    if (session->whole_machine && session->plan != PLAN_ANY && session->plan != PLAN_CPUS)
        command_misused(command, error_create("-a puts events on whole CPUs: leave out --plan"));
    if (target->no_children && (*operands || target->tids.count || session->whole_machine))
        command_misused(command, error_create("--no-children goes only with -p"));
    if (session->period)
        settle_period(session, command);
    const struct u32_vector *ids = target->tids.count ? &target->tids : &target->pids;
    session->command = *operands ? operands : NULL;
    session->ids = (const pid_t *)ids->items;
    session->id_count = ids->count;
    session->ids_are_threads = target->tids.count > 0;
    session->with_descendants = !target->no_children;
    if ((session->heap |= session->heap_interval > 0))
        check_heap(session, command);
    if (!session->hz)
        session->hz = SESSION_DEFAULT_HZ;
    const char *warning = live_rate_warning(session->method, session->event, session->hz);
    if (warning)
        fprintf(stderr, "sps: %s\n", warning);
    return kinds > 0 || session->whole_machine || session->service;
}

void target_deinit(struct target *target)
{
    vector_deinit(&target->pids);
    vector_deinit(&target->tids);
    free(target->events);
    selector_deinit(&target->service);
}
