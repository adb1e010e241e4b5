// The tables of the file format: how each maps to the data model, and what makes a row valid.
#include "profile/file/format.h"

#include "base/alloc.h"
#include "profile/counters.h"

/** Whether `cell` is the id of a row of `table` that has been read. */
#define REFERS(cell, table) ((cell).number < profile->table.count)

/** The id in the file of a row of `table`. */
#define STORED(table, id) file_id(ids, ROWS(table), id)

static void get_string(const struct profile *profile, const struct file_ids *ids, size_t index,
                       union cell *row)
{
    (void)ids;
    row[0].text = profile->strings.items[index];
}

static bool put_string(struct profile *profile, const union cell *row)
{
    vector_push(&profile->strings, xstrdup(row[0].text));
    return true;
}

static void get_argument(const struct profile *profile, const struct file_ids *ids, size_t index,
                         union cell *row)
{
    row[0].number = STORED(strings, profile->command.items[index].text);
    row[1].number = profile->command.items[index].names_file;
}

static bool put_argument(struct profile *profile, const union cell *row)
{
    vector_push(&profile->command, { (string_id)row[0].number, row[1].number == 1 });
    return REFERS(row[0], strings);
}

static void get_module(const struct profile *profile, const struct file_ids *ids, size_t index,
                       union cell *row)
{
    row[0].number = STORED(strings, profile->modules.items[index].path);
    row[1].number = STORED(strings, profile->modules.items[index].build_id);
    row[2].number = profile->modules.items[index].base_svma;
}

static bool put_module(struct profile *profile, const union cell *row)
{
    vector_push(&profile->modules,
                { .path = row[0].number, .build_id = row[1].number, .base_svma = row[2].number });
    return REFERS(row[0], strings) && REFERS(row[1], strings);
}

static void get_function(const struct profile *profile, const struct file_ids *ids, size_t index,
                         union cell *row)
{
    const struct profile_function *function = &profile->functions.items[index];
    row[0].number = STORED(strings, function->name);
    row[1].number = STORED(modules, function->module);
    row[2].number = STORED(strings, function->file);
    row[3].number = function->start_svma;
    row[4].number = function->kind;
    row[5].number = function->line;
    row[6].number = function->number;
}

static bool put_function(struct profile *profile, const union cell *row)
{
    vector_push(&profile->functions,
                { .name = row[0].number,
                  .module = row[1].number,
                  .file = row[2].number,
                  .start_svma = row[3].number,
                  .kind = row[4].number < FUNCTION_KIND_COUNT ? row[4].number : FUNCTION_UNKNOWN,
                  .line = row[5].number,
                  .number = row[6].number });
    return REFERS(row[0], strings) && REFERS(row[1], modules) && REFERS(row[2], strings);
}

static void get_place(const struct profile *profile, const struct file_ids *ids, size_t index,
                      union cell *row)
{
    const struct profile_place *place = &profile->places.items[index];
    row[0].number = STORED(functions, place->function);
    row[1].number = STORED(strings, place->file);
    row[2].number = place->line;
    row[3].number = place->label_site;
}

static bool put_place(struct profile *profile, const union cell *row)
{
    vector_push(&profile->places, { .function = row[0].number,
                                    .file = row[1].number,
                                    .line = row[2].number,
                                    .label_site = row[3].number });
    return REFERS(row[0], functions) && REFERS(row[1], strings) &&
           (row[2].number | row[3].number) <= UINT32_MAX;
}

static void get_frame(const struct profile *profile, const struct file_ids *ids, size_t index,
                      union cell *row)
{
    const struct profile_frame *frame = &profile->frames.items[index];
    row[0].number = STORED(modules, frame->module);
    row[1].number = frame->start_svma;
    row[2].number = frame->svma - frame->start_svma;
    row[3].number = frame->kind;
    row[4].number = frame->is_machinery;
}

static bool put_frame(struct profile *profile, const union cell *row)
{
    enum frame_kind kind = row[3].number < FRAME_KIND_COUNT ? row[3].number : FRAME_KIND_NATIVE;
    profile_add_frame(profile, kind, row[0].number, row[1].number + row[2].number, row[1].number);
    vector_last(&profile->frames).is_machinery = row[4].number;
    return REFERS(row[0], modules);
}

