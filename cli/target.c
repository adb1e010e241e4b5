#include "cli/target.h"

#define FIELD(name) offsetof(struct target, name)

const struct option_spec target_options[] = {
    { "pid", 'p', "PID[,PID]...", "attach to these processes, with their threads and new children",
      option_ids, FIELD(pids) },
    { "tid", 't', "TID[,TID]...", "attach to these threads alone", option_ids, FIELD(tids) },
    { "frequency", 'F', "HZ", "samples a second and thread (default: 997)", option_count,
      FIELD(session.hz) },
    { "stack-bytes", 0, "SIZE",
      "how much of each stack the kernel copies (default: the most that the rings allow)",
      option_size, FIELD(session.stack_bytes) },
    { 0 },
};

bool target_resolve(struct target *target, const struct command *command, char **operands)
{
    int kinds = (*operands != NULL) + (target->pids.count > 0) + (target->tids.count > 0);
    if (kinds > 1)
        command_misused(command, error_create("give only one of -p, -t and a command to run"));

    struct session_options *session = &target->session;
    const struct u32_vector *ids = target->tids.count ? &target->tids : &target->pids;
    session->command = *operands ? operands : NULL;
    session->ids = (const pid_t *)ids->items;
    session->id_count = ids->count;
    session->ids_are_threads = target->tids.count > 0;
    if (!session->hz)
        session->hz = SESSION_DEFAULT_HZ;
    return kinds > 0;
}

void target_deinit(struct target *target)
{
    vector_deinit(&target->pids);
    vector_deinit(&target->tids);
}
