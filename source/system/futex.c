#include "source/system/futex.h"

#include <linux/futex.h>

#include "source/system/system.h"

#ifndef FUTEX_LOCK_PI2
#define FUTEX_LOCK_PI2 13
#endif

/** What the word of a plain lock is while threads wait for it: in glibc, Rust and many others. */
#define CONTENDED 2

// The 32-bit words of glibc's struct __pthread_mutex_s. In 32-bit code the last two are swapped.
enum {
    MUTEX_LOCK,
    MUTEX_COUNT,
    MUTEX_OWNER,
    MUTEX_USERS,
    MUTEX_KIND
};
enum {
    KIND_RECURSIVE = 1,
    KIND_TYPES = 3,
    KIND_FLAGS = 128 | 256 | 512, // shared between processes, and two for lock elision
    MOST_USERS = 1 << 16,
};

// Those of its struct __pthread_rwlock_arch_t, in 64-bit code.
enum {
    RWLOCK_READERS,
    RWLOCK_PHASE_FUTEX = 2,
    RWLOCK_WRITERS_FUTEX,
    RWLOCK_PAD,
    RWLOCK_PAD2,
    RWLOCK_WRITER
};
enum {
    READERS_WRITE_PHASE = 1,
    READERS_WRITE_LOCKED = 2,
    RWLOCK_FUTEX_USED = 2,
};

// Those of musl's mutex. One of the default type has EBUSY in place of its owner.
enum {
    MUSL_TYPE,
    MUSL_LOCK,
    MUSL_WAITERS
};
enum {
    MUSL_TYPES = 15,
    MUSL_SHARED = 128,
    MUSL_BUSY = 16,
};

/** The word of its read-write lock, while a writer has that and others wait. */
#define MUSL_WRITE_LOCKED UINT32_MAX

#define WORDS_BEFORE RWLOCK_WRITERS_FUTEX
#define LOCK_WORDS (LOCK_BYTES / sizeof(uint32_t))

/** `waiters` counts those who sleep on the `word`, or are about to. */
static uint32_t owner_of_musl_lock(uint32_t word, uint32_t waiters)
{
    return !word ? OWNER_NOBODY : waiters || word & FUTEX_WAITERS ? OWNER_WAKES : 0;
}

uint32_t lock_owner(enum lock_layout layout, struct span bytes)
{
    uint32_t words[LOCK_WORDS] = { 0 };
    if (!bytes.size)
        return 0;
    memcpy(words, bytes.data, MIN(bytes.size, sizeof words));
    switch (layout) {
    case LOCK_OWNER_IN_WORD:
        return words[0] & FUTEX_TID_MASK ?: OWNER_NOBODY;
    case LOCK_GLIBC_MUTEX:
        return words[MUTEX_LOCK] ? words[MUTEX_OWNER] : OWNER_NOBODY;
    case LOCK_GLIBC_RWLOCK:
        return words[RWLOCK_READERS] & READERS_WRITE_PHASE ? words[RWLOCK_WRITER] : 0;
    case LOCK_MUSL_MUTEX:
        return words[MUSL_LOCK] & FUTEX_TID_MASK ?: OWNER_NOBODY;
    case LOCK_BARE:
        return words[0] == CONTENDED ? OWNER_WAKES : words[0] ? 0 : OWNER_NOBODY;
    case LOCK_MUSL_BARE:
        return owner_of_musl_lock(words[MUSL_LOCK], words[MUSL_WAITERS]);
    case LOCK_MUSL_RWLOCK: // of several readers, only the last would wake
        return !words[0] || (words[0] | FUTEX_WAITERS) == MUSL_WRITE_LOCKED
                   ? owner_of_musl_lock(words[0], words[1])
                   : 0;
    case LOCK_GIL: {
        struct cursor holder = cursor_at(bytes, GIL_HOLDER_OFFSET);
        return words[GIL_LOCKED_OFFSET / sizeof *words] ? gil_owner(cursor_u64(&holder))
                                                        : OWNER_NOBODY;
    }
    default:
        return 0;
    }
}

uint64_t lock_futex(enum lock_layout layout, uint64_t avma)
{
    return avma + (layout == LOCK_MUSL_BARE ? MUSL_LOCK * sizeof(uint32_t) : 0);
}

