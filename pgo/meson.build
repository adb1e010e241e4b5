pgo_needs = [profile, symbols, unwind]
pgo = declare_dependency(
  link_with: static_library(
    'pgo',
    'binary.c',
    'blocks.c',
    'bolt.c',
    'llvm_sample.c',
    'pgo.c',
    dependencies: pgo_needs,
  ),
  dependencies: pgo_needs,
)