static void get_name(const struct profile *profile, const struct file_ids *ids, size_t index,
                     union cell *row)
{
    row[0].number = STORED(frames, index);
    row[1].number = STORED(places, profile->frames.items[index].first_place);
    row[2].number = profile->frames.items[index].place_count;
}

static bool put_name(struct profile *profile, const union cell *row)
{
    uint64_t first = row[1].number;
    uint64_t count = row[2].number;
    if (!REFERS(row[0], frames) || row[0].number < FRAME_BUILT_IN_COUNT ||
        !REFERS(row[1], places) || count == 0 || count > UINT16_MAX ||
        first + count > profile->places.count)
        return false;
    struct profile_frame *frame = &profile->frames.items[row[0].number];
    frame->first_place = first;
    frame->place_count = count;
    frame->named = true;
    return true;
}

static void get_stack(const struct profile *profile, const struct file_ids *ids, size_t index,
                      union cell *row)
{
    struct profile_stack stack = profile->stacks.items[index];
    row[0].number = STORED(stacks, index) - 1 - STORED(stacks, stack.parent);
    row[1].number = STORED(frames, stack.frame);
}

static bool put_stack(struct profile *profile, const union cell *row)
{
    if (!REFERS(row[0], stacks) || !REFERS(row[1], frames))
        return false;
    vector_push(&profile->stacks,
                { .parent = profile->stacks.count - 1 - row[0].number, .frame = row[1].number });
    return true;
}

static void get_run(const struct profile *profile, const struct file_ids *ids, size_t index,
                    union cell *row)
{
    (void)ids;
    const struct profile_run *run = &profile->runs.items[index];
    row[0].number = index;
    row[1].number = run->start;
    row[2].number = run->wall_ns;
    row[3].number = run->cpu_ns;
}

static bool put_run(struct profile *profile, const union cell *row)
{
    uint64_t id = row[0].number;
    if (id > profile->runs.count)
        return false;
    vector_extend_to(&profile->runs, id + 1);
    profile->runs.items[id] = (struct profile_run){ row[1].number, row[2].number, row[3].number };
    return true;
}

static void get_process(const struct profile *profile, const struct file_ids *ids, size_t index,
                        union cell *row)
{
    const struct profile_process *process = &profile->processes.items[index];
    row[0].number = STORED(processes, index);
    row[1].number = process->pid;
    row[2].number = process->parent_pid;
    row[3].number = STORED(strings, process->arguments);
    row[4].number = process->fate;
    row[5].number = process->status;
    row[6].number = process->run;
}

static bool put_process(struct profile *profile, const union cell *row)
{
    uint64_t id = row[0].number;
    if (id == 0 || id > profile->processes.count)
        return false;
    vector_extend_to(&profile->processes, id + 1);
    profile->processes.items[id] = (struct profile_process){
        .pid = row[1].number,
        .parent_pid = row[2].number,
        .arguments = row[3].number,
        .fate = row[4].number < FATE_COUNT ? (enum process_fate)row[4].number : FATE_UNKNOWN,
        .status = row[5].number,
        .run = row[6].number,
    };
    return (row[1].number | row[2].number | row[5].number) <= UINT32_MAX &&
           REFERS(row[3], strings) && (!row[6].number || REFERS(row[6], runs));
}

static void get_thread(const struct profile *profile, const struct file_ids *ids, size_t index,
                       union cell *row)
{
    const struct profile_thread *thread = &profile->threads.items[index];
    row[0].number = STORED(threads, index);
    row[1].number = thread->pid;
    row[2].number = thread->tid;
    row[3].number = STORED(strings, thread->name);
    row[4].number = thread->start;
    row[5].number = thread->end;
    row[6].number = STORED(strings, thread->cgroup);
    row[7].number = STORED(processes, thread->process);
    row[8].number = thread->is_former_name;
}

static bool put_thread(struct profile *profile, const union cell *row)
{
    uint64_t id = row[0].number;
    if (id > profile->threads.count || id >= PROFILE_MAX_THREADS)
        return false;
    vector_extend_to(&profile->threads, id + 1);
    profile->threads.items[id] = (struct profile_thread){
        .pid = row[1].number,
        .tid = row[2].number,
        .name = row[3].number,
        .start = row[4].number,
        .end = row[5].number,
        .cgroup = row[6].number,
        .process = row[7].number,
        .is_former_name = row[8].number,
    };
    return row[1].number <= UINT32_MAX && row[2].number <= UINT32_MAX && REFERS(row[3], strings) &&
           REFERS(row[6], strings) && REFERS(row[7], processes);
}

