// Locks and conditions by the time waited for them, each with its waiters and its holders.
#pragma once

#include "profile/query/query.h"

/** Those who waited at one line; or threads of one name that held the lock in one function. */
struct lock_party {
    /** The innermost of the program's own. */
    name_id function;
    /** Of a waiter. */
    string_id file;
    uint32_t line;
    /** Of a holder: its name, and "[running]" or its "[blocked: ...]". Both are 0 if unknown. */
    string_id thread;
    name_id state;
    /** There was none. */
    bool is_free;
    uint64_t total;
};

/** The heaviest first. */
struct lock_parties {
    VECTOR_FIELDS(struct lock_party);
};

struct hot_lock {
    enum wait_kind kind;
    /** Its symbol or path, or else its address. */
    char *name;
    uint64_t total;
    struct lock_parties waiters;
    /** Empty for a condition. */
    struct lock_parties holders;
};

/** The locks and then the conditions, each with the most waiting first. A zeroed one is empty. */
struct hot_locks {
    VECTOR_FIELDS(struct hot_lock);
    size_t lock_count;
};

void hot_locks_deinit(struct hot_locks *locks);
/** For a query that has been run. The filter picks waiters, whether or not it has `wall`. */
void query_locks(struct query *query, struct hot_locks *ret);

/** What a query keeps of a row of `waits`. */
struct kept_wait {
    const struct profile_wait *wait;
    path_id path;
    uint64_t weight;
    /** Its index in the walk's locks. */
    uint32_t lock;
    /** These have no total. */
    struct lock_party waiter;
    struct lock_party holder;
    bool has_holder;
};

struct lock_key {
    uint64_t process;
    uint64_t avma;
    string_id name;
    enum wait_kind kind;
};

struct lock_walk {
    /** Those that it has met, in that order. They have only a kind and a name. */
    struct hot_locks locks;

    // Private.
    struct query *query;
    bool *is_own;
    size_t position;
    VECTOR(struct lock_key) keys;
    struct id_index by_key;
};

void lock_walk_init(struct lock_walk *walk, struct query *query);
void lock_walk_deinit(struct lock_walk *walk);
/** Returns false at the end. */
bool lock_walk_next(struct lock_walk *walk, struct kept_wait *ret);

struct kept query_keep_wait(struct query *query, const struct profile_wait *wait);

// The caller frees these.
/** Such as "mutex ledger". */
char *describe_lock(const struct hot_lock *lock);
/** Such as "waits in transfer at bank.c:8". */
char *describe_waiter(const struct query *query, const struct lock_party *waiter);
/** Such as "held by worker in audit [blocked: read]". */
char *describe_holder(const struct query *query, const struct lock_party *holder);
