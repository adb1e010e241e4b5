#include "record/mappings/mapped_file.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "module/member.h"
#include "record/mappings/memory_image.h"
#include "source/system/maps.h"
#include "source/system/procfs.h"

#define VDSO_PATH "[vdso]"

struct search {
    // As in the query.
    const struct mapping_event *mapping;
    pid_t tid;
    uint64_t unix_ns;
    /** The plain one. */
    const char *path;
    struct elf_file *found;

    /** Of the last candidate, which is the plain path. */
    struct error *error;
};

bool mapping_has_file(const struct mapping_event *mapping)
{
    const char *path = mapping->path;
    if (*path != '/')
        return strcmp(path, VDSO_PATH) == 0;
    return !starts_with(path, "//") && !starts_with(path, "/dev/zero") &&
           !starts_with(path, "/anon_hugepage") && !starts_with(path, "/SYSV");
}

bool mapping_shows_code_of(const struct mapping_event *mapping, const struct elf_file *file)
{
    return elf_file_has_code_at(file, mapping->offset, mapping->avmas.end - mapping->avmas.start);
}

char *mapping_plain_path(const struct mapping_event *mapping)
{
    size_t length = strlen(mapping->path);
    size_t suffix = strlen(DELETED_SUFFIX);
    if (length > suffix && strcmp(mapping->path + length - suffix, DELETED_SUFFIX) == 0)
        length -= suffix;
    return xstrndup(mapping->path, length);
}

static bool is_since(struct timespec time, uint64_t unix_ns)
{
    // A time in the future comes from a wrong clock, and tells nothing.
    uint64_t ns = ns_from_timespec(time);
    return unix_ns && ns > unix_ns && ns <= system_clock(CLOCK_REALTIME);
}

/** What a candidate's path says about its file. */
enum route {
    BY_NAME,     // nothing
    BY_OWN_NAME, // the process reached its file by this path, and had not lost it by then
    BY_HOLD,     // the process holds this file, so its inode has not been used again
    BY_MAPPING,  // it is what the process has at the mapping's addresses
};

/** For a file without a build id. Inodes are reused, and some file systems show two for a file. */
static bool is_mapped_inode(const struct search *search, const struct stat *status,
                            enum route route)
{
    bool has_changed = is_since(status->st_ctim, search->unix_ns);
    if (is_since(status->st_mtim, search->unix_ns) || (has_changed && route < BY_HOLD))
        return false;
    if (!search->mapping->inode || search->mapping->inode == status->st_ino)
        return true;
    return (route == BY_OWN_NAME || route == BY_MAPPING) && !has_changed;
}

/** A JIT's memory may be a vast file with no name, whose holes a search would fill. */
static uint64_t find_member(const struct search *search, struct span bytes)
{
    const struct mapping_event *mapping = search->mapping;
    bool is_zip = bytes.size > 2 && memcmp(bytes.data, "PK", 2) == 0;
    if (!is_zip && strcmp(search->path, mapping->path) != 0)
        return 0;
    return member_find(bytes, mapping->offset, mapping->avmas.end - mapping->avmas.start);
}

static struct error *changed(const char *path)
{
    return error_advise(error_create("%s has changed since the program mapped it", path),
                        "Record again, and leave the file as it is until then.");
}

static struct error *read_candidate(const char *path, struct file_image *ret)
{
    int fd = -1;
    struct error *error = system_open(path, &fd);
    if (error)
        return error;
    // The time of its last change decides what is recorded, and even a removal sets it.
    struct stat status;
    bool has_status = system_stat_open(fd, &status);
    if (!(error = file_image_read(fd, path, ret)) && has_status)
        ret->status.st_ctim = status.st_ctim;
    return error;
}

