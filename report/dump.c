#include "report/dump.h"

#include "base/text.h"
#include "profile/query/code/sites.h"
#include "profile/waits.h"
#include "report/json.h"
#include "report/table.h"

enum {
    WIDEST_FUNCTION = 48,
};

struct printer {
    const struct report *report;
    const struct dump *dump;
    const struct profile *profile;
    struct sites sites;
};

/** Its index in the sites' stacks; NO_CALLER for none. */
static uint32_t stack_of(struct printer *printer, const struct dump_thread *thread)
{
    struct query *query = printer->report->query;
    stack_id stack = query_leave_kernel(query, thread->stack);
    return stack ? sites_intern(&printer->sites, stack, query_path(query, stack)) : NO_CALLER;
}

#define for_each_site(at, printer, stack)                                                          \
    for (uint32_t at = (stack); at != NO_CALLER; (at) = (printer)->sites.stacks.items[at].caller)

static const char *name_of(const struct printer *printer, const struct dump_thread *thread)
{
    return profile_string(printer->profile, thread->name);
}

/** The caller frees it. */
static char *object_name(const struct printer *printer, const struct dump_thread *thread)
{
    const struct dump_thread *holder = dump_find_thread(printer->dump, thread->holder);
    if (thread->kind == WAIT_THREAD && holder)
        return xstrdup(name_of(printer, holder));
    if (thread->kind == WAIT_CHILD && !thread->holder)
        return xstrdup("any");
    return wait_object_name(printer->profile, thread->object, thread->avma);
}

// JSON.

static void put_stack(struct printer *printer, yajl_gen json, const struct dump_thread *thread)
{
    const struct names *names = &printer->report->query->names;
    SCOPED(vector_guard) struct u32_vector calls = { 0 };
    for_each_site (at, printer, stack_of(printer, thread))
        vector_push(&calls, at);
    json_text(json, "stack");
    yajl_gen_array_open(json);
    while (calls.count) {
        const struct site *site = site_of_stack(&printer->sites, calls.items[--calls.count]);
        const char *path = profile_string(printer->profile, site->place.file);
        yajl_gen_map_open(json);
        json_put_text(json, "function", name_text(names, site->name));
        json_put_text(json, "module", name_module(names, site->name));
        json_put_text(json, "file", basename(path));
        json_put_text(json, "path", path);
        json_put_count(json, "line", site->place.line);
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);
}

static void put_thread(struct printer *printer, yajl_gen json, const struct dump_thread *thread)
{
    yajl_gen_map_open(json);
    json_put_count(json, "pid", thread->pid);
    json_put_count(json, "tid", thread->tid);
    json_put_text(json, "name", name_of(printer, thread));
    json_put_text(json, "state", thread->state);
    if (thread->syscall)
        json_put_text(json, "syscall", profile_string(printer->profile, thread->syscall));
    put_stack(printer, json, thread);
    if (thread->problem)
        json_put_text(json, "problem", thread->problem);
    if (thread->kind) {
        SCOPED(free_guard) char *name = object_name(printer, thread);
        if (thread->kind == WAIT_PIPE && thread->holder)
            text_append(&name, " ", "(pid %u)", thread->holder);
        json_text(json, "waits_for");
        yajl_gen_map_open(json);
        json_put_text(json, "kind", wait_kind_name(thread->kind));
        json_put_text(json, "name", name);
        if (thread->holder)
            json_put_count(json, "holder", thread->holder);
        yajl_gen_map_close(json);
    }
    yajl_gen_map_close(json);
}

static void write_dump(struct printer *printer)
{
    const struct dump *dump = printer->dump;
    FILE *out = printer->report->out;
    yajl_gen json = json_create(out);
    yajl_gen_config(json, yajl_gen_beautify, 0);
    fputs("{\"threads\":[", out);
    vector_for_each (thread, &dump->threads) {
        yajl_gen_reset(json, thread == dump->threads.items ? "\n" : ",\n");
        put_thread(printer, json, thread);
    }
    yajl_gen_reset(json, "\n],\n\"deadlocks\":");
    yajl_gen_array_open(json);
    vector_for_each (cycle, &dump->deadlocks) {
        yajl_gen_array_open(json);
        vector_for_each (index, cycle)
            yajl_gen_integer(json, dump->threads.items[*index].tid);
        yajl_gen_array_close(json);
    }
    yajl_gen_array_close(json);
    fputs("}\n", out);
    yajl_gen_free(json);
}

// Text.

