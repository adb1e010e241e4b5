symbols_needs = [module, cc.find_library('iberty', has_headers: 'libiberty/demangle.h')]
symbols = declare_dependency(
  link_with: static_library(
    'symbols',
    'demangle.c',
    'dynamic.c',
    'plt.c',
    'symbol_table.c',
    'symbolizer.c',
    dependencies: symbols_needs,
  ),
  dependencies: symbols_needs,
)
