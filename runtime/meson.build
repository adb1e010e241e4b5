runtime_needs = [source, profile, symbols, unwind]
runtime = declare_dependency(
  link_with: static_library(
    'runtime',
    'code.c',
    'erlang/erlang.c',
    'go/go.c',
    'go/goroutine.c',
    'jit/dump.c',
    'jit/files.c',
    'jit/jit.c',
    'jit/perf_map.c',
    'jit/reader.c',
    'jit/space.c',
    'labels/labels.c',
    'labels/scan.c',
    'runtimes.c',
    'sites.c',
    dependencies: runtime_needs,
  ),
  dependencies: runtime_needs,
)
