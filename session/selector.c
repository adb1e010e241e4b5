#include "session/selector.h"

#include <fnmatch.h>
#include <limits.h>

#include "source/system/procfs.h"

/** By convention: version 2 beside version 1, two hierarchies of version 1, and version 2 alone. */
static const char *const mounts[] = { "/sys/fs/cgroup/unified", "/sys/fs/cgroup/systemd",
                                      "/sys/fs/cgroup/cpu", "/sys/fs/cgroup" };

void selector_deinit(struct selector *selector)
{
    patterns_deinit(&selector->names);
    vector_free_all(&selector->cgroups);
    free(TAKE(selector->title));
}

struct error *selector_add_name(struct selector *selector, const char *regex)
{
    const char *word = regex + strspn(regex, "^(");
    selector->title = selector->title ?: xstrndup(word, strcspn(word, "$|)") ?: strlen(word));
    return patterns_add_regex(&selector->names, regex);
}

static const char *without_mount(const char *path)
{
    for (size_t i = 0; i < ARRAY_SIZE(mounts); i++) {
        size_t length = prefix_length(path, mounts[i]);
        if (length && (!path[length] || path[length] == '/'))
            return path[length] ? path + length : "/";
    }
    return path;
}

void selector_add_cgroup(struct selector *selector, const char *path)
{
    char *group = xstrdup(without_mount(path));
    for (size_t length = strlen(group); length > 1 && group[length - 1] == '/';)
        group[--length] = '\0';
    vector_push(&selector->cgroups, group);
    selector->title = selector->title ?: xstrdup(group[0] && group[1] ? basename(group) : "root");
}

void selector_add_unit(struct selector *selector, const char *unit)
{
    static const char *const suffixes[] = { ".service", ".scope", ".slice",
                                            ".socket",  ".mount", ".swap" };
    const char *suffix = suffixes[0];
    for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
        if (!strcmp(strrchr(unit, '.') ?: "", suffixes[i]))
            suffix = "";
    // systemd names each unit's group after it, in a slice that differs from unit to unit.
    vector_push(&selector->cgroups, xasprintf("%s%s", unit, suffix));
    selector->title = selector->title ?: xstrdup(unit);
}

static bool is_within(const char *path, const char *wanted)
{
    if (*wanted == '/') {
        size_t length = prefix_length(path, wanted);
        return length == 1 || (length && (!path[length] || path[length] == '/'));
    }
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++)
        if (!fnmatch(wanted, slash + 1, FNM_PATHNAME | FNM_LEADING_DIR | FNM_NOESCAPE))
            return true;
    return false;
}

static bool is_in_group(const struct selector *selector, pid_t pid)
{
    SCOPED(free_guard) char *text = selector->cgroups.count ? procfs_text(pid, "cgroup") : NULL;
    // "ID:CONTROLLERS:PATH", for each hierarchy.
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        const char *path = strchr(line, '/');
        vector_for_each (wanted, &selector->cgroups)
            if (path && is_within(path, *wanted))
                return true;
    }
    return false;
}

/** The kernel cuts a name after 15 bytes, and a title is only among the arguments. */
static bool has_name(const struct selector *selector, pid_t pid, const char *name)
{
    if (!selector->names.count)
        return false;
    SCOPED(vector_guard) struct byte_vector words = { 0 };
    procfs_command(pid, PATH_MAX, &words);
    const char *first = words.count ? (const char *)words.items : name;
    // Some programs join their arguments to it. Those are no name, unlike a title: "nginx: worker".
    size_t length = strcspn(first, " ");
    bool is_title = length && first[length - 1] == ':';
    SCOPED(free_guard) char *word = is_title ? xstrdup(first) : xstrndup(first, length);
    return any_pattern_matches(&selector->names,
                               (struct spelling){ name, is_title ? word : basename(word) });
}

bool selector_matches(const struct selector *selector, pid_t pid, const char *name)
{
    return has_name(selector, pid, name) || is_in_group(selector, pid);
}

static void list_members(const char *folder, struct u32_vector *pids)
{
    SCOPED(free_guard) char *text = system_read_text("%s/cgroup.procs", folder);
    if (!text)
        return;
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && *line;)
        vector_push(pids, (uint32_t)strtoul(line, NULL, 10));
    // A folder has two links, and one more for each folder in it.
    struct stat status;
    SCOPED(vector_guard) struct byte_vector names = { 0 };
    if (system_stat(folder, &status) && status.st_nlink != 2)
        system_list_folder(folder, &names);
    for_each_name (name, &names) {
        SCOPED(free_guard) char *below = xasprintf("%s/%s", folder, name);
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            list_members(below, pids);
    }
}

void selector_list_members(const struct selector *selector, struct u32_vector *pids)
{
    vector_for_each (group, &selector->cgroups) {
        for (size_t i = 0; **group == '/' && i < ARRAY_SIZE(mounts); i++) {
            SCOPED(free_guard) char *folder = xasprintf("%s%s", mounts[i], *group);
            list_members(folder, pids);
        }
    }
}
