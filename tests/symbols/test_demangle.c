#include "symbols/common/demangle.h"
#include "symbols/common/demangle_functional.h"
#include "tests/support/scratch.h"

static void check(const char *symbol, const char *wanted)
{
    SCOPED(free_guard) char *name = demangle(symbol);
    assert_string_equal(name, wanted);
}

TEST(copies_of_a_function_have_its_name)
{
    static const char *const suffixes[] = {
        ".isra.0",    ".constprop.3",     ".part.0",     ".cold",        ".cold.12",
        ".llvm.1234", ".llvm.9D1C93AF",   ".lto_priv.0", ".localalias",  ".part.0.isra.1.cold",
        ".17",        ".__uniq.31415926", "@GLIBC_2.2",  "@@GLIBC_2.34", ".specialized.1",
    };
    for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
        check(textf("parse%s", suffixes[i]), "parse");
        check(textf("_ZN2ns5parseEPKc%s", suffixes[i]), "ns::parse(char const*)");
    }
}

TEST(other_dots_stay)
{
    check("main.(*server).run", "main.(*server).run");
    check("main.main.func1", "main.main.func1");
    check("runtime.goexit.abi0", "runtime.goexit");
    check("list.clone", "list.clone");
    check("main._omp_fn.1", "main._omp_fn.1");
    check("_Z4workv._omp_fn.0", "work()._omp_fn.0");
    check("_Z4workv._omp_fn.0.cold", "work()._omp_fn.0");
    check(".cold", ".cold");
    check("", "");
}

TEST(each_language)
{
    check("_Z3maxIiET_S0_S0_", "max<int>(int, int)");
    check("_ZNKSt8functionIFviEEclEi", "std::function<void (int)>::operator()(int) const");
    check("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write");
    check("_ZN4core3fmt5write17h0123456789abcdefE.llvm.42", "core::fmt::write");
    check("_ZN35_$LT$a..Lexer$u20$as$u20$b..Run$GT$3run17hfedcba9876543210E",
          "<a::Lexer as b::Run>::run");
    check("_RNvNtCs1234_3app5parse4word", "app::parse::word");
    check("_D3app4burnFmZv", "app.burn(ulong)");
    check("_Dmain", "D main");
    check("_Zebra", "_Zebra");
    check("_Run", "_Run");
}

TEST(ocaml)
{
    check("camlStdlib__List__map_282", "Stdlib.List.map");
    check("camlStdlib__List.map_282", "Stdlib.List.map");
    check("camlDune__exe__Main.two__parts_17", "Dune.exe.Main.two__parts");
    check("camlMain__$2b$2b_5", "Main.++");
    check("camlMain__entry", "Main.entry");
    check("caml_alloc_small", "caml_alloc_small");
    check("camlCase_1", "camlCase_1");
}

TEST(haskell)
{
    check("base_GHCziBase_map_info", "GHC.Base.map");
    check("ghczmprim_GHCziClasses_zeze_info", "GHC.Classes.==");
    check("ghczmprim_GHCziTypes_ZC_con_info", "GHC.Types.:");
    check("QuickCheckzm2zi14zmAbc_TestziQuickCheck_sizze_entry", "Test.QuickCheck.size");
    check("Main_fibzq_info$def", "Main.fib'");
    check("Parser_zdwgo_info", "Parser.$wgo");
    check("stg_BLACKHOLE_info", "stg_BLACKHOLE_info");
    check("Resizing_get_info", "Resizing_get_info");
    check("Parser_run_info", "Parser_run_info");
    SCOPED(free_guard) char *in_its_file = demangle_ghc("Parser_run_info", true);
    assert_string_equal(in_its_file, "Parser.run");
}

TEST(long_symbols_are_demangled)
{
    const char *symbol = "_ZN";
    const char *name = "";
    for (int i = 0; i < 300; i++) {
        symbol = textf("%s5scope", symbol);
        name = textf("%sscope::", name);
    }
    check(textf("%s1fEv", symbol), textf("%sf()", name));
}

TEST(a_symbol_that_expands_without_end_stays_as_it_is)
{
    // Each parameter is a pair of the one before.
    const char *symbol = "_Z1f1PIiiE";
    for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
        symbol = textf("%sS_IS%c_S%c_E", symbol, *digit, *digit);
    check(symbol, symbol);
}

TEST(a_d_symbol_that_expands_without_end_stays_as_it_is)
{
    // Each parameter is a map from the one before to the one before.
    const char *start = "_D1fFHiiHQeQg";
    check(textf("%sZv", start), "f(int[int], int[int][int[int]])");
    for (int i = 0; i < 40; i++)
        start = textf("%sHQgQi", start);
    const char *symbol = textf("%sZv", start);
    check(symbol, symbol);
    check("_D3app4burnFmZv", "app.burn(ulong)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(copies_of_a_function_have_its_name),
        SCRATCH_TEST(other_dots_stay),
        SCRATCH_TEST(each_language),
        SCRATCH_TEST(ocaml),
        SCRATCH_TEST(haskell),
        SCRATCH_TEST(long_symbols_are_demangled),
        SCRATCH_TEST(a_symbol_that_expands_without_end_stays_as_it_is),
        SCRATCH_TEST(a_d_symbol_that_expands_without_end_stays_as_it_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
