#include <string.h>

#include "profile/query/names/short_name.h"
#include "tests/test.h"

// clang-format off
static const char *const cases[][2] = {
    { "main", "main" },
    { "std::vector<int, std::allocator<int> >::push_back(int const&)", "std::vector::push_back" },
    { "unsigned long hash<std::pair<int, char*> >(std::pair<int, char*> const&)", "hash" },
    { "std::enable_if<((1)>(0)), void>::type ns::f<1>()", "ns::f" },
    { "std::enable_if<(1)<=(2), void>::type f<void (int)>(int)", "f" },
    { "decltype ({parm#1}+{parm#2}) add<int>(int, int)", "add" },
    { "void (*pick<int>(int))(long)", "pick" },
    { "char const* const& first<char const*>(char const* const&)", "first" },
    { "(anonymous namespace)::Parser::run() const &", "(anonymous namespace)::Parser::run" },
    { "void (anonymous namespace)::f<int>(int)", "(anonymous namespace)::f" },
    { "f(int)::{lambda(int, char)#2}::operator()(int, char) const", "f::{lambda#2}::operator()" },
    { "auto A::g() const::{lambda(auto:1)#1}::operator()<int>(int) const", "A::g::{lambda#1}::operator()" },
    { "main::$_0::operator()() const", "main::$_0::operator()" },
    { "operator<<(std::ostream&, A const&)", "operator<<" },
    { "bool operator< <int>(A<int> const&, A<int> const&)", "operator<" },
    { "A<int> operator+<int>(A<int>, A<int>)", "operator+" },
    { "A::operator->() const", "A::operator->" },
    { "A::operator>>=(int)", "A::operator>>=" },
    { "A::operator<=>(A const&) const", "A::operator<=>" },
    { "A::operator[](unsigned long)", "A::operator[]" },
    { "A::operator!() const", "A::operator!" },
    { "A::operator-(A)", "A::operator-" },
    { "operator new[](unsigned long)", "operator new[]" },
    { "A::operator unsigned long() const", "A::operator unsigned long" },
    { "void call<&A::operator<(A)>(int)", "call" },
    { "A::~A()", "A::~A" },
    { "name[abi:cxx11](int) [clone .isra.0] [clone .cold]", "name" },
    { "non-virtual thunk to A<int>::f(int)", "non-virtual thunk to A::f" },
    { "A::f(int)@plt", "A::f@plt" },
    { "parse.constprop.0.isra.1", "parse" },
    { "<alloc::vec::Vec<T,A> as core::ops::drop::Drop>::drop", "<alloc::vec::Vec as core::ops::drop::Drop>::drop" },
    { "<&[u8] as std::io::Read>::read", "<&[u8] as std::io::Read>::read" },
    { "<fn(u8) -> u8 as app::Run>::run", "<fn -> u8 as app::Run>::run" },
    { "core::ptr::drop_in_place::<Box<dyn Fn(u8) -> u8>>", "core::ptr::drop_in_place" },
    { "core::slice::<impl [T]>::sort::{{closure}}", "core::slice::<impl [T]>::sort::{{closure}}" },
    { "app::main::h0123456789abcdef", "app::main" },
    { "net/http.(*conn).serve.func1", "net/http.(*conn).serve.func1" },
    { "main.(*List[go.shape.int]).Push", "main.(*List).Push" },
    { "slices.Sort[go.shape.[]int,go.shape.int]", "slices.Sort" },
    { "main.cold", "main.cold" },
    { "std.algorithm.map!(int).map(int[])", "std.algorithm.map.map" },
    { "-[Window drawRect:]", "-[Window drawRect:]" },
    { "[blocked: read]", "[blocked: read]" },
    { "unbalanced<int(", "unbalanced<int(" },
};
// clang-format on

TEST(shortens_each_language)
{
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        SCOPED(free_guard) char *shortened = short_name(cases[i][0]);
        assert_string_equal(shortened, cases[i][1]);
    }
}

TEST(takes_any_splice_of_names)
{
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        const char *head = cases[random_below(&seed, ARRAY_SIZE(cases))][0];
        const char *tail = cases[random_below(&seed, ARRAY_SIZE(cases))][0];
        SCOPED(free_guard)
        char *name = xasprintf("%.*s%s", (int)random_below(&seed, strlen(head)), head,
                               tail + random_below(&seed, strlen(tail)));
        SCOPED(free_guard) char *shortened = short_name(name);
        assert_in_range(strlen(shortened), 1, strlen(name));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shortens_each_language),
        cmocka_unit_test(takes_any_splice_of_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
