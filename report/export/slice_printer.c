#include "report/export/slice_printer.h"

#include <signal.h>

#include "base/thread.h"

enum {
    /** So much of a piece is copied whatever its length, which takes no call and no branch. */
    HEAD_BLOCK = 96,
    TAIL_BLOCK = 64,
    TAIL_SIZE = 64 + 5 * DECIMAL_SIZE,
    /** So many slices are worth the start of a thread. */
    JOB_SLICES = 1 << 19,
};

/** The start of a slice's event, up to its name: a part of `head_texts`. */
struct head {
    uint32_t first;
    uint32_t length;
};

/** The rest of it. Most slices share it with their caller. */
struct tail {
    char text[TAIL_SIZE];
    thread_id thread;
    /** Up to the times; 0 before the first slice. */
    size_t ids_length;
    size_t length;
};

/** Slices that differ only in their paths. */
struct slice_run {
    struct extent extent;
    size_t count;
};

struct job {
    VECTOR(struct slice_run) runs;
    struct u32_vector paths;
};

struct slice_printer {
    // While there is a thread, these are its own.
    const struct selection *selection;
    struct json_batch batch;
    VECTOR(char) head_texts;
    /** By path. */
    struct head *heads;
    uint32_t longest_head;
    struct tail tail;
    struct job printed;

    /** Keeps the two threads off each other's cache lines. */
    char gap[2 * CACHE_LINE];
    struct job queued;
    bool has_thread;
    pthread_t thread;
};

static struct head add_head(struct slice_printer *printer, const char *name)
{
    SCOPED(free_guard) char *quoted = json_quote(name);
    SCOPED(free_guard) char *text = xasprintf(",\n{\"ph\":\"X\",\"name\":%s", quoted);
    struct head head = { (uint32_t)printer->head_texts.count, (uint32_t)strlen(text) };
    vector_append(&printer->head_texts, text, head.length);
    printer->longest_head = MAX(printer->longest_head, head.length);
    return head;
}

struct slice_printer *slice_printer_create(yajl_gen json, const struct selection *selection)
{
    const struct query *query = selection->query;
    struct slice_printer *printer = xcalloc(1, sizeof *printer);
    printer->selection = selection;
    printer->batch.json = json;
    printer->heads = xcalloc(query->paths.count, sizeof *printer->heads);
    SCOPED(free_guard) struct head *of_name = xcalloc(query->names.all.count, sizeof *of_name);
    for (path_id path = 1; path < query->paths.count; path++) {
        name_id name = query->paths.items[path].name;
        if (!of_name[name].length)
            of_name[name] = add_head(printer, name_text(&query->names, name));
        printer->heads[path] = of_name[name];
    }
    vector_extend_to(&printer->head_texts, printer->head_texts.count + HEAD_BLOCK);
    return printer;
}

static void job_deinit(struct job *job)
{
    vector_deinit(&job->runs);
    vector_deinit(&job->paths);
}

void slice_printer_destroy(struct slice_printer *printer)
{
    vector_deinit(&printer->batch.text);
    vector_deinit(&printer->head_texts);
    free(printer->heads);
    job_deinit(&printer->printed);
    job_deinit(&printer->queued);
    free(printer);
}

static void set_tail(struct slice_printer *printer, const struct extent *extent)
{
    const struct query *query = printer->selection->query;
    struct tail *tail = &printer->tail;
    char *at = tail->text;
    if (!tail->ids_length || tail->thread != extent->thread) {
        const struct profile_thread *thread = &query->profile->threads.items[extent->thread];
        at = write_decimal(stpcpy(at, ",\"pid\":"), thread->pid, 0);
        at = write_decimal(stpcpy(at, ",\"tid\":"), track_of(query->profile, thread), 0);
        tail->ids_length = (size_t)(stpcpy(at, ",\"ts\":") - tail->text);
    }
    at = write_decimal(tail->text + tail->ids_length, extent->start, US_DECIMALS);
    at = write_decimal(stpcpy(at, ",\"dur\":"), extent->end - extent->start, US_DECIMALS);
    if (query->measure.unit != UNIT_NANOSECONDS) {
        at = stpcpy(at, ",\"args\":{\"count\":");
        at = stpcpy(write_decimal(at, extent->weight, printer->selection->decimals), "}");
    }
    tail->length = (size_t)(stpcpy(at, "}") - tail->text);
    tail->thread = extent->thread;
}

ALWAYS_INLINE char *copy_piece(char *to, const char *from, size_t length, size_t block)
{
    memcpy(to, from, block);
    if (UNLIKELY(length > block))
        memcpy(to + block, from + block, length - block);
    return to + length;
}

void print_slices(struct slice_printer *printer, const struct extent *extent, const path_id *paths,
                  size_t count)
{
    set_tail(printer, extent);
    const struct head *heads = printer->heads;
    const char *head_texts = printer->head_texts.items;
    size_t tail_length = printer->tail.length;
    size_t room = MAX(printer->longest_head, HEAD_BLOCK) + TAIL_SIZE;
    for (const path_id *end = paths + count; paths < end;) {
        // A head has its own comma.
        char *at = json_batch_begin(&printer->batch, room + JSON_BATCH_SIZE / 8) - 1;
        for (const char *full = at + JSON_BATCH_SIZE / 8; paths < end && at < full; paths++) {
            struct head head = heads[*paths];
            at = copy_piece(at, head_texts + head.first, head.length, HEAD_BLOCK);
            at = copy_piece(at, printer->tail.text, tail_length, TAIL_BLOCK);
        }
        json_batch_end(&printer->batch, at);
    }
}

static void print_job(struct slice_printer *printer)
{
    struct job *job = &printer->printed;
    const path_id *paths = job->paths.items;
    vector_for_each (run, &job->runs) {
        print_slices(printer, &run->extent, paths, run->count);
        paths += run->count;
    }
    job->runs.count = job->paths.count = 0;
}

static void *run_thread(void *printer)
{
    // A reader that leaves ends the export, whichever thread writes.
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_UNBLOCK, &broken_pipe, NULL);
    print_job(printer);
    return NULL;
}

/** Waits for the last job, and makes the queue the next one. */
static void swap_jobs(struct slice_printer *printer)
{
    if (printer->has_thread)
        pthread_join(printer->thread, NULL);
    printer->has_thread = false;
    struct job done = printer->printed;
    printer->printed = printer->queued;
    printer->queued = done;
}

void queue_slices(struct slice_printer *printer, const struct extent *extent, const path_id *paths,
                  size_t count)
{
    vector_push(&printer->queued.runs, { *extent, count });
    vector_append(&printer->queued.paths, paths, count);
    if (printer->queued.paths.count < JOB_SLICES)
        return;
    swap_jobs(printer);
    SCOPED(error_guard)
    struct error *error = thread_start("slices", run_thread, printer, &printer->thread);
    printer->has_thread = !error;
    if (error)
        print_job(printer);
}

void slice_printer_flush(struct slice_printer *printer)
{
    swap_jobs(printer);
    print_job(printer);
    json_batch_flush(&printer->batch);
}
