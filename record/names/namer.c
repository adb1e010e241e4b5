#include "record/names/namer.h"

#include "base/alloc.h"
#include "base/map.h"
#include "base/thread.h"
#include "record/names/naming.h"
#include "symbols/kallsyms.h"

// Waking the thread costs as much as naming a dozen frames, and neighbours are cheaper to name
// together. So trades get rarer as a live recording goes on.
#define STORED_TRADE_INTERVAL (2 * NS_PER_MS)
#define FIRST_TRADE_INTERVAL (20 * NS_PER_MS)
#define LAST_TRADE_INTERVAL (160 * NS_PER_MS)
#define AWAIT_TIME (10 * NS_PER_MS)

/** In place of a frame, in the last request about a module. */
#define RETIREMENT UINT32_MAX

struct requests {
    VECTOR_FIELDS(struct name_request);
};

/** The answers to a run of requests about one module. */
struct answers {
    module_id module;
    uint64_t started;
    uint64_t ended;
    /** For each frame, as ULEB numbers and strings: its id, its count of places, and those. */
    struct byte_vector names;
    VECTOR(struct error *) problems;
};

struct answers_vector {
    VECTOR_FIELDS(struct answers);
};

struct namer {
    const struct timeline *timeline;
    bool use_dwarf;
    const struct kernel_list *kernel_list;
    /** Not handed over yet. */
    struct requests asked;
    uint64_t next_trade;
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct requests waiting;
    struct answers_vector ready;
    bool is_busy;
    _Atomic bool quit;

    // The thread's own.
    /** struct symbolizer, by the address of its module, whose id may change. */
    struct map symbolizers;
    struct kallsyms *kallsyms;
    struct source_places places;
};

static void push_text(struct byte_vector *bytes, const char *text)
{
    text = text ? text : "";
    vector_append(bytes, text, strlen(text) + 1);
}

static void add_answer(struct answers *answers, frame_id frame, const struct source_places *places)
{
    byte_vector_push_uleb(&answers->names, frame);
    byte_vector_push_uleb(&answers->names, places->count);
    vector_for_each (place, places) {
        push_text(&answers->names, place->function);
        push_text(&answers->names, place->file);
        byte_vector_push_uleb(&answers->names, place->line);
        byte_vector_push_uleb(&answers->names, place->label_site);
        byte_vector_push_uleb(&answers->names, place->identity.kind);
        push_text(&answers->names, place->identity.file);
        byte_vector_push_uleb(&answers->names, place->identity.line);
        byte_vector_push_uleb(&answers->names, place->identity.number);
        byte_vector_push_uleb(&answers->names, place->identity.start_svma);
    }
}

static void answers_deinit(struct answers *answers)
{
    vector_for_each (problem, &answers->problems)
        error_destroy(*problem);
    vector_deinit(&answers->problems);
    vector_deinit(&answers->names);
}

static void apply_answers(const struct timeline *timeline, struct answers *answers)
{
    struct profile *profile = timeline->profile;
    SCOPED(vector_guard) struct source_places places = { 0 };
    struct cursor names = cursor_over((struct span){ answers->names.items, answers->names.count });
    while (cursor_left(&names)) {
        frame_id frame = (frame_id)cursor_uleb(&names);
        places.count = 0;
        vector_extend_to(&places, cursor_uleb(&names));
        vector_for_each (place, &places) {
            place->function = cursor_string(&names);
            place->file = cursor_string(&names);
            place->line = (uint32_t)cursor_uleb(&names);
            place->label_site = (uint32_t)cursor_uleb(&names);
            place->identity.kind = (enum function_kind)cursor_uleb(&names);
            place->identity.file = cursor_string(&names);
            place->identity.line = (uint32_t)cursor_uleb(&names);
            place->identity.number = (uint32_t)cursor_uleb(&names);
            place->identity.start_svma = cursor_uleb(&names);
        }
        name_frame(profile, frame, places.items, places.count);
    }
    vector_for_each (problem, &answers->problems)
        note_problem(profile, NOTE_NAMES, answers->module, TAKE(*problem));
    timeline_mark(timeline, "sps:symbols", profile_module_name(profile, answers->module),
                  answers->started, answers->ended);
    answers_deinit(answers);
}

