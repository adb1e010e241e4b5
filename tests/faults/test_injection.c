// Each allocation and each system call of a short recording fails in turn.
#include <errno.h>
#include <limits.h>
#include <stdio.h>

#include "source/syscall_names.h"
#include "tests/faults/ordeal.h"

#define TURNS_IN_A_SHARE 3
#define CALL_NUMBERS 1024

static const struct way ways[] = {
    { "sps record --source perf", KEEPS_ALL, false },
    { "sps record --source ptrace -F 299", KEEPS_ALL, false },
    { "sps record --source perf --wall -d 20ms", KEEPS_ALL, true },
    { "sps record --source ptrace -F 299 -d 20ms", KEEPS_ALL, true },
    { "sps record --keep-last 1s", KEEPS_LAST, false },
    { "sps record --rotate 1s", KEEPS_PERIODS, false },
    { "sps trace", KEEPS_ALL, false },
    { "sps-top -n 1 --interval 50ms", KEEPS_NOTHING, true },
};

struct outcomes {
    unsigned reported;
    unsigned recovered;
    /** This run made fewer calls than the one that was counted. */
    unsigned missed;
    unsigned wrong;
};

static struct job *start(const char *prefix, const struct way *way)
{
    return start_recording(prefix, way, way->attaches ? "" : "brief");
}

static void try(const struct way *way, const char *fault, const char *prefix,
                struct outcomes *outcomes)
{
    begin_round();
    struct job *job = start(prefix, way);
    const char *complaint = judge(way, job);
    if (complaint) {
        printf("%s: %s: %s (status %d)\n%s", way->command, fault, complaint, job->status,
               job_errors(job));
        outcomes->wrong++;
    } else if (!exists("injected")) {
        outcomes->missed++;
    } else if (has_failed(job)) {
        outcomes->reported++;
    } else {
        outcomes->recovered++;
    }
    fflush(stdout);
}

static void tell(const struct way *way, const struct outcomes *outcomes)
{
    printf("%s%s: %u reported, %u recovered, %u not reached, %u wrong\n", way->command,
           way->attaches ? " -p" : "", outcomes->reported, outcomes->recovered, outcomes->missed,
           outcomes->wrong);
}

/** The next of `count` turns to try, after `done` tries; `count` when there is none. */
static size_t next_turn(uint64_t *seed, size_t done, size_t count)
{
    if (campaign_is_whole())
        return done;
    return done < TURNS_IN_A_SHARE ? random_below(seed, count) : count;
}

#define FAIL_ALLOC PRELOADING "FAIL_ALLOC=%zu"

TEST(each_allocation_may_fail)
{
    if (getenv("GCOV_PREFIX")) // gcov allocates at the exit, and crashes if it can't
        skip();
    uint64_t seed = 1;
    unsigned wrong = 0;
    for_some_ways (way, ways, 0) {
        begin_round();
        assert_null(judge(way, start(textf(FAIL_ALLOC, (size_t)0), way)));
        size_t count = read_bytes("allocations").size;
        assert_true(count > 100);
        struct outcomes outcomes = { 0 };
        for (size_t done = 0, turn; (turn = next_turn(&seed, done, count)) < count; done++) {
            char fault[64], prefix[PATH_MAX];
            snprintf(fault, sizeof fault, "allocation %zu", turn + 1);
            snprintf(prefix, sizeof prefix, FAIL_ALLOC, turn + 1);
            try(way, fault, prefix, &outcomes);
        }
        tell(way, &outcomes);
        wrong += outcomes.wrong;
    }
    assert_int_equal(wrong, 0);
}

struct call {
    unsigned number;
    unsigned turn;
};

struct calls {
    VECTOR_FIELDS(struct call);
};

/** The errno with which to fail it; 0 if the kernel never fails it, given sound arguments. */
static int error_for(const char *call)
{
    if (matches(call, "^(rt_sig.*|futex|exit.*|get(pid|tid|pgid|pgrp|sid|e?[ug]id)|clock_get.*|"
                      "getrusage|set_robust_list|rseq|brk|sched_yield|restart_syscall)$"))
        return 0;
    // It sends a standard signal even with no memory. The C library aborts if a stack stays mapped.
    if (matches(call, "^(tgkill|rt_tgsigqueueinfo|munmap)$"))
        return 0;
    // AddressSanitizer makes these in each thread, and takes no failure.
    if (matches(call, "^(sigaltstack|sched_getaffinity)$"))
        return 0;
    if (matches(call, "^(openat|socket.*|accept4|.*fd[24]?(_create)?|epoll_create1|pipe2)$"))
        return EMFILE;
    if (matches(call, "^(write|rename|ftruncate)$"))
        return ENOSPC;
    if (matches(call, "^(read|pread64|close|getdents64)$"))
        return EIO;
    return matches(call, "^clone") ? EAGAIN : ENOMEM;
}

#define FAIL_CALL "exec '" HERE "/fail_call' %u %u %d"

static void list_calls(const struct way *way, struct calls *calls)
{
    begin_round();
    assert_null(judge(way, start(textf(FAIL_CALL, 0, 0, 0), way)));
    unsigned turns[CALL_NUMBERS] = { 0 };
    for (char *rest = (char *)read_text("calls"); *rest; rest++) {
        unsigned number = strtoul(rest, &rest, 10) % CALL_NUMBERS;
        if (error_for(syscall_name(8, number) ?: ""))
            vector_push(calls, { number, ++turns[number] });
    }
    assert_true(calls->count > 50);
}

TEST(each_system_call_may_fail)
{
    if (!exists(HERE "/fail_call"))
        skip();
    uint64_t seed = 2;
    unsigned wrong = 0;
    for_some_ways (way, ways, 1) {
        SCOPED(vector_guard) struct calls calls = { 0 };
        list_calls(way, &calls);
        struct outcomes outcomes = { 0 };
        for (size_t done = 0, i; (i = next_turn(&seed, done, calls.count)) < calls.count; done++) {
            struct call call = calls.items[i];
            const char *name = syscall_name(8, call.number) ?: "";
            char fault[64], prefix[PATH_MAX];
            snprintf(fault, sizeof fault, "%s %u", name, call.turn);
            snprintf(prefix, sizeof prefix, FAIL_CALL, call.number, call.turn, error_for(name));
            try(way, fault, prefix, &outcomes);
        }
        tell(way, &outcomes);
        wrong += outcomes.wrong;
    }
    assert_int_equal(wrong, 0);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(each_allocation_may_fail),
        SCRATCH_TEST(each_system_call_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
