// Inlined functions without linkage names, whose parameters have each kind of type. It includes
// nothing, so that its DWARF is small.
#define INLINED inline __attribute__((always_inline))

volatile long total;

namespace
{
typedef struct {
    int field;
} record;

enum class colour {
    red
};

template <typename Type, int count, bool flag, typename... Rest> struct box {
    INLINED void open(Rest...) const
    {
        total = total + count;
    }
};

INLINED void pointers(const int (&)[2], void (*)(long, ...), int record::*, volatile record *)
{
    total = total * 3;
}

INLINED void values(colour &&, char *__restrict, decltype(nullptr))
{
    total = total * 5;
}
} // namespace

int main()
{
    const int pair[2] = {};
    pointers(pair, nullptr, &record::field, nullptr);
    values(colour::red, nullptr, nullptr);
    box<record, -2, true, short, unsigned long>().open(1, 2);
    auto first = [](long step) { total = total + step; };
    {
        auto second = [&](int step) { first(step); };
        second(7);
    }
    return 0;
}