static struct error *open_candidate(struct search *search, const char *candidate, enum route route)
{
    const struct mapping_event *mapping = search->mapping;
    const struct build_id *wanted = mapping->build_id;
    struct file_image image;
    struct error *error = read_candidate(candidate, &image);
    if (error)
        return error;
    bool has_magic = image.bytes.size >= SELFMAG && memcmp(image.bytes.data, ELFMAG, SELFMAG) == 0;
    bool is_other = wanted ? !has_magic : !is_mapped_inode(search, &image.status, route);
    uint64_t member = is_other || has_magic ? 0 : find_member(search, image.bytes);
    if (is_other || !(has_magic || member)) {
        file_image_deinit(&image);
        return is_other ? changed(search->path) : NULL;
    }

    SCOPED(elf_file_guard) struct elf_file *file = NULL;
    file_image_skip(&image, member);
    if ((error = elf_file_create(search->path, image, &file)))
        return error;
    if (wanted && !build_id_equal(wanted, &file->build_id))
        return changed(search->path);
    // A program may carry its libraries in its own file.
    if (!member && !mapping_shows_code_of(mapping, file) &&
        (member = find_member(search, file->image.bytes))) {
        file->image = file_image_adopt(NULL, 0);
        elf_file_destroy(TAKE(file));
        file_image_skip(&image, member);
        if ((error = elf_file_create(search->path, image, &file)))
            return error;
    }
    search->found = TAKE(file);
    return NULL;
}

/** Takes over `path`. Returns whether the search is over. */
static bool try_path(struct search *search, enum route route, char *path)
{
    SCOPED(free_guard) char *candidate = path;
    struct error *error = open_candidate(search, candidate, route);
    error_destroy(search->error);
    search->error = error;
    return !error;
}

/** A memfd has no path, but the process may still hold it open. */
static bool try_descriptors(struct search *search)
{
    SCOPED(vector_guard) struct u32_vector descriptors = { 0 };
    procfs_list_descriptors_of(search->tid, &descriptors);
    vector_for_each (fd, &descriptors) {
        SCOPED(free_guard) char *link = procfs_path(search->tid, "fd/%u", *fd);
        SCOPED(free_guard) char *target = system_read_link(link);
        if (target && strcmp(target, search->mapping->path) == 0 &&
            try_path(search, BY_HOLD, TAKE(link)))
            return true;
    }
    return false;
}

static bool try_image(struct search *search, struct file_image image)
{
    const struct build_id *wanted = search->mapping->build_id;
    SCOPED(elf_file_guard) struct elf_file *file = NULL;
    error_destroy(elf_file_create(search->path, image, &file));
    if (file && (!wanted || build_id_equal(wanted, &file->build_id)))
        search->found = TAKE(file);
    return search->found;
}

static bool find_vdso(struct search *search)
{
    uint64_t boot = system_clock(CLOCK_REALTIME) - system_clock(CLOCK_BOOTTIME);
    if (!search->tid && !search->mapping->build_id && search->unix_ns && search->unix_ns < boot)
        return false;
    // All 64-bit processes have ours, which can be read after they are gone.
    struct address_range avmas = search->mapping->avmas;
    return try_image(search, avmas.start > UINT32_MAX ? memory_image_of_own_vdso()
                                                      : memory_image_of_range(search->tid, avmas));
}

struct presence {
    const struct search *search;
    bool is_there;
};

static void check_presence(const struct event *event, void *context)
{
    struct presence *presence = context;
    const struct mapping_event *wanted = presence->search->mapping;
    if (!range_contains(event->mapping.avmas, wanted->avmas.start))
        return;
    SCOPED(free_guard) char *path = mapping_plain_path(&event->mapping);
    const char *wanted_path = presence->search->path;
    // /proc shows paths from our root, which may be above the process's.
    size_t prefix = strlen(path) - MIN(strlen(path), strlen(wanted_path));
    presence->is_there =
        strcmp(path + prefix, wanted_path) == 0 && event->mapping.inode == wanted->inode;
}

/** For what was found by its address, where another file may have been mapped meanwhile. */
static bool is_still_mapped(struct search *search)
{
    struct presence presence = { search, .is_there = search->mapping->build_id };
    if (!presence.is_there)
        procfs_tell_mappings((struct thread_id){ search->tid, search->tid }, 0, check_presence,
                             &presence);
    if (!presence.is_there)
        elf_file_destroy(TAKE(search->found));
    return presence.is_there;
}