static void answer_for_kernel(struct namer *namer, const struct name_request *requests,
                              size_t count, struct answers *answers)
{
    const struct kernel_list *list = namer->kernel_list;
    if (!namer->kallsyms)
        namer->kallsyms = list && list->anchor ? kallsyms_create_for_other_boot(list)
                                               : kallsyms_create(KALLSYMS_PATH);
    for (const struct name_request *request = requests; request < requests + count; request++) {
        struct source_place place = { .function = kallsyms_lookup(namer->kallsyms, request->svma) };
        add_answer(answers, request->frame,
                   &(struct source_places){ .items = &place, .count = place.function != NULL });
    }
    vector_push(&answers->problems, kallsyms_take_problem(namer->kallsyms));
}

static void answer_for_module(struct namer *namer, const struct name_request *requests,
                              size_t count, struct answers *answers)
{
    struct module *module = requests->module;
    struct symbolizer *symbolizer = map_get(&namer->symbolizers, (uintptr_t)module);
    if (!symbolizer) {
        symbolizer = symbolizer_create(module, namer->use_dwarf);
        map_put(&namer->symbolizers, (uintptr_t)module, symbolizer);
    }
    SCOPED(labelled_places_deinit) struct labelled_places labelled = { 0 };
    for (const struct name_request *request = requests; request < requests + count && !namer->quit;
         request++) {
        if (request->labels)
            symbolizer_lookup_labelled(symbolizer, request->svma, request->start_svma,
                                       request->labels, &labelled);
        else
            symbolizer_lookup_called(symbolizer, request->svma, request->start_svma, request->call,
                                     &namer->places);
        if (request->is_whole_function)
            namer->places.count = MIN(namer->places.count, 1);
        add_answer(answers, request->frame, request->labels ? &labelled.places : &namer->places);
    }
    for (struct error *problem; (problem = symbolizer_take_problem(symbolizer));)
        vector_push(&answers->problems, problem);

    if (module->file && file_image_is_spoiled(&module->file->image)) {
        answers->names.count = 0;
        vector_push(&answers->problems,
                    error_advise(error_create("%s was overwritten while sps read it", module->path),
                                 "Replace a program by renaming a new file over it."));
    }
}

static int compare_requests(const void *a, const void *b)
{
    const struct name_request *first = a;
    const struct name_request *second = b;
    return COMPARE(first->module_id, second->module_id) ?: COMPARE(first->svma, second->svma) ?: COMPARE(first->frame, second->frame);
}

static void answer(struct namer *namer, const struct name_request *requests, size_t count)
{
    struct answers answers = { .module = requests->module_id, .started = clock_now() };
    (requests->module ? answer_for_module : answer_for_kernel)(namer, requests, count, &answers);
    answers.ended = clock_now();
    LOCK_SCOPE(&namer->lock);
    vector_push(&namer->ready, answers);
}

static void retire(struct namer *namer, const struct name_request *request)
{
    symbolizer_destroy(map_remove(&namer->symbolizers, (uintptr_t)request->module));
    module_destroy(request->module);
}

static void answer_all(struct namer *namer, struct requests *requests)
{
    // Neighbouring addresses share a function or a unit of DWARF.
    vector_sort(requests, compare_requests);
    for (size_t start = 0, end = 0; start < requests->count; start = end) {
        const struct name_request *first = &requests->items[start];
        while (end < requests->count && requests->items[end].module_id == first->module_id)
            end++;
        const struct name_request *last = &requests->items[end - 1];
        size_t count = end - start - (last->frame == RETIREMENT);
        if (count && !namer->quit)
            answer(namer, first, count);
        if (last->frame == RETIREMENT)
            retire(namer, last);
    }
    vector_for_each (request, requests) {
        if (request->labels)
            labels_deinit(request->labels);
        free(request->labels);
    }
}

/** Returns false when it is time to quit, and no module is left to retire. */
static bool take_requests(struct namer *namer, struct requests *ret)
{
    LOCK_SCOPE(&namer->lock);
    namer->is_busy = false;
    pthread_cond_broadcast(&namer->changed);
    while (!namer->waiting.count && !namer->quit)
        pthread_cond_wait(&namer->changed, &namer->lock);
    ret->count = 0;
    vector_append(ret, namer->waiting.items, namer->waiting.count);
    namer->waiting.count = 0;
    namer->is_busy = true;
    return ret->count > 0;
}