static void get_rename(const struct profile *profile, const struct file_ids *ids, size_t index,
                       union cell *row)
{
    const struct profile_rename *rename = &profile->renames.items[index];
    row[0].number = rename->time;
    row[1].number = STORED(threads, rename->thread);
    row[2].number = STORED(strings, rename->old_name);
}

static bool put_rename(struct profile *profile, const union cell *row)
{
    vector_push(&profile->renames, { row[0].number, row[1].number, row[2].number });
    return REFERS(row[1], threads) && REFERS(row[2], strings);
}

static void get_measure(const struct profile *profile, const struct file_ids *ids, size_t index,
                        union cell *row)
{
    const struct profile_measure *measure = &profile->measures.items[index];
    row[0].number = index;
    row[1].number = STORED(strings, measure->name);
    row[2].number = STORED(strings, measure->unit);
    row[3].number = measure->kind;
    row[4].number = measure->hz;
    row[5].number = measure->period;
    row[6].number = profile->facts.lost_samples[index];
}

static bool put_measure(struct profile *profile, const union cell *row)
{
    uint64_t id = row[0].number;
    if (id > profile->measures.count || id >= PROFILE_MAX_MEASURES)
        return false;
    vector_extend_to(&profile->measures, id + 1);
    profile->measures.items[id] = (struct profile_measure){
        .name = row[1].number,
        .unit = row[2].number,
        .kind = row[3].number,
        .hz = row[4].number,
        .period = row[5].number,
    };
    profile->facts.lost_samples[id] = row[6].number;
    return REFERS(row[1], strings) && REFERS(row[2], strings) &&
           row[3].number < MEASURE_KIND_COUNT && (row[3].number != MEASURE_COUNTS || row[5].number);
}

static void get_sample(const struct profile *profile, const struct file_ids *ids, size_t index,
                       union cell *row)
{
    const struct profile_sample *sample = &profile->samples.items[index];
    row[0].number = sample->time;
    row[1].number = sample->weight;
    row[2].number = STORED(stacks, sample->stack);
    row[3].number = STORED(threads, sample->thread);
    row[4].number = sample->kind;
    row[5].number = sample->state;
    row[6].number = sample->measure;
}

static bool put_sample(struct profile *profile, const union cell *row)
{
    struct profile_sample sample = {
        .time = row[0].number,
        .weight = row[1].number,
        .stack = row[2].number,
        .thread = row[3].number,
        .kind = row[4].number,
        .state = row[5].number,
        .measure = row[6].number,
    };
    // Assigning bit-fields reads the new page before it writes it, and so faults it twice.
    vector_append(&profile->samples, &sample, 1);
    return REFERS(row[2], stacks) && REFERS(row[3], threads) && row[4].number < STACK_KIND_COUNT &&
           row[5].number < SAMPLE_STATE_COUNT && REFERS(row[6], measures);
}

static void get_wait(const struct profile *profile, const struct file_ids *ids, size_t index,
                     union cell *row)
{
    const struct profile_wait *wait = &profile->waits.items[index];
    row[0].number = wait->time;
    row[1].number = wait->weight;
    row[2].number = STORED(stacks, wait->stack);
    row[3].number = STORED(threads, wait->thread);
    row[4].number = wait->is_instant;
    row[5].number = wait->kind;
    row[6].number = wait->avma;
    row[7].number = STORED(strings, wait->name);
    row[8].number = wait->holder == NO_THREAD ? 0 : STORED(threads, wait->holder) + 1;
    row[9].number = STORED(stacks, wait->holder_stack);
}

static bool put_wait(struct profile *profile, const union cell *row)
{
    struct profile_wait wait = {
        .time = row[0].number,
        .weight = row[1].number,
        .stack = row[2].number,
        .thread = row[3].number,
        .is_instant = row[4].number,
        .kind = row[5].number < WAIT_KIND_COUNT ? (enum wait_kind)row[5].number : WAIT_UNKNOWN,
        .avma = row[6].number,
        .name = row[7].number,
        .holder = row[8].number ? row[8].number - 1 : NO_THREAD,
        .holder_stack = row[9].number,
    };
    vector_push(&profile->waits, wait);
    return REFERS(row[2], stacks) && REFERS(row[3], threads) && REFERS(row[7], strings) &&
           row[8].number <= profile->threads.count && REFERS(row[9], stacks);
}