static bool find_file(struct search *search)
{
    const struct mapping_event *mapping = search->mapping;
    pid_t tid = search->tid;
    if (!tid)
        return try_path(search, BY_NAME, xstrdup(search->path));
    bool is_linked = strcmp(search->path, mapping->path) == 0;
    return try_path(search, is_linked ? BY_OWN_NAME : BY_NAME,
                    procfs_path(tid, "root%s", search->path)) ||
           (try_path(search, BY_MAPPING, procfs_mapping_path(tid, mapping->avmas)) &&
            is_still_mapped(search)) ||
           try_path(search, BY_HOLD, procfs_path(tid, "exe")) || try_descriptors(search) ||
           try_path(search, BY_NAME, xstrdup(search->path)) ||
           (try_image(search, memory_image_of_file(tid, mapping->avmas.start)) &&
            is_still_mapped(search));
}

static bool try_copy(struct search *search, const char *path)
{
    if (path)
        error_destroy(open_candidate(search, path, false));
    return search->found;
}

static bool find_copy(struct search *search, const struct debug_search *copies)
{
    const struct build_id *id = search->mapping->build_id;
    bool is_vdso = strcmp(search->path, VDSO_PATH) == 0;
    // perf gives the id of the 64-bit vdso for that path.
    if (!id || (is_vdso && search->mapping->avmas.start <= UINT32_MAX))
        return false;
    SCOPED(free_guard) char *cached = debug_search_in_cache(copies, id, is_vdso ? "vdso" : "elf");
    return try_copy(search, debug_search_by_id(copies, id, DEBUG_CODE)) || try_copy(search, cached);
}

struct error *mapped_file_open(const struct mapped_file_query *query, struct elf_file **ret)
{
    SCOPED(free_guard) char *path = mapping_plain_path(query->mapping);
    struct search search = { query->mapping, query->tid, query->unix_ns, .path = path };
    bool is_over = strcmp(path, VDSO_PATH) == 0 ? find_vdso(&search) : find_file(&search);
    is_over = is_over || find_copy(&search, query->copies);
    *ret = search.found;
    if (is_over || (starts_with(path, "/memfd:") && !query->mapping->build_id)) {
        error_destroy(search.error);
        return NULL;
    }
    if (!search.error && !query->tid && query->mapping->avmas.start <= UINT32_MAX)
        return error_advise(error_create("a 32-bit vdso can be read only while its program runs"),
                            "Record with 'sps record'.");
    if (!search.error)
        return error_advise(error_create("the program's vdso is not that of this kernel"),
                            "Import the recording on the machine that made it.");
    if (query->copies && query->mapping->build_id)
        return error_advise(search.error, "Import again with --symbols DIR, where DIR has the "
                                          "build that was recorded.");
    if (search.error->advice)
        return search.error;
    return error_advise(search.error, "Keep the file in place, and readable, until sps is done.");
}

bool mapped_file_is(const struct mapped_file_query *query, const struct elf_file *file,
                    bool was_in_other_root, bool is_mapped)
{
    const struct mapping_event *mapping = query->mapping;
    if (strcmp(mapping->path, VDSO_PATH) == 0)
        return (file->address_size == 8) == (mapping->avmas.start > UINT32_MAX);
    if (file_image_is_spoiled(&file->image))
        return false;
    if (!query->tid)
        return true;
    SCOPED(free_guard) char *theirs = procfs_path(query->tid, "root%s", mapping->path);
    struct stat status;
    if (file->image.status.st_ino && (system_stat(theirs, &status) ||
                                      (!was_in_other_root && system_stat(mapping->path, &status))))
        return file_image_matches(&file->image, &status);
    // The path leads nowhere. An inode tells the file only for as long as someone holds it, and
    // another root may be another file system.
    bool is_open = file->image.fd >= 0;
    bool is_deleted = strstr(mapping->path, DELETED_SUFFIX);
    return mapping->build_id || (is_open && !was_in_other_root) ||
           (is_mapped && (is_open || is_deleted));
}