static void *run(void *argument)
{
    SCOPED(vector_guard) struct requests requests = { 0 };
    while (take_requests(argument, &requests))
        answer_all(argument, &requests);
    return NULL;
}

struct error *namer_create(const struct timeline *timeline, bool use_dwarf, struct namer **ret)
{
    SCOPED(free_guard) struct namer *namer = xcalloc(1, sizeof *namer);
    namer->timeline = timeline;
    namer->use_dwarf = use_dwarf;
    pthread_mutex_init(&namer->lock, NULL);
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&namer->changed, &monotonic);
    struct error *error = thread_start("sps:names", run, namer, &namer->thread);
    if (!error)
        *ret = TAKE(namer);
    return error;
}

void namer_destroy(struct namer *namer)
{
    if (!namer)
        return;
    pthread_mutex_lock(&namer->lock);
    namer->quit = true;
    vector_append(&namer->waiting, namer->asked.items, namer->asked.count);
    pthread_cond_broadcast(&namer->changed);
    pthread_mutex_unlock(&namer->lock);
    pthread_join(namer->thread, NULL);

    vector_deinit(&namer->places);
    kallsyms_destroy(namer->kallsyms);
    map_for_each (entry, &namer->symbolizers)
        symbolizer_destroy(entry->value);
    map_deinit(&namer->symbolizers);
    vector_for_each (answers, &namer->ready)
        answers_deinit(answers);
    vector_deinit(&namer->ready);
    vector_deinit(&namer->waiting);
    vector_deinit(&namer->asked);
    pthread_cond_destroy(&namer->changed);
    pthread_mutex_destroy(&namer->lock);
    free(namer);
}

void namer_use_kernel_list(struct namer *namer, const struct kernel_list *list)
{
    namer->kernel_list = list;
}

void namer_ask(struct namer *namer, struct name_request request)
{
    vector_push(&namer->asked, request);
}

void namer_retire(struct namer *namer, struct module *module, module_id id)
{
    namer_ask(namer, (struct name_request){ module, id, .frame = RETIREMENT, .svma = UINT64_MAX });
}

enum trade {
    TRADE_COLLECT,
    TRADE_BOTH_WAYS,
    TRADE_AND_WAIT, // for a moment
};

static bool is_idle(const struct namer *namer)
{
    return !namer->is_busy && !namer->waiting.count;
}

static struct answers_vector trade(struct namer *namer, enum trade kind, bool *is_all_ret)
{
    LOCK_SCOPE(&namer->lock);
    if (kind != TRADE_COLLECT && namer->asked.count) {
        vector_append(&namer->waiting, namer->asked.items, namer->asked.count);
        namer->asked.count = 0;
        pthread_cond_broadcast(&namer->changed);
    }
    struct timespec until = timespec_from_ns(kind == TRADE_AND_WAIT ? clock_now() + AWAIT_TIME : 0);
    while (kind == TRADE_AND_WAIT && !is_idle(namer) &&
           !pthread_cond_timedwait(&namer->changed, &namer->lock, &until))
        continue;
    *is_all_ret = is_idle(namer);
    struct answers_vector ready = namer->ready;
    namer->ready = (struct answers_vector){ 0 };
    return ready;
}

static bool exchange(struct namer *namer, enum trade kind)
{
    bool is_all;
    SCOPED(vector_guard) struct answers_vector ready = trade(namer, kind, &is_all);
    vector_for_each (answers, &ready)
        apply_answers(namer->timeline, answers);
    return is_all;
}

static uint64_t trade_interval(const struct timeline *timeline, uint64_t now)
{
    if (!timeline->is_live)
        return STORED_TRADE_INTERVAL;
    return MIN(MAX(timeline_time(timeline, now) / 4, FIRST_TRADE_INTERVAL), LAST_TRADE_INTERVAL);
}

void namer_exchange(struct namer *namer)
{
    uint64_t now = clock_now();
    bool may_ask = now >= namer->next_trade && namer->asked.count;
    if (may_ask)
        namer->next_trade = now + trade_interval(namer->timeline, now);
    exchange(namer, may_ask ? TRADE_BOTH_WAYS : TRADE_COLLECT);
}

bool namer_await(struct namer *namer)
{
    return exchange(namer, TRADE_AND_WAIT);
}

void namer_finish(struct namer *namer)
{
    while (!namer_await(namer))
        continue;
}