/** Such as "waits for mutex ledger, held by thread 9 (audit)". The caller frees it. */
static char *describe_wait(const struct printer *printer, const struct dump_thread *thread)
{
    SCOPED(free_guard) char *name = object_name(printer, thread);
    const struct dump_thread *holder = dump_find_thread(printer->dump, thread->holder);
    const char *kind = wait_kind_name(thread->kind);
    if (thread->kind == WAIT_THREAD || thread->kind == WAIT_CHILD)
        return thread->holder ? xasprintf("waits for %s %u (%s) to end", kind, thread->holder, name)
                              : xasprintf("waits for a %s to end", kind);
    if (thread->kind == WAIT_PIPE)
        return thread->holder
                   ? xasprintf("waits for a pipe to process %u (%s)", thread->holder, name)
                   : xstrdup("waits for a pipe to an unknown process");
    char *text = thread->kind == WAIT_GIL ? xstrdup("waits for the GIL")
                                          : xasprintf("waits for %s%s %s", kind,
                                                      thread->kind == WAIT_SOCKET ? ":" : "", name);
    if (thread->kind == WAIT_SOCKET && thread->holder)
        text_append(&text, ", ", "in process %u", thread->holder);
    else if (wait_is_for_lock(thread->kind) && !thread->holder)
        text_append(&text, ", ", "holder unknown");
    else if (wait_is_for_lock(thread->kind))
        text_append(&text, ", ", "held by %s %u",
                    thread->kind == WAIT_FILE_LOCK ? "process" : "thread", thread->holder);
    if (holder)
        text_append(&text, " ", "(%s)", name_of(printer, holder));
    return text;
}

/** "" if it has no line. The caller frees it. */
static char *describe_line(const struct printer *printer, const struct site *site)
{
    const char *file = basename(profile_string(printer->profile, site->place.file));
    return site->place.line ? xasprintf("%s:%u", file, site->place.line) : xstrdup("");
}

static void print_deadlock(struct printer *printer, const struct u32_vector *cycle,
                           const bool *is_own)
{
    const struct report *report = printer->report;
    print_line_as(report, HOT, "Deadlock of %zu thread%s", cycle->count, plural(cycle->count));
    vector_for_each (index, cycle) {
        const struct dump_thread *thread = &printer->dump->threads.items[*index];
        SCOPED(free_guard) char *wait = describe_wait(printer, thread);
        print_line_as(report, PLAIN, "  thread %u (%s) %s", thread->tid, name_of(printer, thread),
                      wait);
        for_each_site (at, printer, stack_of(printer, thread)) {
            const struct site *site = site_of_stack(&printer->sites, at);
            if (frame_kind_is_state(site->frame.kind) || !is_own[site->place.function])
                continue;
            SCOPED(free_guard) char *line = describe_line(printer, site);
            print_line_as(report, PLAIN, "    in %s%s%s",
                          name_text(&report->query->names, site->name), *line ? " at " : "", line);
            break;
        }
    }
    fputc('\n', report->out);
}

static void print_stack(struct printer *printer, uint32_t stack, const bool *is_own)
{
    const struct report *report = printer->report;
    const struct names *names = &report->query->names;
    size_t width = 0;
    for_each_site (at, printer, stack)
        width = MAX(width, strlen(name_text(names, site_of_stack(&printer->sites, at)->name)));
    for_each_site (at, printer, stack) {
        const struct site *site = site_of_stack(&printer->sites, at);
        SCOPED(free_guard) char *line = describe_line(printer, site);
        const char *where = *line ? line : name_module(names, site->name);
        print_line_as(report, name_is_own(names, site->name, is_own) ? PLAIN : FAINT,
                      "    %-*s%s%s", *where ? (int)MIN(width, WIDEST_FUNCTION) : 0,
                      name_text(names, site->name), *where ? "  " : "", where);
    }
}

/** A thread, with all that it has to share with the others of its group. */
struct member {
    const struct dump_thread *thread;
    uint32_t stack;
    /** The lowest tid of its group. */
    uint32_t leader;
};

static int compare_groups(const struct member *a, const struct member *b)
{
    const struct dump_thread *x = a->thread, *y = b->thread;
    return COMPARE(x->pid, y->pid) ?: COMPARE(a->stack, b->stack) ?: COMPARE(x->syscall, y->syscall) ?: strcmp(x->state, y->state) ?: strcmp(x->problem ?: "", y->problem ?: "");
}

static int compare_waits(const struct dump_thread *a, const struct dump_thread *b)
{
    return COMPARE(a->kind, b->kind) ?: COMPARE(a->avma, b->avma) ?: COMPARE(a->object, b->object) ?: COMPARE(a->holder, b->holder);
}