static void get_call_sum(const struct profile *profile, const struct file_ids *ids, size_t index,
                         union cell *row)
{
    const struct profile_call_sum *sum = &profile->call_sums.items[index];
    row[0].number = STORED(threads, sum->thread);
    row[1].number = STORED(stacks, sum->stack);
    row[2].number = sum->self;
    row[3].number = sum->stats.calls;
    row[4].number = sum->stats.longest;
    row[5].number = sum->stats.duration - sum->stats.longest;
}

static bool put_call_sum(struct profile *profile, const union cell *row)
{
    struct call_stats stats = { .calls = row[3].number,
                                .longest = row[4].number,
                                .duration = row[4].number + row[5].number };
    vector_push(&profile->call_sums, { row[0].number, row[1].number, row[2].number, stats });
    return REFERS(row[0], threads) && REFERS(row[1], stacks);
}

static void get_call_block(const struct profile *profile, const struct file_ids *ids, size_t index,
                           union cell *row)
{
    const struct profile_call_block *block = &profile->call_blocks.items[index];
    row[0].number = STORED(threads, block->thread);
    row[1].bytes = &block->codes;
    row[2].bytes = &block->times;
}

static struct byte_vector copy_bytes(union cell cell)
{
    struct cursor bytes = cursor_over((struct span){ cell.counted_bytes, ULEB_MAX_SIZE });
    size_t size = cursor_uleb(&bytes);
    return (struct byte_vector){ xmemdup(bytes.at, size), size, size };
}

static bool put_call_block(struct profile *profile, const union cell *row)
{
    vector_push(&profile->call_blocks, { row[0].number, copy_bytes(row[1]), copy_bytes(row[2]) });
    return REFERS(row[0], threads);
}

static void get_block(const struct profile *profile, const struct file_ids *ids, size_t index,
                      union cell *row)
{
    const struct profile_block *block = &profile->blocks.items[index];
    row[0].number = block->time;
    row[1].number = block->number;
    row[2].number = block->size;
    row[3].number = block->weight == block->size ? 0 : block->weight;
    row[4].number = STORED(stacks, block->stack);
    row[5].number = STORED(threads, block->thread);
    row[6].number = block->change;
    row[7].number = block->kind;
}

static bool put_block(struct profile *profile, const union cell *row)
{
    vector_push(&profile->blocks, { .time = row[0].number,
                                    .number = row[1].number,
                                    .size = row[2].number,
                                    .weight = row[3].number ?: row[2].number,
                                    .stack = row[4].number,
                                    .thread = row[5].number,
                                    .change = row[6].number,
                                    .kind = row[7].number });
    return REFERS(row[4], stacks) && REFERS(row[5], threads) &&
           row[6].number < BLOCK_CHANGE_COUNT && row[7].number < STACK_KIND_COUNT;
}

static void get_resident(const struct profile *profile, const struct file_ids *ids, size_t index,
                         union cell *row)
{
    (void)ids;
    row[0].number = profile->residents.items[index].time;
    row[1].number = profile->residents.items[index].bytes;
}

static bool put_resident(struct profile *profile, const union cell *row)
{
    vector_push(&profile->residents, { row[0].number, row[1].number });
    return true;
}

static void get_marker(const struct profile *profile, const struct file_ids *ids, size_t index,
                       union cell *row)
{
    const struct profile_marker *marker = &profile->markers.items[index];
    row[0].number = marker->start;
    row[1].number = marker->end - marker->start;
    row[2].number = STORED(strings, marker->name);
    row[3].number = STORED(strings, marker->detail);
    row[4].number = marker->thread == NO_THREAD ? 0 : STORED(threads, marker->thread) + 1;
}

static bool put_marker(struct profile *profile, const union cell *row)
{
    struct profile_marker marker = {
        .start = row[0].number,
        .end = row[0].number + row[1].number,
        .name = row[2].number,
        .detail = row[3].number,
        .thread = row[4].number ? row[4].number - 1 : NO_THREAD,
    };
    vector_push(&profile->markers, marker);
    return REFERS(row[2], strings) && REFERS(row[3], strings) &&
           row[4].number <= profile->threads.count;
}

