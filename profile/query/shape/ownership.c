#include "profile/query/shape/ownership.h"

#include <fnmatch.h>

#include "base/text.h"

// clang-format off

/** Globs for the names of binaries that are no program's own, wherever they lie. */
static const char *const runtime_modules[] = {
    "ld-*.so*", "ld.so*", "libc[.-]*", "libm[.-]*", "libmvec[.-]*", "libpthread[.-]*",
    "libdl[.-]*", "librt[.-]*", "libgcc_s.*", "libstdc++.*", "libc++*", "libunwind*", "libatomic.*",
    "libgomp*", "libomp.*", "libgfortran*", "libgphobos.*", "libgo.*", "libstd-*.so", "lib?san.*",
    "libubsan.*", "libjemalloc.*", "libtcmalloc*", "libmimalloc.*", "libsps*.so*", "libjvm.so",
    "libjli.so", "libjava.so", "libpython*", "libnode.*", "libruby*", "libperl.*", "python",
    "python[0-9]*", "node", "nodejs", "java", "ruby", "ruby[0-9]*", "perl", "perl5*", NULL,
};

/** Where a system's packages put their binaries. */
static const char *const system_folders[] = {
    "/usr/lib", "/usr/bin/", "/usr/sbin/", "/lib/", "/lib32/", "/lib64/", "/bin/", "/sbin/",
    "/nix/store/", "/gnu/store/", "/snap/", NULL,
};

/** Where a system's packages put their sources, and the names that Rust gives to its own. */
static const char *const system_sources[] = {
    "/usr/include/", "/usr/local/include/", "/usr/lib", "/usr/share/", "/usr/src/rustc",
    "/usr/bin/../", "/nix/store/", "/gnu/store/", "/rustc/", "/rust/deps/", NULL,
};

/** Parts of a path under which toolchains, package managers and projects keep others' code. */
static const char *const dependency_folders[] = {
    "/include/c++/", "/lib/gcc/", "/lib/clang/", "/sysroot/usr/", "/sysdeps/", "/lib/rustlib/",
    "/library/std/src/", "/library/core/src/", "/library/alloc/src/", "/library/stdarch/",
    "/cargo/registry/", "/.cargo/registry/", "/.cargo/git/", "/registry/src/", "/pkg/mod/",
    "/node_modules/", "/site-packages/", "/dist-packages/", "/lib/python2", "/lib/python3",
    "/lib/jvm/", "/gems/", "/.conan/", "/.conan2/", "/vcpkg/", "/vcpkg_installed/", "/_deps/",
    "/vendor/", "/third_party/", "/third-party/", "/thirdparty/", "/3rdparty/", NULL,
};

/** How the names of the standard libraries of C++, Rust, D, OCaml and Haskell begin. */
static const char *const standard_names[] = {
    "std::", "__gnu_cxx::", "__gnu_debug::", "__cxxabiv1::", "__pstl::", "std.", "core.", "rt.",
    "Stdlib.", "Camlinternal", "GHC.", NULL,
};

/** For code with no source: start-up code, allocators and well-known libraries. */
static const char *const library_names[] = {
    "__", "_IO_", "_dl_", "_int_", "_Unwind_", "operator new", "operator delete", "boost::",
    "absl::", "fmt::", "Eigen::", "tbb::", "nlohmann::", "google::", NULL,
};

/** Likewise, but whole: what is left of a C library that is linked in. */
static const char *const libc_functions[] = {
    "_start", "start_thread", "clone", "clone3", "malloc", "calloc", "realloc", "free", "cfree",
    "qsort", "qsort_r", "msort_with_tmp", "memcpy", "memmove", "memset", "memcmp", "strlen",
    "strcmp", "read", "write", "printf", "fprintf", "snprintf", NULL,
};

static const char *const rust_libraries[] = {
    "std", "core", "alloc", "hashbrown", "rayon", "rayon_core", "crossbeam_*", "tokio", "futures*",
    "parking_lot*", "serde*", "regex*", NULL,
};

/** The first parts of the paths of Go's standard packages. */
static const char *const go_packages[] = {
    "archive", "bufio", "bytes", "cmp", "compress", "container", "context", "crypto", "database",
    "debug", "embed", "encoding", "errors", "expvar", "flag", "fmt", "go", "hash", "html", "image",
    "index", "internal", "io", "iter", "log", "maps", "math", "mime", "net", "os", "path", "plugin",
    "reflect", "regexp", "runtime", "slices", "sort", "strconv", "strings", "sync", "syscall",
    "testing", "text", "time", "type", "type:*", "unicode", "unique", "vendor", "weak", NULL,
};

static const char *const go_assembly[] = { "*runtime/*.s", "*internal/bytealg/*.s", NULL };

/** Globs for the names that V8, HotSpot and CPython give to their own generated code. */
static const char *const runtime_code[] = {
    "Builtin*", "BytecodeHandler:*", "Stub:*", "Handler:*", "* node:*", "*(node:*", "Interpreter",
    "StubRoutines*", "*<frozen *", "*(<__array_function__ *", NULL,
};

