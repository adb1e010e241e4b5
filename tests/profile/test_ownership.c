// Which functions --mine takes for the program's own.
#include "profile/query/query.h"
#include "tests/profile/sketch.h"
#include "tests/test.h"

struct function {
    bool is_own;
    const char *module;
    const char *name;
    /** Of each of its places, parted by blanks. */
    const char *files;
};

static module_id module_at(struct profile *profile, const char *path)
{
    for (module_id id = 0; id < profile->modules.count; id++)
        if (strcmp(profile_string(profile, profile->modules.items[id].path), path) == 0)
            return id;
    return profile_add_module(profile, path, "");
}

static function_id add_function(struct profile *profile, const struct function *function)
{
    module_id module = module_at(profile, function->module);
    function_id id = profile_intern_function(profile, function->name, module);
    SCOPED(free_guard) char *files = xstrdup(function->files);
    for (char *rest = files; rest;) {
        struct profile_place place = { id, profile_intern_string(profile, strsep(&rest, " ")),
                                       .line = 1 };
        frame_id frame = profile_add_frame(profile, FRAME_KIND_NATIVE, module, 0, 0);
        profile_name_frame(profile, frame, &place, 1);
        profile->frames.items[frame].kind = profile_infer_frame_kind(profile, frame);
    }
    return id;
}

static void check(const struct function *functions, size_t count)
{
    SCOPED(profile_guard) struct profile *profile = profile_create();
    SCOPED(vector_guard) struct u32_vector ids = { 0 };
    for (size_t i = 0; i < count; i++)
        vector_push(&ids, add_function(profile, &functions[i]));
    for (int full = 0; full < 2; full++) {
        SCOPED(query_deinit) struct query query;
        query_init(&query, profile, (struct name_style){ .full = full });
        names_update(&query.names);
        SCOPED(free_guard) bool *is_own = query_own_functions(&query);
        for (size_t i = 0; i < count; i++)
            if (is_own[ids.items[i]] != functions[i].is_own)
                fail_msg("%s is%s the program's own", functions[i].name,
                         functions[i].is_own ? "" : " not");
    }
}

#define CHECK(...)                                                                                 \
    check((const struct function[]){ __VA_ARGS__ },                                                \
          sizeof((const struct function[]){ __VA_ARGS__ }) / sizeof(struct function))

#define APP "/home/me/app/build/app"
#define LIBS "/usr/lib/x86_64-linux-gnu/"

TEST(goes_by_source_files_where_there_are_any)
{
    CHECK(
        { true, APP, "main", "/home/me/app/main.cc" },
        { true, APP, "std::vector<int> load<int>(int)", "src/load.h" },
        { true, APP, "not_split_by_inlining", "/usr/include/c++/12/vector /home/me/app/a.cc" },
        { false, APP, "void std::sort<int*>(int*, int*)", "/home/me/app/main.cc" },
        { false, APP, "boost::f()", "/usr/include/boost/f.hpp" },
        { false, APP, "g()", "/opt/conda/x86_64-conda-linux-gnu/include/c++/13/bits/g.h" },
        { false, APP, "json::parse()", "/home/me/app/build/_deps/json-src/json.hpp" },
        { false, APP, "deflate", "third_party/zlib/deflate.c" },
        { false, APP, "from_a_static_library", "" }, { false, APP, "_start", "" },
        { true, "/home/me/app/build/libcore.so", "own_library", "" },
        { false, LIBS "libz.so.1", "inflate", "./inflate.c" },
        { false, "/opt/toolchain/lib/libstdc++.so.6", "operator new(unsigned long)", "new_op.cc" },
        { false, "[vdso]", "clock_gettime", "" }, { false, KERNEL_NAME, "do_syscall_64", "" },
        { false, "", KERNEL_NAME, "" }, { true, "", "[blocked: read]", "" });
}

TEST(knows_the_standard_libraries_of_ocaml_and_haskell)
{
    CHECK({ true, APP, "App.fib", "/home/me/app/app.ml" },
          { false, APP, "Stdlib.List.fold_left", "/build/ocaml/stdlib/list.ml" },
          { false, APP, "CamlinternalFormat.make_printf", "camlinternalFormat.ml" });
    CHECK({ true, APP, "Main.fib", "" }, { false, APP, "GHC.Base.map", "" });
}

TEST(takes_a_project_for_its_own_in_whatever_folder)
{
    CHECK({ true, "/src/vendor/app/app", "main", "/src/vendor/app/main.c" },
          { false, "/src/vendor/app/app", "parse", "/src/vendor/app/vendor/parse.c" });
}

