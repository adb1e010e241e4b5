// Usage: stress HZ ROUNDS LIBRARY
// Starts and stops its own profiling again and again, while its threads throw, jump, fork, load the
// library and come and go. It fails on a label stack that it never had, and on a leak.
#include <dirent.h>
#include <dlfcn.h>
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#include "../../libsps/sps.h"
#include "burn.h"

static std::atomic<bool> done;
static const char *library;
volatile long turns = TURNS / 20000;

extern "C" {

KEEP void in_thrower()
{
    SPS_LABEL("@thrown");
    burn(turns);
    throw 1;
}

KEEP void in_catcher()
{
    SPS_LABEL("@try");
    try {
        in_thrower();
    } catch (int) {
        SPS_LABEL_TEXT("@catch", "int");
        burn(turns);
    }
}

KEEP void in_jumper(std::jmp_buf back)
{
    SPS_LABEL_TEXT("@left", "open");
    burn(turns);
    std::longjmp(back, 1);
}

// Its frame lies over that of in_jumper(), whose label is still in the bytes that it never writes.
KEEP void in_successor()
{
    char untouched[1024];
    __asm__ volatile("" : : "r"(untouched) : "memory");
    burn(turns);
    NO_TAIL_CALL();
}

KEEP void in_setter()
{
    SPS_LABEL("@set");
    std::jmp_buf back;
    if (!setjmp(back))
        in_jumper(back);
    in_successor();
}

KEEP void in_forker()
{
    SPS_LABEL("@fork");
    SPS_SPAN("child");
    pid_t child = fork();
    if (child == 0) {
        sps_mark("born", nullptr);
        _exit(sps_stop() < 0 ? 0 : 1);
    }
    int status = 1;
    if (waitpid(child, &status, 0) != child || status)
        std::abort();
    burn(turns);
}

KEEP void in_loader()
{
    SPS_LABEL("@load");
    void *handle = dlopen(library, RTLD_NOW);
    if (!handle)
        std::abort();
    burn(turns);
    dlclose(handle);
}

KEEP void in_brief_thread()
{
    SPS_LABEL("@brief");
    burn(turns);
}

KEEP void in_spawner()
{
    std::thread(in_brief_thread).join();
    NO_TAIL_CALL();
}
}

// All that can be left of a stack once only the labels and the functions above are kept.
static const char *const true_stacks[] = {
    "in_catcher;@try;in_thrower;@thrown;",
    "in_catcher;@try;@catch: int;",
    "in_setter;@set;in_jumper;@left: open;",
    "in_setter;@set;in_successor;",
    "in_forker;@fork;",
    "in_loader;@load;",
    "in_brief_thread;@brief;",
    "in_spawner;",
};

struct findings {
    uint64_t samples;
    uint64_t labelled;
    uint64_t wrong;
};

static void check_stack(const char *folded, uint64_t count, void *data)
{
    std::string stack = std::string(folded) + ";", kept;
    for (size_t at = 0, end; (end = stack.find(';', at)) != std::string::npos; at = end + 1)
        if (stack[at] == '@' || stack.compare(at, 3, "in_") == 0)
            kept += stack.substr(at, end + 1 - at);
    bool has_root = stack.find(";[truncated];") == std::string::npos &&
                    stack.find(";[broken];") == std::string::npos;
    bool is_true = false;
    for (const char *whole : true_stacks) {
        size_t at = std::string(whole).find(kept);
        is_true |= has_root ? at == 0 : at != std::string::npos;
    }
    auto *found = static_cast<findings *>(data);
    found->samples += count;
    found->labelled += kept.find('@') != std::string::npos ? count : 0;
    found->wrong += is_true ? 0 : count;
    if (!is_true)
        std::fprintf(stderr, "never had: %s\n", folded);
}

static long count_descriptors()
{
    long count = 0;
    DIR *listing = opendir("/proc/self/fd");
    while (readdir(listing))
        count++;
    closedir(listing);
    return count;
}

static void run_rounds(unsigned hz, long rounds, findings *found)
{
    done = false;
    std::vector<std::thread> threads;
    for (auto work : { in_catcher, in_setter, in_forker, in_loader, in_spawner })
        threads.emplace_back([work] {
            for (int i = 0; !done; i++) {
                work();
                if (i % 4 == 0)
                    usleep(200);
            }
        });
    for (long i = 0; i < rounds; i++) {
        sps_options options = {};
        options.hz = hz;
        // Other options need new events, where the same ones need only a switch.
        options.flags = i / 25 % 2 ? SPS_NO_INLINE : 0;
        int result = sps_start(&options);
        usleep(1000);
        if (result || (result = sps_stop()) || (result = sps_each_stack(check_stack, found))) {
            std::fprintf(stderr, "round %ld failed with %d\n", i, result);
            std::_Exit(1);
        }
    }
    done = true;
    for (auto &thread : threads)
        thread.join();
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    auto hz = static_cast<unsigned>(std::strtoul(argv[1], nullptr, 10));
    long rounds = std::strtol(argv[2], nullptr, 10);
    library = argv[3];
    mallopt(M_ARENA_MAX, 1); // a new arena would look like a leak
    findings found = {};
    run_rounds(hz, rounds / 10, &found);
    long descriptors = count_descriptors();
    auto heap = static_cast<long>(mallinfo2().uordblks);
    run_rounds(hz, rounds - rounds / 10, &found);
    descriptors = count_descriptors() - descriptors;
    heap = static_cast<long>(mallinfo2().uordblks) - heap;
    std::printf("{\"samples\": %lu, \"labelled\": %lu, \"wrong\": %lu, "
                "\"new_descriptors\": %ld, \"new_heap_bytes\": %ld}\n",
                found.samples, found.labelled, found.wrong, descriptors, heap);
    return found.wrong || descriptors ? 3 : 0;
}
