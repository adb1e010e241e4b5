// Spends its time under C++ functions of the kinds that have no linkage name.
static volatile unsigned long total;

namespace shapes
{
namespace
{
template <typename Step> inline __attribute__((always_inline)) void repeat(long count, Step step)
{
    for (long i = 0; i < count; i++)
        step(i);
}
} // namespace

struct circle {
    __attribute__((noinline)) void draw(long count) const
    {
        repeat(count, [](long i) { total = (total * 31 + i) % 1000003 * total % 999983; });
    }
};
} // namespace shapes

int main()
{
    shapes::circle().draw(total + 30000000);
    return 0;
}
