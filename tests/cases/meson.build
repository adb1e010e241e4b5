run_cases = executable('run_cases', 'run_cases.c', dependencies: support)

# Joins can go wrong in one way if sps is quick, and in another if it is slow, so both builds run.
foreach name, suites : {
  'common': [],
  'instructions': ['only_sanitized'],
  'joins': [],
  'layouts': ['only_sanitized'],
  'mappings': ['only_sanitized'],
  'names': ['only_sanitized'],
}
  test(name, run_cases, args: files(name + '.ini'), depends: sps, priority: 1, suite: ['cases'] + suites)
endforeach

test(
  'common_without_perf',
  run_cases,
  args: ['--without-perf', files('common.ini')],
  env: {'CASE_FLAGS': '-DTURNS=1500000000L'}, # for the cases with shares: ptrace takes few samples
  depends: sps,
  priority: 1,
  suite: ['cases', 'only_sanitized'],
)

if host_machine.cpu_family() == 'aarch64'
  test('aarch64', run_cases, args: files('aarch64.ini'), depends: sps, suite: 'cases')
  foreach name : ['common', 'instructions', 'joins', 'layouts', 'mappings']
    test(
      name + '_signed',
      run_cases,
      args: files(name + '.ini'),
      depends: sps,
      env: {'CASE_FLAGS': '-mbranch-protection=standard'},
      suite: 'cases',
    )
  endforeach
endif
