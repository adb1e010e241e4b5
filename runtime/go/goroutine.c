// The names are those of Go's runtime2.go. A `g` is a stack and its state, and an `m` a thread. Its
// `g0` is the thread's own stack, and its `curg` the goroutine. Whatever is found is checked, since
// places change between versions.
#include "runtime/go/goroutine.h"

#include "source/machine.h"

#ifdef __aarch64__
#define REGISTER_G PERF_REG_ARM64_X28
#else
#define REGISTER_G PERF_REG_X86_R14
#endif

/** Where `gsignal` may be in an m, by version; and `curg`, after that. In words. */
#define FIRST_GSIGNAL_WORD 9
#define FIRST_CURG_WORD 11
#define M_WORDS 32
#define LEAST_POINTER (64 * KIB)
#define MAX_CANDIDATES 256
/** A call into the vdso does not note its stack pointer, which may be well below the last one. */
#define STACK_SLACK (16 * KIB)

enum {
    MEMO_M,
    MEMO_SEARCHES,
    MEMO_WORDS
};

/** The start of a g. */
struct g {
    struct address_range stack;
    uint64_t unused[4];
    uint64_t m;
    uint64_t saved_sp;
};

struct m {
    uint64_t avma;
    /** The first is `g0`. */
    uint64_t words[M_WORDS];
};

static bool may_be_pointer(uint64_t value)
{
    return value >= LEAST_POINTER && value % sizeof value == 0 && !(value >> 56);
}

static bool read_at(const struct reading *reading, uint64_t avma, void *ret, size_t size)
{
    return may_be_pointer(avma) && system_read_memory(reading->tid, avma, ret, size) == size;
}

static bool read_g(const struct reading *reading, uint64_t avma, struct g *ret)
{
    return read_at(reading, avma, ret, sizeof *ret) && ret->stack.start < ret->stack.end;
}

static bool read_m(const struct reading *reading, uint64_t avma, struct m *ret)
{
    ret->avma = avma;
    return read_at(reading, avma, ret->words, sizeof ret->words);
}

/** Whether the sample is on the own stack of the m at `avma`. */
static bool is_on_g0(struct reading *reading, uint64_t avma, struct m *ret)
{
    struct g g0;
    if (!read_m(reading, avma, ret) || !read_g(reading, ret->words[0], &g0) || g0.m != avma ||
        !range_contains(g0.stack, reading->sp))
        return false;
    reading->top_avma = g0.stack.end;
    return true;
}

/** A call into C leaves the goroutine on the thread's stack. The search is costly, and so rare. */
static bool search_stack(struct reading *reading, struct m *ret)
{
    uint64_t searches = reading->memo[MEMO_SEARCHES]++;
    if (searches & (searches - 1))
        return false;
    size_t candidates = 0;
    struct cursor words = cursor_over(reading->sample->stack);
    while (cursor_left(&words) && candidates < MAX_CANDIDATES) {
        uint64_t avma = cursor_u64(&words);
        struct g g;
        if (!may_be_pointer(avma) || avma - reading->sp < reading->sample->stack.size)
            continue;
        candidates++;
        if (read_g(reading, avma, &g) && is_on_g0(reading, g.m, ret))
            return true;
    }
    return false;
}

static bool is_of_runtime(const struct m *m, uint64_t g_avma)
{
    return g_avma == m->words[0] || g_avma == m->words[FIRST_GSIGNAL_WORD] ||
           g_avma == m->words[FIRST_GSIGNAL_WORD + 1];
}

static void add_curg(struct reading *reading, const struct m *m)
{
    for (size_t i = FIRST_CURG_WORD; i < M_WORDS; i++) {
        struct g g;
        if (is_of_runtime(m, m->words[i]) || !read_g(reading, m->words[i], &g) || g.m != m->avma)
            continue;
        uint64_t sp = range_contains(g.stack, g.saved_sp) ? g.saved_sp : g.stack.end;
        reading->windows[0] =
            (struct address_range){ sp - MIN(sp - g.stack.start, STACK_SLACK), g.stack.end };
#ifdef __aarch64__ // for return_from_c() in go.c
        reading->windows[1] = (struct address_range){ m->words[i], m->words[i] + sizeof g };
#endif
        return;
    }
}

static bool gather_goroutine(struct reading *reading)
{
    uint64_t g_avma;
    struct g g = { 0 };
    struct m m;
    if (reading->sample->address_size != sizeof(uint64_t))
        return false;
    // Go code keeps its g in a register, and C code may happen to leave it there.
    if (sample_register(reading->sample, REGISTER_G, &g_avma) && read_g(reading, g_avma, &g) &&
        range_contains(g.stack, reading->sp) && read_m(reading, g.m, &m)) {
        reading->top_avma = g.stack.end;
        reading->memo[MEMO_M] = m.avma;
        if (!is_of_runtime(&m, g_avma))
            return true;
    } else if (is_on_g0(reading, reading->memo[MEMO_M], &m) || is_on_g0(reading, g.m, &m) ||
               search_stack(reading, &m)) {
        reading->memo[MEMO_M] = m.avma;
    } else {
        return reading->memo[MEMO_M]; // assembly on a goroutine's stack, if it is Go's thread
    }
    add_curg(reading, &m);
    return true;
}

void brief_on_goroutines(const struct elf_file *file, uint64_t load_bias, struct briefing *ret)
{
    (void)file, (void)load_bias;
    *ret = (struct briefing){ gather_goroutine, .memo_size = MEMO_WORDS * sizeof(uint64_t) };
}