static int compare_by_group(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    return compare_groups(a, b) ?: COMPARE(a->thread->tid, b->thread->tid);
}

static int compare_by_leader(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    return COMPARE(a->thread->pid, b->thread->pid) ?: COMPARE(a->leader, b->leader) ?: compare_waits(a->thread, b->thread) ?: COMPARE(a->thread->tid, b->thread->tid);
}

/** Such as "8 9 10 (worker), 11 (log)". The caller frees it. */
static char *list_members(const struct printer *printer, const struct member *first,
                          const struct member *end)
{
    char *text;
    size_t size;
    FILE *out = allocated(open_memstream(&text, &size));
    for (const struct member *at = first; at < end; at++) {
        fprintf(out, "%u ", at->thread->tid);
        if (at + 1 == end || at[1].thread->name != at->thread->name)
            fprintf(out, "(%s)%s", name_of(printer, at->thread), at + 1 == end ? "" : ", ");
    }
    xclose_memstream(out, &text);
    return text;
}

/** Those that wait for the same come together. */
static void print_waits(struct printer *printer, const struct member *first,
                        const struct member *end)
{
    for (const struct member *next, *at = first; at < end; at = next) {
        for (next = at + 1; next < end && !compare_waits(at->thread, next->thread);)
            next++;
        SCOPED(free_guard) char *who = list_members(printer, at, next);
        SCOPED(free_guard)
        char *wait = at->thread->kind ? describe_wait(printer, at->thread) : NULL;
        if (end - first > 1)
            print_line_as(printer->report, PLAIN, "  %s%s%s", who,
                          !wait           ? ""
                          : next - at > 1 ? ": each "
                                          : " ",
                          wait ?: "");
        else if (wait)
            print_line_as(printer->report, PLAIN, "  %s", wait);
    }
}

static void print_group(struct printer *printer, const struct member *first,
                        const struct member *end, const bool *is_own)
{
    const struct report *report = printer->report;
    const struct dump_thread *thread = first->thread;
    if (end - first > 1)
        print_as(report, HEADING, "%s threads", format_count((uint64_t)(end - first)).text);
    else
        print_as(report, HEADING, "Thread %u (%s)", thread->tid, name_of(printer, thread));
    print_line_as(report, PLAIN, ": %s%s%s", thread->state, thread->syscall ? " in " : "",
                  profile_string(printer->profile, thread->syscall));
    print_waits(printer, first, end);
    if (thread->problem)
        print_line_as(report, FAINT, "    no stack: %s", thread->problem);
    print_stack(printer, first->stack, is_own);
}

static void print_process(const struct printer *printer, const struct member *first,
                          const struct member *end)
{
    size_t count = 0;
    while (first + count < end && first[count].thread->pid == first->thread->pid)
        count++;
    const struct dump_thread *leader =
        dump_find_thread(printer->dump, first->thread->pid) ?: first->thread;
    print_line_as(printer->report, HEADING, "Process %u (%s), %s thread%s", leader->pid,
                  name_of(printer, leader), format_count(count).text, plural(count));
}

static void print_dump(struct printer *printer)
{
    SCOPED(free_guard) bool *is_own = query_own_functions(printer->report->query);
    vector_for_each (cycle, &printer->dump->deadlocks)
        print_deadlock(printer, cycle, is_own);

    SCOPED(vector_guard) VECTOR(struct member) members = { 0 };
    vector_for_each (thread, &printer->dump->threads)
        vector_push(&members, { thread, stack_of(printer, thread), thread->tid });
    vector_sort(&members, compare_by_group);
    for (size_t i = 1; i < members.count; i++)
        if (!compare_groups(&members.items[i - 1], &members.items[i]))
            members.items[i].leader = members.items[i - 1].leader;
    vector_sort(&members, compare_by_leader);

    const struct member *end = members.items + members.count;
    for (const struct member *next, *at = members.items; at < end; at = next) {
        for (next = at + 1; next < end && next->leader == at->leader;)
            next++;
        if (at == members.items || at[-1].thread->pid != at->thread->pid) {
            fputs(at == members.items ? "" : "\n", printer->report->out);
            print_process(printer, at, end);
        }
        fputc('\n', printer->report->out);
        print_group(printer, at, next, is_own);
    }
}

void report_dump(const struct report *report, const struct dump *dump)
{
    struct printer printer = { report, dump, .profile = dump->profile };
    sites_init(&printer.sites, report->query, SITES_AS_PATHS);
    (report->json ? write_dump : print_dump)(&printer);
    sites_deinit(&printer.sites);
}
