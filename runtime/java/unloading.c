#include "runtime/java/unloading.h"

#include "base/cleanup.h"
#include "base/clock.h"

/** No JVM unloads something and loads another in its place within this time. */
#define QUICKEST_REPLACEMENT NS_PER_MS
/** Where its sweeps can't be counted, a JVM is taken to start one this often. */
#define SUPPOSED_SWEEP_TIME (125 * NS_PER_MS)
/** An agent that redefines a class frees its old methods, and nothing counts that. */
#define LONGEST_TRUST (10 * NS_PER_SECOND)
/** For what can't be counted: before the first look at an attach, and after the last. */
#define LATELY (250 * NS_PER_MS)

/** The first collector is that of the young generation, which unloads nothing. */
static const char *const counter_names[COUNTER_COUNT] = {
    [COUNTER_OCCASIONS] = "java.cls.unloadedClasses",
    "sun.gc.collector.1.invocations",
    "sun.gc.collector.2.invocations",
    "sun.gc.collector.3.invocations",
    [COUNTER_TIMES] = "sun.gc.collector.1.lastExitTime",
    "sun.gc.collector.2.lastExitTime",
    "sun.gc.collector.3.lastExitTime",
    [COUNTER_START] = "sun.rt.createVmBeginTime",
};

/** Those that jstat shows. A JVM has all of them once it has started, unless it keeps none. */
static bool find_counters(struct vm *vm)
{
    uint64_t start = vm_static(vm, JVM_COUNTERS);
    SCOPED(vector_guard) struct byte_vector bytes = { 0 };
    if (!vm_field(vm, start, JVM_COUNTERS_READY) ||
        !vm_read_range(vm, start, start + vm_field(vm, start, JVM_COUNTERS_SIZE), &bytes))
        return false;
    struct span all = { bytes.items, bytes.count };
    uint64_t offset = vm_field_in(vm, all, JVM_FIRST_COUNTER);
    for (uint64_t size = 1; size && offset < all.size; offset += size) {
        struct span entry = { all.data + offset, all.size - offset };
        struct cursor cursor = cursor_at(entry, vm_field_in(vm, entry, JVM_COUNTER_NAME));
        const char *name = cursor_string(&cursor);
        for (size_t i = 0; i < COUNTER_COUNT; i++)
            if (strcmp(name, counter_names[i]) == 0)
                vm->counters[i] = start + offset + vm_field_in(vm, entry, JVM_COUNTER_VALUE);
        size = vm_field_in(vm, entry, JVM_COUNTER_SIZE);
    }
    return true;
}

/** The counters have nanoseconds since the JVM's start, and that in Unix milliseconds. */
static bool has_collected_lately(struct vm *vm)
{
    uint64_t latest = 0;
    for (size_t i = COUNTER_TIMES; i < COUNTER_START; i++) {
        uint64_t time = vm_word(vm, vm->counters[i]);
        latest = MAX(latest, time);
    }
    return latest && vm_word(vm, vm->counters[COUNTER_START]) * NS_PER_MS + latest + LATELY >
                         system_clock(CLOCK_REALTIME);
}

struct counts {
    uint64_t occasions;
    /** A part of those. */
    uint64_t unloaded;
    uint64_t sweeps;
};

/** Past the cache of pages. With no counters, each collection is an occasion. */
static bool read_counts(const struct vm *vm, uint64_t now, struct counts *ret)
{
    uint64_t values[COUNTER_TIMES] = { 0 };
    struct memory_read reads[COUNTER_TIMES + 1];
    size_t count = 0;
    *ret =
        (struct counts){ .sweeps = vm_has(vm, JVM_NMETHOD_SWEPT) ? now / SUPPOSED_SWEEP_TIME : 0 };
    for (size_t i = COUNTER_OCCASIONS; i < COUNTER_TIMES; i++)
        if (vm->counters[i])
            reads[count++] = (struct memory_read){ vm->counters[i], &values[i], sizeof *values };
    if (!count && vm->java_heap)
        reads[count++] = (struct memory_read){ vm->java_heap + vm_value(vm, JVM_COLLECTIONS),
                                               values, sizeof(uint32_t) };
    if (vm_has(vm, JVM_SWEEPS))
        reads[count++] =
            (struct memory_read){ vm_value(vm, JVM_SWEEPS), &ret->sweeps, sizeof ret->sweeps };
    system_read_scattered(vm->pid, reads, count);
    for (size_t i = 0; i < ARRAY_SIZE(values); i++)
        ret->occasions += values[i];
    ret->unloaded = *values;
    return !count || reads->size;
}

static void note_freeing(struct vm *vm, enum perishable kind, uint64_t time)
{
    vm->freed_by[kind] = MAX(vm->freed_by[kind], time);
    vm->freed_by[CODE] = MAX(vm->freed_by[CODE], time);
}

/** Returns whether the counts have changed, or can't be read. */
static bool check_counts(struct vm *vm, bool is_first)
{
    uint64_t now = vm->checked_at = system_now();
    struct counts counts;
    if (!read_counts(vm, now, &counts)) {
        if (vm->unloaded_by && vm->time < vm->unloaded_by + LATELY)
            note_freeing(vm, CLASSES, now); // it may well have gone on so until its end
        return true;
    }
    bool has_unloaded = counts.occasions != vm->occasions, has_swept = counts.sweeps != vm->sweeps;
    if (is_first ? has_collected_lately(vm) : has_unloaded)
        note_freeing(vm, CLASSES, now);
    // Up to JDK 19, a thread also sweeps the code cache. Code lasts until the second sweep.
    if (has_swept && !is_first)
        note_freeing(vm, CODE, counts.sweeps == vm->sweeps + 1 ? vm->swept_by : now);
    vm->swept_by = has_swept ? now : vm->swept_by;
    if (counts.unloaded != vm->unloaded && !is_first)
        vm->unloaded_by = now;
    vm->unloaded = counts.unloaded;
    vm->occasions = counts.occasions;
    vm->sweeps = counts.sweeps;
    return has_unloaded || has_swept;
}

static void look(struct vm *vm)
{
    bool is_first = !vm->looked_at;
    vm->looked_at = system_now();
    vm_forget_pages(vm);
    vm->java_heap = vm->java_heap ?: vm_static(vm, JVM_JAVA_HEAP);
    is_first |= !vm->has_counters && (vm->has_counters = find_counters(vm));
    note_freeing(vm, CLASSES, vm->looked_at - MIN(vm->looked_at, LONGEST_TRUST));
    if (check_counts(vm, is_first) && vm_find_reader(vm))
        check_counts(vm, is_first);
}

void unloading_enter(struct vm *vm, uint64_t time, bool is_still)
{
    vm->time = time;
    vm->is_still = is_still;
    if (time >= vm->looked_at)
        look(vm);
}

struct sighting sighting_first(struct vm *vm, enum perishable kind)
{
    if (system_now() > vm->checked_at + QUICKEST_REPLACEMENT && check_counts(vm, false))
        vm_forget_pages(vm);
    return (struct sighting){ vm->look, vm->time, vm->freed_by[kind] };
}