static void get_note(const struct profile *profile, const struct file_ids *ids, size_t index,
                     union cell *row)
{
    const struct profile_note *note = &profile->notes.items[index];
    row[0].number = STORED(notes, index);
    row[1].number = note->topic;
    row[2].number = STORED(modules, note->module);
    row[3].number = STORED(strings, note->cause);
    row[4].number = STORED(strings, note->advice);
    row[5].number = note->samples;
}

static bool put_note(struct profile *profile, const union cell *row)
{
    uint64_t id = row[0].number;
    if (id > profile->notes.count)
        return false;
    vector_extend_to(&profile->notes, id + 1);
    profile->notes.items[id] = (struct profile_note){
        .topic = row[1].number < NOTE_TOPIC_COUNT ? (enum note_topic)row[1].number : NOTE_RECORDING,
        .module = row[2].number,
        .cause = row[3].number,
        .advice = row[4].number,
        .samples = row[5].number,
    };
    return REFERS(row[2], modules) && REFERS(row[3], strings) && REFERS(row[4], strings);
}

static void get_source(const struct profile *profile, const struct file_ids *ids, size_t index,
                       union cell *row)
{
    row[0].number = STORED(strings, profile->sources.items[index].path);
    row[1].number = profile->sources.items[index].checksum;
}

static bool put_source(struct profile *profile, const union cell *row)
{
    vector_push(&profile->sources, { .path = row[0].number, .checksum = row[1].number });
    return REFERS(row[0], strings);
}

/** A field of struct profile_facts. Its name is stored, and so can never change. */
#define NAMED_FACT(stored_name, field)                                                             \
    {                                                                                              \
        .name = #stored_name, .offset = offsetof(struct profile_facts, field),                     \
        .is_text = sizeof((struct profile_facts){ 0 }.field) == sizeof(string_id),                 \
    }
#define FACT(field) NAMED_FACT(field, field)
#define PLAN_FACT(field) NAMED_FACT(field, plan.field)

static const struct fact {
    const char *name;
    size_t offset;
    bool is_text;
} facts[] = {
    FACT(source),
    FACT(host),
    FACT(stack_bytes),
    FACT(kernel_sampled),
    FACT(start_unix_ns),
    FACT(wall_ns),
    FACT(cpu_ns),
    FACT(stack_content),
    FACT(ready),
    FACT(ready_ns),
    FACT(finished),
    FACT(whole_machine),
    NAMED_FACT(plan, plan_name),
    PLAN_FACT(cpus),
    PLAN_FACT(events),
    PLAN_FACT(descriptor_tables),
    PLAN_FACT(ring_bytes),
    PLAN_FACT(locked_bytes),
    FACT(has_repeats),
};

#define FACT_COUNT (ARRAY_SIZE(facts) + COUNTER_COUNT - 1)

/** The counters follow the other facts, but for the first: lost samples go with their measures. */
static struct fact fact_at(size_t index)
{
    if (index < ARRAY_SIZE(facts))
        return facts[index];
    const struct profile_counter *counter = &profile_counters[1 + index - ARRAY_SIZE(facts)];
    return (struct fact){ .name = counter->name, .offset = counter->offset };
}

size_t table_row_count(const struct table *table, const struct profile *profile)
{
    return table->rows == NO_ROWS ? FACT_COUNT : profile_rows(profile, table->rows)->count;
}

static void get_fact(const struct profile *profile, const struct file_ids *ids, size_t index,
                     union cell *row)
{
    struct fact fact = fact_at(index);
    const void *field = (const char *)&profile->facts + fact.offset;
    row[0].text = fact.name;
    row[1].number =
        fact.is_text ? STORED(strings, *(const string_id *)field) : *(const uint64_t *)field;
}

static bool put_fact(struct profile *profile, const union cell *row)
{
    for (size_t i = 0; i < FACT_COUNT; i++) {
        struct fact fact = fact_at(i);
        if (strcmp(fact.name, row[0].text) != 0)
            continue;
        void *field = (char *)&profile->facts + fact.offset;
        if (fact.is_text)
            *(string_id *)field = row[1].number;
        else
            *(uint64_t *)field = row[1].number;
        return !fact.is_text || REFERS(row[1], strings);
    }
    return true;
}

