fuzz_needs = [profile, report, ring, session, symbols, unwind]
fuzz_targets = static_library(
  'fuzz_targets',
  'fuzz_dwarf.c',
  'fuzz_events.c',
  'fuzz_java.c',
  'fuzz_markers.c',
  'fuzz_profile.c',
  'fuzz_python.c',
  'fuzz_symbols.c',
  'fuzz_trace.c',
  'fuzz_unwinding.c',
  'targets.c',
  java_image,
  mock_jvm,
  '../runtime/python/image.c',
  dependencies: fuzz_needs,
)

test(
  'findings',
  executable('test_findings', 'test_findings.c', link_with: fuzz_targets, dependencies: [fuzz_needs, support]),
  suite: 'fuzz',
)

# For ./dev fuzz, which builds with clang.
executable(
  'fuzzer',
  'fuzzer.c',
  'mutate_profile.c',
  link_args: '-fsanitize=fuzzer',
  link_with: fuzz_targets,
  dependencies: fuzz_needs,
  build_by_default: false,
)
