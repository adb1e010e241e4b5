// Pulls in much of the C++ library, and has functions of each kind that GCC gives no linkage name.
#include <algorithm>
#include <cstdio>
#include <functional>
#include <map>
#include <memory>
#include <regex>
#include <sstream>
#include <string>
#include <vector>

static volatile unsigned long sink;

// Each of these is both inlined into main and, because its address is taken, a symbol.
#define BOTH inline __attribute__((always_inline))

template <typename T> static void keep(T pointer)
{
    asm volatile("" : : "m"(pointer));
}

struct point {
    int x, y;
};
enum class colour {
    red,
    green
};

static BOTH void plain_static(const char *text, unsigned long size, const point &at)
{
    sink += text[0] + size + at.x;
}

static BOTH void odd_parameters(int (*callback)(long, const void *), const int (&array)[3],
                                const short count, int point::*member, char *const *words)
{
    sink += !callback + array[sink % 3] + count + !member + !words;
}

namespace outer
{
namespace
{
struct widget {
    BOTH void draw(const std::string &label, colour tint) const
    {
        sink += label.size() + static_cast<int>(tint);
    }
};

template <typename T, int N, bool B> BOTH T scaled(T value, std::pair<T, point> &&other)
{
    return sink += value * N + B + other.first;
}
} // namespace
} // namespace outer

static BOTH void with_lambdas(int seed)
{
    auto first = [](int value) __attribute__((always_inline))
    {
        sink += value;
    };
    auto second = [seed](double value) __attribute__((always_inline))
    {
        sink += value * seed;
    };
    first(seed);
    second(sink);
    keep(&decltype(first)::operator());
    keep(&decltype(second)::operator());
}

int main(int argc, char **argv)
{
    const int three[3] = { argc, 2, 3 };
    plain_static(argv[0], sink, { argc, 1 });
    odd_parameters(nullptr, three, argc, &point::x, argv);
    outer::widget().draw(argv[0], colour::green);
    outer::scaled<unsigned, -3, true>(sink, { 1, {} });
    with_lambdas(argc);
    keep(plain_static);
    keep(odd_parameters);
    keep(&outer::widget::draw);
    keep(outer::scaled<unsigned, -3, true>);
    keep(with_lambdas);

    std::map<std::string, std::vector<std::shared_ptr<point>>> seen;
    std::regex word("[a-z]+([0-9]*)");
    std::vector<std::string> words(argv, argv + argc);
    std::sort(words.begin(), words.end(),
              [](const std::string &a, const std::string &b) { return a.size() < b.size(); });
    std::ostringstream out;
    std::function<void(const std::string &)> note = [&](const std::string &text) {
        seen[std::regex_replace(text, word, "$1")].push_back(std::make_shared<point>());
        out << text << seen.size();
    };
    std::for_each(words.begin(), words.end(), note);
    return std::puts(out.str().c_str()) < 0;
}