static const char *const java_packages[] = {
    "java.", "javax.", "jdk.", "sun.", "com.sun.", "Ljava/", "Ljavax/", "Ljdk/", "Lsun/", NULL,
};

// clang-format on

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (starts_with(text, *prefixes))
            return true;
    return false;
}

static bool equals_any(const char *text, const char *const *texts)
{
    for (; *texts; texts++)
        if (strcmp(text, *texts) == 0)
            return true;
    return false;
}

static bool matches_any(const char *text, const char *const *globs)
{
    for (; *globs; globs++)
        if (fnmatch(*globs, text, 0) == 0)
            return true;
    return false;
}

/** How much of `path` leads into a folder of dependencies; 0 if it is in none. */
static size_t dependency_prefix(const char *path)
{
    size_t longest = 0;
    for (const char *const *folder = dependency_folders; *folder; folder++) {
        longest = MAX(longest, prefix_length(path, *folder + 1));
        for (const char *at = path; (at = strstr(at, *folder)); at++)
            longest = MAX(longest, (size_t)(at - path) + strlen(*folder));
    }
    return longest;
}

/** A project may itself lie in a folder called "vendor"; then its binary does too. */
static bool is_own_source(const char *file, const char *binary)
{
    size_t prefix = dependency_prefix(file);
    if (prefix)
        return strncmp(file, binary, prefix) == 0;
    // The assembly of Go's runtime has names with no package, and its toolchain may lie anywhere.
    if (matches_any(file, go_assembly))
        return false;
    // Under -trimpath, a Go module that was fetched has just its name and version.
    return !starts_with_any(file, system_sources) && (*file == '/' || !strstr(file, "@v"));
}

struct module_traits {
    bool is_foreign;
    /** Some of its own functions have source files. */
    bool has_sources;
    bool is_rust;
    bool is_go;
    /** For Rust: the start of the names of its own crates, or NULL. */
    char *crate;
};

struct function_traits {
    enum frame_kind kind;
    bool has_source;
    bool has_own_source;
};

static const char *path_of(const struct profile *profile, module_id module)
{
    return profile_string(profile, profile->modules.items[module].path);
}

static bool has_generated_code(const struct profile *profile)
{
    vector_for_each (frame, &profile->frames)
        if (frame->kind == FRAME_KIND_JIT || frame->kind == FRAME_KIND_INTERPRETED)
            return true;
    return false;
}

/** Where all the code came in packages, as clang's does, the program's libraries are its own. */
static void judge_modules(const struct profile *profile, struct module_traits *modules)
{
    SCOPED(free_guard) bool *is_packaged = xcalloc(profile->modules.count, sizeof *is_packaged);
    bool has_own_code = has_generated_code(profile);
    for (module_id id = 1; id < profile->modules.count; id++) {
        const char *path = path_of(profile, id), *name = profile_module_name(profile, id);
        bool is_library = strstr(name, ".so") || strstr(name, ".node");
        bool is_system = starts_with_any(path, system_folders);
        modules[id].is_foreign = matches_any(name, runtime_modules) ||
                                 strcmp(path, "[vdso]") == 0 || strcmp(path, "[jvm]") == 0;
        is_packaged[id] = is_library && (is_system || dependency_prefix(path));
        has_own_code |= module_is_file(profile, id) && !modules[id].is_foreign && !is_system &&
                        !is_packaged[id];
    }
    for (module_id id = 1; id < profile->modules.count; id++)
        modules[id].is_foreign |= is_packaged[id] && has_own_code;
}

/**
 * One source file of its own makes a function the program's: where inlined calls are unknown, its
 * other lines may lie in a library's header.
 */
static void read_frames(const struct profile *profile, struct function_traits *functions)
{
    // By file: the module that it was last judged for, plus one, and the verdict.
    SCOPED(free_guard) module_id *judged_for = xcalloc(profile->strings.count, sizeof *judged_for);
    SCOPED(free_guard) bool *is_own = xcalloc(profile->strings.count, sizeof *is_own);
    vector_for_each (frame, &profile->frames) {
        for (size_t i = 0; i < frame->place_count; i++) {
            const struct profile_place *place = &profile->places.items[frame->first_place + i];
            struct function_traits *function = &functions[place->function];
            if (place->label_site)
                function->kind = FRAME_KIND_LABEL;
            else if (i == 0 || !frame_kind_is_state(frame->kind))
                function->kind = frame->kind;
            if (!place->file)
                continue;
            if (judged_for[place->file] != frame->module + 1)
                is_own[place->file] = is_own_source(profile_string(profile, place->file),
                                                    path_of(profile, frame->module));
            judged_for[place->file] = frame->module + 1;
            function->has_source = true;
            function->has_own_source |= is_own[place->file];
        }
    }
}

static bool is_standard_go(const char *name)
{
    // "runtime.main", "net/http.Serve" and "example.com/app.Run".
    size_t slash = strcspn(name, "/("), dot = strcspn(name, ".");
    SCOPED(free_guard) char *first = xstrndup(name, name[slash] == '/' ? slash : dot);
    return name[dot] && matches_any(first, go_packages);
}

