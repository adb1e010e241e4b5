symbols_needs = [module, cc.find_library('iberty', has_headers: 'libiberty/demangle.h')]
symbols = declare_dependency(
  link_with: static_library(
    'symbols',
    'demangle.c',
    'dynamic.c',
    'fields.c',
    'jit_code.c',
    'jit_dump.c',
    'jit_perf_map.c',
    'jit_reader.c',
    'jit_space.c',
    'plt.c',
    'symbol_table.c',
    'symbolizer.c',
    dependencies: symbols_needs,
  ),
  dependencies: symbols_needs,
)
