oracle = executable(
  'test_oracle',
  'mapped_code.c',
  'stepper.c',
  'test_oracle.c',
  dependencies: [perf, support, unwind],
)
test('oracle', oracle, priority: 2, suite: 'unwind')
test('long_oracle', oracle, args: 'long_*', priority: 2, suite: 'slow')

foreach name : ['unwinder', 'x86_decode']
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: [support, unwind]), suite: 'unwind')
endforeach

# These test the unwinder of AArch64 on any host.
foreach name, helpers : {'emulated': ['emulator.c'], 'runtimes': []}
  sources = ['foreign_program.c', 'test_' + name + '.c'] + helpers
  test(name, executable('test_' + name, sources, dependencies: [runtime, support]), suite: 'unwind')
endforeach
