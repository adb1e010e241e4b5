#include "source/system/peers.h"

#include <arpa/inet.h>
#include <fcntl.h>

#include "base/text.h"

/** After a table has been read, this many times as long has to pass. */
#define REST_FACTOR 50

struct pipe_end {
    pid_t pid;
    int descriptor;
    /** O_RDONLY, O_WRONLY or O_RDWR; -1 until it is needed. */
    int access;
};

struct pipe_ends {
    VECTOR_FIELDS(struct pipe_end);
};

static void forget_pipes(struct map *by_inode)
{
    map_for_each (entry, by_inode)
        vector_deinit((struct pipe_ends *)entry->value);
    map_free_all(by_inode);
}

void peers_deinit(struct peers *peers)
{
    forget_pipes(&peers->pipes.by_inode);
    map_free_all(&peers->sockets.by_inode);
}

/** Reads the table anew if it lacks the inode, and that may help. */
static void *look_up(struct peer_table *table, bool is_thorough, pid_t pid, uint64_t inode,
                     void (*fill)(struct map *by_inode, pid_t pid))
{
    void *known = map_get(&table->by_inode, inode);
    uint64_t start = known ? 0 : system_now();
    if (known || (start < table->next_read && !(is_thorough && table->pid != pid)))
        return known;
    fill(&table->by_inode, pid);
    uint64_t end = system_now();
    table->pid = pid;
    table->next_read = end + (end - start) * REST_FACTOR;
    return map_get(&table->by_inode, inode);
}

// Sockets.

/** Cuts the line into its first `count` words, of which the last takes the rest. Missing ones are
 * "". */
static void split_words(char *line, char **words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        words[i] = line += strspn(line, " ");
        line += strcspn(line, i + 1 < count ? " " : "");
        if (*line)
            *line++ = '\0';
    }
}

/** From "0100007F:1538", where the address is 32-bit words in our byte order. The caller frees it.
 */
static char *format_endpoint(const char *hex, const char *lead)
{
    struct in6_addr address = { 0 };
    size_t length = strcspn(hex, ":"), count = MIN(length / 8, ARRAY_SIZE(address.s6_addr32));
    for (size_t i = 0; i < count; i++) {
        char digits[9] = { 0 };
        address.s6_addr32[i] = (uint32_t)strtoul(memcpy(digits, hex + 8 * i, 8), NULL, 16);
    }
    bool is_v4 = count <= 1 || IN6_IS_ADDR_V4MAPPED(&address);
    char host[INET6_ADDRSTRLEN] = "";
    inet_ntop(is_v4 ? AF_INET : AF_INET6, &address.s6_addr32[is_v4 && count > 1 ? 3 : 0], host,
              sizeof host);
    return xasprintf("%s%s%s%s:%lu", lead, is_v4 ? "" : "[", host, is_v4 ? "" : "]",
                     hex[length] ? strtoul(hex + length + 1, NULL, 16) : 0);
}

static char *name_internet_socket(char *line, uint64_t *inode_ret)
{
    enum {
        LOCAL = 1,
        REMOTE,
        INODE = 9,
        COUNT
    };
    char *words[COUNT];
    split_words(line, words, COUNT);
    *inode_ret = strtoull(words[INODE], NULL, 10);
    return strstr(words[REMOTE], ":0000") ? format_endpoint(words[LOCAL], "listening on ")
                                          : format_endpoint(words[REMOTE], "");
}

/** /proc has only the path of the server's end. */
static char *name_unix_socket(char *line, uint64_t *inode_ret)
{
    enum {
        FLAGS = 3,
        INODE = 6,
        PATH,
        COUNT
    };
    char *words[COUNT];
    split_words(line, words, COUNT);
    *inode_ret = strtoull(words[INODE], NULL, 10);
    bool listens = strtoul(words[FLAGS], NULL, 16);
    return *words[PATH] ? xasprintf("%s %s", listens ? "listening on" : "a client of", words[PATH])
                        : xstrdup("a Unix socket");
}

