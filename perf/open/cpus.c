#include "perf/open/cpus.h"

#include <ctype.h>

#include "base/alloc.h"
#include "perf/open/pmu.h"
#include "source/system/procfs.h"

#define CPU_MAX 65535

void cpu_list_parse(const char *text, struct u32_vector *cpus)
{
    while (text && isdigit((unsigned char)*text)) {
        char *rest;
        unsigned long first = strtoul(text, &rest, 10);
        unsigned long last = *rest == '-' ? strtoul(rest + 1, &rest, 10) : first;
        for (unsigned long cpu = first; cpu <= MIN(last, CPU_MAX); cpu++)
            vector_push(cpus, (uint32_t)cpu);
        text = *rest == ',' ? rest + 1 : NULL;
    }
}

static void list_online(struct u32_vector *cpus)
{
    SCOPED(free_guard) char *list = system_read_text("/sys/devices/system/cpu/online");
    if (!list) // a chroot may lack /sys
        list = xasprintf("0-%ld", sysconf(_SC_NPROCESSORS_CONF) - 1);
    cpu_list_parse(list, cpus);
}

static bool has(const struct u32_vector *list, uint32_t wanted)
{
    vector_for_each (cpu, list)
        if (*cpu == wanted)
            return true;
    return false;
}

static void read_list(const char *path, struct u32_vector *list)
{
    SCOPED(free_guard) char *text = system_read_text("%s", path);
    cpu_list_parse(text, list);
}

/** Its list of CPUs. NULL where the process has no cpuset that we can read. */
static char *read_cpuset(uint32_t pid)
{
    SCOPED(free_guard) char *name = procfs_text((pid_t)pid, "cpuset");
    if (!name)
        return NULL;
    name[strcspn(name, "\n")] = '\0';
    // Where each version of cgroups is mounted by convention.
    return system_read_text("/sys/fs/cgroup%s/cpuset.cpus.effective", name)
               ?: system_read_text("/sys/fs/cgroup/cpuset%s/cpuset.effective_cpus", name);
}

/** Returns false if the cpuset of one of `pids` is not known. */
static bool list_allowed(const struct u32_vector *pids, struct u32_vector *allowed)
{
    bool all_are_known = true;
    vector_for_each (pid, pids) {
        SCOPED(free_guard) char *list = read_cpuset(*pid);
        cpu_list_parse(list, allowed);
        all_are_known &= list != NULL;
    }
    return all_are_known;
}

/** Adds those that `list` lacks. `allowed` may be NULL. */
static void add_online(const struct u32_vector *allowed, struct u32_vector *list)
{
    SCOPED(vector_guard) struct u32_vector online = { 0 };
    list_online(&online);
    vector_for_each (cpu, &online)
        if ((!allowed || has(allowed, *cpu)) && !has(list, *cpu))
            vector_push(list, *cpu);
}

void cpus_init(struct cpus *cpus, const struct u32_vector *pids)
{
    *cpus = (struct cpus){ 0 };
    SCOPED(vector_guard) struct u32_vector allowed = { 0 };
    if (list_allowed(pids, &allowed))
        add_online(&allowed, &cpus->usable);
    cpus->are_confined = cpus->usable.count;
    if (!cpus->are_confined)
        add_online(NULL, &cpus->usable);
    SCOPED(vector_guard) struct u32_vector present = { 0 };
    read_list("/sys/devices/system/cpu/present", &present);
    vector_for_each (cpu, &present)
        if (!has(&cpus->usable, *cpu))
            vector_push(&cpus->standby, *cpu);
}

void cpus_deinit(struct cpus *cpus)
{
    vector_deinit(&cpus->usable);
    vector_deinit(&cpus->standby);
    vector_deinit(&cpus->seen);
}

void cpus_look_again(struct cpus *cpus, const struct u32_vector *pids)
{
    SCOPED(vector_guard) struct u32_vector allowed = { 0 };
    if (cpus->are_confined)
        list_allowed(pids, &allowed);
    add_online(cpus->are_confined ? &allowed : NULL, &cpus->seen);
}

size_t cpus_count_newcomers(const struct cpus *cpus, bool with_standby)
{
    size_t count = 0;
    vector_for_each (cpu, &cpus->seen)
        count += !has(&cpus->usable, *cpu) && (with_standby || !has(&cpus->standby, *cpu));
    return count;
}

uint32_t cpu_pmu_type(uint32_t cpu)
{
    SCOPED(vector_guard) struct byte_vector names = { 0 };
    system_list_folder(PMU_FOLDER, &names);
    size_t core_pmus = 0;
    uint32_t type = 0;
    for_each_name (name, &names) {
        // Only the PMUs of cores have a file of this name.
        SCOPED(free_guard) char *list = system_read_text(PMU_FOLDER "/%s/cpus", name);
        SCOPED(free_guard) char *type_path = xasprintf(PMU_FOLDER "/%s/type", name);
        SCOPED(vector_guard) struct u32_vector cpus = { 0 };
        cpu_list_parse(list, &cpus);
        core_pmus += list != NULL;
        if (!type && has(&cpus, cpu))
            type = (uint32_t)procfs_number(type_path, 0);
    }
    return core_pmus > 1 ? type : 0;
}