TEST(goes_by_names_where_there_are_no_sources)
{
    CHECK({ true, APP, "main", "" }, { true, APP, "app::Parser::run()", "" },
          { false, APP, "_start", "" }, { false, APP, "memcpy@plt", "" },
          { false, APP, "malloc", "" }, { true, APP, "malloc_all", "" },
          { false, APP, "std::vector<int>::push_back(int const&)", "" },
          { false, APP, "__gnu_cxx::__ops::f()", "" }, { false, APP, "boost::asio::run()", "" });
}

TEST(knows_rust_with_and_without_sources)
{
    CHECK({ true, APP, "parser::run", "/home/me/app/parser/src/lib.rs" },
          { false, APP, "std::rt::lang_start", "/rustc/5980/library/std/src/rt.rs" },
          { false, APP, "core::ptr::write", "/usr/src/rustc-1.63.0/library/core/src/ptr/mod.rs" },
          { false, APP, "rayon::join", "/usr/share/cargo/registry/rayon-1.6.1/src/join.rs" },
          { false, APP, "rand::gen", "/home/me/.cargo/registry/src/index/rand-0.8.5/src/rng.rs" },
          { false, APP, "core::mem::swap", "/build/rustc-1.63.0/library/core/src/mem/mod.rs" },
          { false, APP, "main", "" });
    CHECK({ true, APP, "app::work::h0123456789abcdef", "" }, { true, APP, "app_core::parse", "" },
          { true, APP, "<app::Tree as core::fmt::Display>::fmt", "" },
          { true, APP, "<alloc::vec::Vec<T> as app::Sum>::sum", "" },
          { true, APP, "app::sum::<impl core::ops::Add for app::Money>::add", "" },
          { false, APP, "std::sys::unix::thread::Thread::new::thread_start", "" },
          { false, APP, "core::ptr::drop_in_place<app::Tree>", "" },
          { false, APP, "<rayon::iter::Map<app::F> as rayon::iter::Drive>::drive", "" },
          { false, APP, "apple::peel", "" });
    CHECK({ true, "/tmp/a.out", "tool::main::{{closure}}", "" },
          { false, "/tmp/a.out", "std::rt::lang_start", "" },
          { false, "/tmp/a.out", "rand::gen", "" });
    CHECK({ true, "/tmp/a.out", "tool::work", "" },
          { false, "/tmp/a.out", "std::rt::lang_start", "" },
          { false, "/tmp/a.out", "rayon_core::join", "" });
}

TEST(knows_go_wherever_its_toolchain_lies)
{
    CHECK({ true, APP, "main.main", "/home/me/app/main.go" },
          { true, APP, "go.example.com/app/net.(*Conn).Read", "go.example.com/app/net/conn.go" },
          { false, APP, "runtime.main", "/home/me/sdk/go/src/runtime/proc.go" },
          { false, APP, "aeshashbody", "/home/me/sdk/go/src/runtime/asm_amd64.s" },
          { false, APP, "net/http.(*conn).serve", "net/http/server.go" },
          { false, APP, "example.com/dep.F", "/home/me/go/pkg/mod/example.com/dep@v1.0.0/f.go" },
          { false, APP, "example.com/dep.G", "example.com/dep@v1.0.0/g.go" });
}

TEST(takes_the_libraries_of_a_packaged_program_for_its_own)
{
    CHECK({ true, "/usr/lib/llvm-14/bin/clang", "main", "" },
          { true, LIBS "libLLVM-14.so.1", "llvm::PassManager::run()", "" },
          { false, LIBS "libc.so.6", "malloc", "" });
}

TEST(tells_a_script_from_its_runtime)
{
    CHECK({ true, JIT_NAME, "JS:*fib /home/me/app.js:2:19", "" },
          { false, JIT_NAME, "JS:*map /home/me/node_modules/lodash/map.js:1:1", "" },
          { false, JIT_NAME, "JS:~emit node:events:1:1", "" },
          { false, JIT_NAME, "Builtin:ArrayMap", "" },
          { true, JIT_NAME, "int app.Main.fib(int)", "" },
          { false, JIT_NAME, "java.lang.Object java.util.HashMap.get(java.lang.Object)", "" },
          { true, JIT_NAME, "java.lang.String app.Main.name(int, java.lang.String)", "" },
          { false, "/usr/bin/node", "v8::internal::Invoke", "" },
          { false, LIBS "libuv.so.1", "uv_run", "" });
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(goes_by_source_files_where_there_are_any),
        cmocka_unit_test(knows_the_standard_libraries_of_ocaml_and_haskell),
        cmocka_unit_test(takes_a_project_for_its_own_in_whatever_folder),
        cmocka_unit_test(goes_by_names_where_there_are_no_sources),
        cmocka_unit_test(knows_rust_with_and_without_sources),
        cmocka_unit_test(knows_go_wherever_its_toolchain_lies),
        cmocka_unit_test(takes_the_libraries_of_a_packaged_program_for_its_own),
        cmocka_unit_test(tells_a_script_from_its_runtime),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