#define PLAIN CODING_PLAIN
#define DELTA CODING_DELTA
#define ID CODING_ID
#define TEXT CODING_TEXT
#define BYTES CODING_BYTES

// clang-format off
const struct table format_tables[TABLE_COUNT] = {
    [TABLE_STRINGS] =   { "STRG", { TEXT }, 3,                ROWS(strings), get_string, put_string },
    [TABLE_COMMAND] =   { "CMND", { ID, PLAIN }, 0,           ROWS(command), get_argument, put_argument },
    [TABLE_MODULES] =   { "MODL", { ID, ID, PLAIN }, 1,       ROWS(modules), get_module, put_module },
    [TABLE_FUNCTIONS] = { "FUNC", { ID, PLAIN, ID, PLAIN, PLAIN, PLAIN, PLAIN }, 2,
                          ROWS(functions), get_function, put_function },
    [TABLE_PLACES] =    { "PLAC", { ID, ID, PLAIN, PLAIN }, 2,
                          ROWS(places), get_place, put_place },
    [TABLE_FRAMES] =    { "FRAM", { PLAIN, PLAIN, PLAIN, PLAIN, PLAIN }, 2,
                          ROWS(frames), get_frame, put_frame },
    [TABLE_NAMES] =     { "NAME", { DELTA, DELTA, PLAIN }, 2, ROWS(frames), get_name, put_name },
    [TABLE_STACKS] =    { "STAK", { PLAIN, ID }, 3,           ROWS(stacks), get_stack, put_stack },
    [TABLE_RUNS] =      { "RUNS", { DELTA, DELTA, PLAIN, PLAIN }, 0, ROWS(runs), get_run, put_run },
    [TABLE_PROCESSES] = { "PROC", { DELTA, DELTA, DELTA, ID, PLAIN, PLAIN, PLAIN }, 1,
                          ROWS(processes), get_process, put_process },
    [TABLE_THREADS] =   { "THRD", { DELTA, DELTA, DELTA, ID, DELTA, DELTA, ID, DELTA, PLAIN }, 0,
                          ROWS(threads), get_thread, put_thread },
    [TABLE_RENAMES] =   { "RNAM", { DELTA, DELTA, ID }, 0,    ROWS(renames), get_rename, put_rename },
    [TABLE_MEASURES] =  { "MEAS", { PLAIN, ID, ID, PLAIN, PLAIN, PLAIN, PLAIN }, 0,
                          ROWS(measures), get_measure, put_measure },
    [TABLE_SAMPLES] =   { "SMPL", { DELTA, DELTA, ID, PLAIN, PLAIN, PLAIN, PLAIN }, 0,
                          ROWS(samples), get_sample, put_sample },
    [TABLE_WAITS] =     { "WAIT", { DELTA, DELTA, ID, PLAIN, PLAIN, PLAIN, DELTA, ID, PLAIN, ID }, 0,
                          ROWS(waits), get_wait, put_wait },
    [TABLE_CALL_SUMS] = { "SUMS", { DELTA, DELTA, PLAIN, PLAIN, PLAIN, PLAIN }, 0,
                          ROWS(call_sums), get_call_sum, put_call_sum },
    [TABLE_CALL_BLOCKS] = { "CALL", { PLAIN, BYTES, BYTES }, 0,
                          ROWS(call_blocks), get_call_block, put_call_block },
    [TABLE_BLOCKS] =    { "HEAP", { DELTA, DELTA, PLAIN, PLAIN, ID, PLAIN, PLAIN, PLAIN }, 0,
                          ROWS(blocks), get_block, put_block },
    [TABLE_RESIDENTS] = { "RSDT", { DELTA, DELTA }, 0,        ROWS(residents), get_resident, put_resident },
    [TABLE_MARKERS] =   { "MARK", { DELTA, PLAIN, ID, ID, PLAIN }, 0,
                          ROWS(markers), get_marker, put_marker },
    [TABLE_NOTES] =     { "NOTE", { DELTA, PLAIN, PLAIN, ID, ID, PLAIN }, 0,
                          ROWS(notes), get_note, put_note },
    [TABLE_SOURCES] =   { "SRCS", { ID, PLAIN }, 0,           ROWS(sources), get_source, put_source },
    [TABLE_FACTS] =     { "FACT", { TEXT, PLAIN }, 0,         NO_ROWS, get_fact, put_fact },
};
// clang-format on
