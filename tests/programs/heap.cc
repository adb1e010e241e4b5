// Each form of new and delete, and a slow leak among churn. As a program, or as a plugin.
#include <new>
#include <string>
#include <vector>

static void *volatile kept;

template <typename T> static inline T *use(T *block)
{
    kept = block;
    return block;
}

struct plain {
    char bytes[1024];
};

struct alignas(256) wide {
    char bytes[1024];
};

__attribute__((noipa)) static void forms()
{
    for (int i = 0; i < 1000; i++) {
        delete use(new plain);
        delete[] use(new plain[1]);
        delete use(new (std::nothrow) plain);
        delete use(new wide);
        delete[] use(new (std::nothrow) wide[1]);
    }
}

__attribute__((noipa)) static void churn()
{
    std::vector<std::string> words(100, std::string(1000, 'x'));
    use(words.data());
}

__attribute__((noipa)) static void leak()
{
    use(new std::vector<char>(4000)); // leaks
}

extern "C" int run()
{
    forms();
    for (int round = 0; round < 500; round++) {
        churn();
        leak();
    }
    return 0;
}

extern "C" int fail()
{
    volatile size_t too_much = size_t(1) << 62;
    try {
        use(new char[too_much]);
    } catch (const std::bad_alloc &) {
        return 0;
    }
    return 1;
}

int main()
{
    return run();
}
