#include "source/system/peers.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/net.h>

#include "base/text.h"

/** After a table has been read, this many times as long has to pass. */
#define REST_FACTOR 50

/** Sets the inode of a socket apart from that of a pipe. */
#define OF_SOCKET (UINT64_C(1) << 63)

struct open_end {
    pid_t pid;
    int descriptor;
    /** O_RDONLY, O_WRONLY or O_RDWR; -1 until it is needed. */
    int access;
};

struct open_ends {
    VECTOR_FIELDS(struct open_end);
};

enum socket_kind {
    SOCKET_NAMED,
    // The ends of a Unix socket, of which only the server's has a path.
    SOCKET_ACCEPTED,
    SOCKET_UNNAMED,
};

struct known_socket {
    enum socket_kind kind;
    /** The inode of a Unix socket's other end; 0 until it is known. */
    uint64_t other;
    char name[];
};

#define ACCEPTED_LEAD "a client of "

static void forget_ends(struct map *by_inode)
{
    map_for_each (entry, by_inode)
        vector_deinit((struct open_ends *)entry->value);
    map_free_all(by_inode);
}

void peers_deinit(struct peers *peers)
{
    forget_ends(&peers->ends.by_inode);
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

// Open ends.

/** Its key in the table of ends; 0 if it is neither a pipe nor a socket. */
static uint64_t key_of_descriptor(pid_t pid, int descriptor)
{
    SCOPED(free_guard) char *path = procfs_path(pid, "fd/%d", descriptor);
    SCOPED(free_guard) char *link = system_read_link(path);
    uint64_t socket = link ? inode_of_link(link, "socket") : 0;
    return socket ? socket | OF_SOCKET : link ? inode_of_link(link, "pipe") : 0;
}

static void list_ends_of(struct map *by_inode, pid_t pid)
{
    SCOPED(vector_guard) struct u32_vector descriptors = { 0 };
    procfs_list_descriptors_of(pid, &descriptors);
    vector_for_each (descriptor, &descriptors) {
        uint64_t key = key_of_descriptor(pid, (int)*descriptor);
        if (!key)
            continue;
        struct open_ends *ends = map_get(by_inode, key);
        if (!ends)
            map_put(by_inode, key, ends = xcalloc(1, sizeof *ends));
        vector_push(ends, { pid, (int)*descriptor, -1 });
    }
}

static void list_ends(struct map *by_inode, pid_t viewer)
{
    (void)viewer;
    forget_ends(by_inode);
    SCOPED(vector_guard) struct u32_vector pids = { 0 };
    procfs_list_processes(&pids);
    vector_for_each (pid, &pids)
        list_ends_of(by_inode, (pid_t)*pid);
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

/** Leaves out the ends whose access is `own`. */
static struct peer find_other_end(struct peers *peers, pid_t asker, uint64_t key, int own)
{
    struct open_ends *ends = look_up(&peers->ends, false, 0, key, list_ends);
    if (!ends)
        return (struct peer){ 0 };
    const struct open_end *found = NULL;
    bool is_alone = true;
    vector_for_each (end, ends) {
        if (end->access < 0)
            end->access = access_of(end->pid, end->descriptor);
        if (end->access == own || end->access == O_ACCMODE)
            continue;
        is_alone &= !found || found->pid == end->pid;
        // A shell may have passed it on, so the youngest is the likeliest to use it.
        if (!found || end->pid != asker)
            found = end;
    }
    if (found && key_of_descriptor(found->pid, found->descriptor) == key)
        return (struct peer){ .pid = found->pid, is_alone };
    if (found) { // it has changed hands since the table was read
        vector_deinit(ends);
        free(map_remove(&peers->ends.by_inode, key));
    }
    return (struct peer){ 0 };
}

struct peer peers_of_pipe(struct peers *peers, struct thread_id thread, int descriptor,
                          uint64_t inode)
{
    int own = access_of(thread.tid, descriptor);
    return own == O_ACCMODE ? (struct peer){ 0 } : find_other_end(peers, thread.pid, inode, own);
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

/** Takes over `name`. */
static void add_socket(struct map *by_inode, const char *inode, enum socket_kind kind, char *name)
{
    struct known_socket *socket = xcalloc(1, sizeof *socket + strlen(name) + 1);
    socket->kind = kind;
    memcpy(socket->name, name, strlen(name) + 1);
    free(name);
    uint64_t key = strtoull(inode, NULL, 10);
    free(map_remove(by_inode, key));
    map_put(by_inode, key, socket);
}

static void add_internet_socket(struct map *by_inode, char *line)
{
    enum {
        LOCAL = 1,
        REMOTE,
        INODE = 9,
        COUNT
    };
    char *words[COUNT];
    split_words(line, words, COUNT);
    add_socket(by_inode, words[INODE], SOCKET_NAMED,
               strstr(words[REMOTE], ":0000") ? format_endpoint(words[LOCAL], "listening on ")
                                              : format_endpoint(words[REMOTE], ""));
}

static void add_unix_socket(struct map *by_inode, char *line)
{
    enum {
        STATE = 5,
        INODE,
        PATH,
        COUNT
    };
    char *words[COUNT];
    split_words(line, words, COUNT);
    if (!*words[PATH])
        add_socket(by_inode, words[INODE], SOCKET_UNNAMED, xstrdup(""));
    else if (strtoul(words[STATE], NULL, 16) == SS_CONNECTED)
        add_socket(by_inode, words[INODE], SOCKET_ACCEPTED,
                   xasprintf(ACCEPTED_LEAD "%s", words[PATH]));
    else
        add_socket(by_inode, words[INODE], SOCKET_NAMED, xasprintf("listening on %s", words[PATH]));
}

static void list_sockets(struct map *by_inode, pid_t pid)
{
    static const struct {
        const char *file;
        void (*add)(struct map *by_inode, char *line);
    } tables[] = {
        { "net/tcp", add_internet_socket }, { "net/tcp6", add_internet_socket },
        { "net/udp", add_internet_socket }, { "net/udp6", add_internet_socket },
        { "net/unix", add_unix_socket },
    };
    map_free_all(by_inode);
    for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
        SCOPED(free_guard) char *text = procfs_text(pid, tables[i].file);
        char *rest = text;
        strsep(&rest, "\n"); // the headings
        for (char *line; (line = strsep(&rest, "\n")) && *line;)
            tables[i].add(by_inode, line);
    }
}

struct peer peers_of_socket(struct peers *peers, struct thread_id thread, uint64_t inode)
{
    struct known_socket *socket =
        look_up(&peers->sockets, peers->is_thorough, thread.pid, inode, list_sockets);
    if (!socket || socket->kind == SOCKET_NAMED)
        return (struct peer){ .address = socket ? socket->name : NULL };
    socket->other = socket->other ?: system_socket_peer(inode);
    const struct known_socket *other = map_get(&peers->sockets.by_inode, socket->other);
    const char *address = socket->kind == SOCKET_ACCEPTED ? socket->name
                          : other && other->kind == SOCKET_ACCEPTED
                              ? other->name + strlen(ACCEPTED_LEAD)
                              : NULL;
    struct peer peer = { 0 };
    if (socket->other && (!address || peers->is_thorough))
        peer = find_other_end(peers, thread.pid, socket->other | OF_SOCKET, O_ACCMODE);
    peer.address = address ?: peer.pid ? NULL : "a Unix socket";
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
