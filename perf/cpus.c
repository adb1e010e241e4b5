#include "perf/cpus.h"

#include "base/alloc.h"
#include "base/file.h"
#include "perf/procfs.h"

static bool has(const struct u32_vector *list, uint32_t wanted)
{
    vector_for_each (cpu, list)
        if (*cpu == wanted)
            return true;
    return false;
}

static void read_list(const char *path, struct u32_vector *list)
{
    SCOPED(free_guard) char *text = file_read_text(path);
    cpu_list_parse(text, list);
}

/** NULL where the process has no cpuset that we can read. */
static char *find_cpuset(uint32_t pid)
{
    SCOPED(free_guard) char *name = procfs_read("/proc/%u/cpuset", pid);
    if (!name)
        return NULL;
    name[strcspn(name, "\n")] = '\0';
    // Where each version of cgroups is mounted by convention.
    SCOPED(free_guard) char *second = xasprintf("/sys/fs/cgroup%s/cpuset.cpus.effective", name);
    SCOPED(free_guard)
    char *first = xasprintf("/sys/fs/cgroup/cpuset%s/cpuset.effective_cpus", name);
    if (!access(second, R_OK))
        return TAKE(second);
    return access(first, R_OK) ? NULL : TAKE(first);
}

static void forget_cpusets(struct cpus *cpus)
{
    vector_for_each (path, &cpus->cpusets)
        free(*path);
    vector_deinit(&cpus->cpusets);
}

static void list_usable(const struct cpus *cpus, struct u32_vector *usable)
{
    SCOPED(vector_guard) struct u32_vector online = { 0 };
    SCOPED(vector_guard) struct u32_vector allowed = { 0 };
    cpu_list_online(&online);
    vector_for_each (path, &cpus->cpusets)
        read_list(*path, &allowed);
    vector_for_each (cpu, &online)
        if (!cpus->cpusets.count || has(&allowed, *cpu))
            vector_push(usable, *cpu);
}

void cpus_init(struct cpus *cpus, const struct u32_vector *pids)
{
    *cpus = (struct cpus){ 0 };
    vector_for_each (pid, pids) {
        char *path = find_cpuset(*pid);
        if (!path) {
            forget_cpusets(cpus);
            break;
        }
        vector_push(&cpus->cpusets, path);
    }
    list_usable(cpus, &cpus->usable);
    if (!cpus->usable.count) {
        forget_cpusets(cpus);
        list_usable(cpus, &cpus->usable);
    }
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
    forget_cpusets(cpus);
}

size_t cpus_count_newcomers(const struct cpus *cpus, bool with_standby)
{
    SCOPED(vector_guard) struct u32_vector usable = { 0 };
    list_usable(cpus, &usable);
    size_t count = 0;
    vector_for_each (cpu, &usable)
        count += !has(&cpus->usable, *cpu) && (with_standby || !has(&cpus->standby, *cpu));
    return count;
}