uint32_t lock_read_owner(pid_t tid, enum lock_layout layout, uint64_t avma)
{
    uint8_t bytes[LOCK_BYTES];
    return lock_owner(layout,
                      (struct span){ bytes, system_read_memory(tid, avma, bytes, sizeof bytes) });
}

/** A lock of glibc's own, such as malloc's, has other fields there, and no users. */
static bool is_glibc_mutex(const uint32_t *words, uint8_t address_size)
{
    uint32_t kind = words[address_size == 8 ? MUTEX_KIND : MUTEX_USERS];
    uint32_t users = words[address_size == 8 ? MUTEX_USERS : MUTEX_KIND];
    return !(kind & ~(uint32_t)(KIND_TYPES | KIND_FLAGS)) && users < MOST_USERS &&
           (users || !words[MUTEX_OWNER]) &&
           (!words[MUTEX_COUNT] || (kind & KIND_TYPES) == KIND_RECURSIVE);
}

/** A writer waits for a read phase to end; or anyone for a write phase, or for another writer. */
static bool is_glibc_rwlock(const uint32_t *words, uint32_t value)
{
    return (value & ~1U) == RWLOCK_FUTEX_USED && !words[RWLOCK_PAD] && !words[RWLOCK_PAD2] &&
           (value & 1 || words[RWLOCK_READERS] & READERS_WRITE_LOCKED);
}

/** Sets the layout, and returns how many words before the futex the object starts. */
static int find_layout(struct futex_sighting *futex, const uint32_t *word, uint32_t command,
                       uint32_t value, uint8_t address_size)
{
    int in_rwlock = futex->avma % 8 ? RWLOCK_WRITERS_FUTEX : RWLOCK_PHASE_FUTEX;
    uint32_t musl_type = word[MUSL_TYPE - MUSL_LOCK] & ~(uint32_t)MUSL_SHARED;
    bool has_tid = value & FUTEX_WAITERS && value & FUTEX_TID_MASK && !(value & FUTEX_OWNER_DIED);
    futex->looks_like_lock = true;
    if (command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2 ||
        (has_tid && futex->is_shared && word[MUTEX_OWNER] == (value & FUTEX_TID_MASK))) {
        futex->layout = LOCK_OWNER_IN_WORD;
    } else if (command == FUTEX_WAIT_BITSET && address_size == 8 &&
               is_glibc_rwlock(word - in_rwlock, value)) {
        futex->layout = LOCK_GLIBC_RWLOCK;
        return in_rwlock;
    } else if (value == CONTENDED) {
        futex->layout = is_glibc_mutex(word, address_size) ? LOCK_GLIBC_MUTEX : LOCK_BARE;
    } else if (command == FUTEX_WAIT && has_tid && musl_type <= MUSL_TYPES &&
               (musl_type || value == (FUTEX_WAITERS | MUSL_BUSY))) {
        futex->layout = musl_type ? LOCK_MUSL_MUTEX : LOCK_MUSL_BARE;
        return MUSL_LOCK;
    } else {
        futex->looks_like_lock = false;
    }
    return 0;
}

struct futex_sighting futex_sight(pid_t tid, const uint64_t arguments[6], uint8_t address_size)
{
    struct futex_sighting futex = { .avma = arguments[0],
                                    .is_shared = !(arguments[1] & FUTEX_PRIVATE_FLAG),
                                    .has_timeout = arguments[3] };
    uint32_t words[WORDS_BEFORE + LOCK_WORDS] = { 0 }, *word = words + WORDS_BEFORE;
    if (!system_read_memory(tid, futex.avma - WORDS_BEFORE * sizeof *word, words, sizeof words))
        system_read_memory(tid, futex.avma, word, LOCK_BYTES); // it starts its mapping
    int before = find_layout(&futex, word, (uint32_t)arguments[1] & (uint32_t)FUTEX_CMD_MASK,
                             (uint32_t)arguments[2], address_size);
    futex.word = *word;
    futex.avma -= (size_t)before * sizeof *word;
    futex.owner =
        lock_owner(futex.layout, (struct span){ (const uint8_t *)(word - before), LOCK_BYTES });
    return futex;
}