static void list_sockets(struct map *by_inode, pid_t pid)
{
    static const struct {
        const char *file;
        char *(*name)(char *line, uint64_t *inode_ret);
    } tables[] = {
        { "net/tcp", name_internet_socket }, { "net/tcp6", name_internet_socket },
        { "net/udp", name_internet_socket }, { "net/udp6", name_internet_socket },
        { "net/unix", name_unix_socket },
    };
    map_free_all(by_inode);
    for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
        SCOPED(free_guard) char *text = procfs_text(pid, tables[i].file);
        char *rest = text;
        strsep(&rest, "\n"); // the headings
        for (char *line; (line = strsep(&rest, "\n")) && *line;) {
            uint64_t inode;
            char *name = tables[i].name(line, &inode);
            free(map_remove(by_inode, inode));
            map_put(by_inode, inode, name);
        }
    }
}

const char *peers_of_socket(struct peers *peers, struct thread_id thread, uint64_t inode)
{
    return look_up(&peers->sockets, peers->is_thorough, thread.pid, inode, list_sockets);
}

// Pipes.

static void list_pipes_of(struct map *by_inode, pid_t pid)
{
    SCOPED(vector_guard) struct u32_vector descriptors = { 0 };
    procfs_list_descriptors_of(pid, &descriptors);
    vector_for_each (descriptor, &descriptors) {
        SCOPED(free_guard) char *path = procfs_path(pid, "fd/%u", *descriptor);
        SCOPED(free_guard) char *link = system_read_link(path);
        uint64_t inode = link ? inode_of_link(link, "pipe") : 0;
        if (!inode)
            continue;
        struct pipe_ends *ends = map_get(by_inode, inode);
        if (!ends)
            map_put(by_inode, inode, ends = xcalloc(1, sizeof *ends));
        vector_push(ends, { pid, (int)*descriptor, -1 });
    }
}

static void list_pipes(struct map *by_inode, pid_t viewer)
{
    (void)viewer;
    forget_pipes(by_inode);
    SCOPED(vector_guard) struct u32_vector pids = { 0 };
    procfs_list_processes(&pids);
    vector_for_each (pid, &pids)
        list_pipes_of(by_inode, (pid_t)*pid);
}

static uint64_t descriptor_field(pid_t id, int descriptor, const char *name, int base,
                                 uint64_t otherwise)
{
    SCOPED(free_guard) char *info = system_read_text("/proc/%d/fdinfo/%d", id, descriptor);
    return procfs_field(info, name, base, otherwise);
}

/** O_ACCMODE if it has been closed. */
static int access_of(pid_t id, int descriptor)
{
    return (int)(descriptor_field(id, descriptor, "flags", 8, O_ACCMODE) & O_ACCMODE);
}

pid_t peers_of_pipe(struct peers *peers, struct thread_id thread, int descriptor, uint64_t inode)
{
    struct pipe_ends *ends = look_up(&peers->pipes, false, 0, inode, list_pipes);
    if (!ends)
        return 0;
    int own = access_of(thread.tid, descriptor);
    pid_t peer = 0;
    vector_for_each (end, ends) {
        if (end->access < 0)
            end->access = access_of(end->pid, end->descriptor);
        // A shell may have passed it on, so the youngest is the likeliest to use it.
        if (own != O_ACCMODE && end->access != own && end->access != O_ACCMODE &&
            (!peer || end->pid != thread.pid))
            peer = end->pid;
    }
    return peer;
}

// File locks.

/** "1: FLOCK ADVISORY WRITE PID MAJOR:MINOR:INODE 0 EOF", and then its waiters, with a "->". */
pid_t peer_of_file_lock(struct thread_id thread, int descriptor)
{
    enum {
        PID = 3,
        FILE_ID,
        REST,
        COUNT
    };
    uint64_t inode = descriptor_field(thread.tid, descriptor, "ino", 10, 0);
    SCOPED(free_guard) char *text = system_read_text("/proc/locks");
    pid_t owner = 0;
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && *line;) {
        char *arrow = strstr(line, "->"), *words[COUNT];
        split_words(arrow ? arrow + strlen("->") : line + strcspn(line, " "), words, COUNT);
        pid_t pid = (pid_t)strtol(words[PID], NULL, 10);
        const char *last = strrchr(words[FILE_ID], ':');
        if (!arrow)
            owner = MAX(pid, 0); // a lock of an open file, not of a process, has -1
        else if ((pid == thread.pid || pid < 0) && last &&
                 (!inode || strtoull(last + 1, NULL, 10) == inode))
            return owner;
    }
    return 0;
}

uint64_t inode_of_link(const char *link, const char *kind)
{
    size_t length = prefix_length(link, kind);
    return length && starts_with(link + length, ":[") ? strtoull(link + length + 2, NULL, 10) : 0;
}
