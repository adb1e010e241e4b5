// The stored rows that say what was recorded: its command, runs, threads, measures and notes.
#include "profile/file/row_codecs.h"

void get_argument(const struct profile *profile, const struct file_ids *ids, size_t index,
                  union cell *row)
{
    row[0].number = STORED(strings, profile->command.items[index].text);
    row[1].number = profile->command.items[index].names_file;
}

bool put_argument(struct profile *profile, const union cell *row)
{
    vector_push(&profile->command, { (string_id)row[0].number, row[1].number == 1 });
    return REFERS(row[0], strings);
}

void get_run(const struct profile *profile, const struct file_ids *ids, size_t index,
             union cell *row)
{
    (void)ids;
    const struct profile_run *run = &profile->runs.items[index];
    row[0].number = index;
    row[1].number = run->start;
    row[2].number = run->wall_ns;
    row[3].number = run->cpu_ns;
}

bool put_run(struct profile *profile, const union cell *row)
{
    uint64_t id = row[0].number;
    if (id > profile->runs.count)
        return false;
    vector_extend_to(&profile->runs, id + 1);
    profile->runs.items[id] = (struct profile_run){ row[1].number, row[2].number, row[3].number };
    return true;
}

void get_process(const struct profile *profile, const struct file_ids *ids, size_t index,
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

bool put_process(struct profile *profile, const union cell *row)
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

void get_thread(const struct profile *profile, const struct file_ids *ids, size_t index,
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

bool put_thread(struct profile *profile, const union cell *row)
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

void get_measure(const struct profile *profile, const struct file_ids *ids, size_t index,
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

bool put_measure(struct profile *profile, const union cell *row)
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

void get_note(const struct profile *profile, const struct file_ids *ids, size_t index,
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

bool put_note(struct profile *profile, const union cell *row)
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
