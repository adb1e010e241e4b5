lul = declare_dependency(
  link_with: static_library(
    'lul',
    'entry.c',
    'expression.c',
    'index.c',
    'pool.c',
    'program.c',
    'table.c',
    dependencies: base,
  ),
  dependencies: base,
)
