run_cases = executable('run_cases', 'run_cases.c', dependencies: support)

foreach name : [
  'common',
  'instructions',
  'joins',
  'layouts',
  'mappings',
  'names',
]
  test(name, run_cases, args: files(name + '.ini'), depends: sps, priority: 1, suite: 'cases')
endforeach

test(
  'common_without_perf',
  run_cases,
  args: ['--without-perf', files('common.ini')],
  depends: sps,
  priority: 1,
  suite: 'cases',
)