/** The crate that a Rust path begins with, past any "<&mut dyn ". The caller frees it. */
static char *crate_of(const char *path)
{
    for (size_t skipped = 1; skipped; path += skipped)
        skipped = strspn(path, "<&*[(") ?: prefix_length(path, "mut ") ?: prefix_length(path, "dyn ");
    size_t length = strcspn(path, ": <>");
    return xstrndup(path, starts_with(path + length, "::") ? length : 0);
}

static bool is_own_crate(const char *path, const char *own)
{
    SCOPED(free_guard) char *crate = crate_of(path);
    if (!own)
        return *crate && !matches_any(crate, rust_libraries);
    return starts_with(crate, own) && (!crate[strlen(own)] || crate[strlen(own)] == '_');
}

/** A method is the program's if its type is, or its trait. */
static bool is_own_rust(const char *name, const char *own_crate)
{
    const char *as = *name == '<' ? strstr(name, " as ") : strstr(name, "<impl ");
    return is_own_crate(name, own_crate) ||
           (as && is_own_crate(strchr(as + 1, ' ') + 1, own_crate));
}

/** A program's crate is the one that has main(), or that its binary is named after. */
static void look_for_crate(struct module_traits *module, const char *binary, const char *name)
{
    SCOPED(free_guard) char *crate = crate_of(name);
    size_t stem = strcspn(crate, "_");
    bool has_main = starts_with(name, crate) && starts_with(name + strlen(crate), "::main") &&
                    strchr(":", name[strlen(crate) + strlen("::main")]);
    bool is_namesake = strncmp(crate, binary, stem) == 0 && strchr("-_", binary[stem]);
    if (stem && (has_main || is_namesake) && !matches_any(crate, rust_libraries))
        module->crate = xstrndup(crate, stem);
}

static void read_names(const struct profile *profile, const char *const *names,
                       const struct function_traits *functions, struct module_traits *modules)
{
    for (function_id id = 0; id < profile->functions.count; id++) {
        struct module_traits *module = &modules[profile->functions.items[id].module];
        const char *name = names[id] + (*names[id] == '<');
        module->is_rust |= starts_with(name, "std::rt::") || starts_with(name, "std::sys::") ||
                           starts_with(name, "std::sys_common::");
        module->is_go |= starts_with(name, "runtime.");
        module->has_sources |= functions[id].has_own_source &&
                               functions[id].kind == FRAME_KIND_NATIVE &&
                               !starts_with_any(name, standard_names);
    }
    for (function_id id = 0; id < profile->functions.count; id++) {
        module_id in = profile->functions.items[id].module;
        if (modules[in].is_rust && !modules[in].crate)
            look_for_crate(&modules[in], profile_module_name(profile, in), names[id]);
    }
}

static bool is_own_native(const char *name, const struct function_traits *function,
                          const struct module_traits *module)
{
    if (module->is_foreign || starts_with_any(name, standard_names) || strstr(name, "@plt"))
        return false;
    if (module->is_go && is_standard_go(name))
        return false;
    if (function->has_source)
        return function->has_own_source;
    if (module->is_rust)
        return is_own_rust(name, module->crate);
    // Beside code that has debug information, it came from a static library.
    return !module->has_sources && !starts_with_any(name, library_names) &&
           !equals_any(name, libc_functions);
}

/** HotSpot puts a method's type before its name. */
static bool is_standard_java(const char *name)
{
    const char *blank = memrchr(name, ' ', strcspn(name, "("));
    return starts_with_any(blank ? blank + 1 : name, java_packages);
}

static bool is_own(const char *name, const struct function_traits *function,
                   const struct module_traits *module)
{
    switch (function->kind) {
    case FRAME_KIND_NATIVE:
        return is_own_native(name, function, module);
    case FRAME_KIND_JIT:
    case FRAME_KIND_INTERPRETED:
        return !module->is_foreign && !matches_any(name, runtime_code) && !is_standard_java(name) &&
               !dependency_prefix(name) && (!function->has_source || function->has_own_source);
    case FRAME_KIND_KERNEL:
    case FRAME_KIND_IN_KERNEL:
        return false;
    default:
        return true;
    }
}

bool *find_own_functions(const struct profile *profile, const char *const *names)
{
    SCOPED(free_guard)
    struct module_traits *modules = xcalloc(profile->modules.count, sizeof *modules);
    SCOPED(free_guard)
    struct function_traits *functions = xcalloc(profile->functions.count, sizeof *functions);
    judge_modules(profile, modules);
    read_frames(profile, functions);
    read_names(profile, names, functions, modules);

    bool *own = xcalloc(profile->functions.count, sizeof *own);
    for (function_id id = 0; id < profile->functions.count; id++)
        own[id] = is_own(names[id], &functions[id], &modules[profile->functions.items[id].module]);
    for (module_id id = 0; id < profile->modules.count; id++)
        free(modules[id].crate);
    return own;
}
