// Throws through real and inlined calls. As a plugin, it has the entry point of traced_plugin.c.
static volatile int sink;

__attribute__((noinline)) static void after()
{
    sink = sink + 1;
}

struct guard {
    __attribute__((noinline)) ~guard()
    {
        sink = sink + 1;
    }
};

__attribute__((noinline)) static void thrower()
{
    throw 1;
}

__attribute__((noinline)) static void guarded()
{
    guard local;
    thrower();
}

__attribute__((always_inline)) static inline void inlined()
{
    if (sink >= 0)
        throw 2;
}

__attribute__((always_inline)) static inline void inlined_catcher()
{
    try {
        inlined();
    } catch (int) {
        after();
    }
}

extern "C" __attribute__((noinline)) void entry()
{
    for (int i = 0; i < 5; i++) {
        try {
            guarded();
        } catch (int) {
        }
        after();
        inlined_catcher();
    }
}

int main()
{
    entry();
}
