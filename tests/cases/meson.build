run_cases = executable('run_cases', 'run_cases.c', dependencies: support)

foreach name : ['common', 'functions', 'instructions', 'joins', 'layouts', 'mappings', 'moved', 'names']
  test(name, run_cases, args: files(name + '.ini'), depends: sps, priority: 1, suite: 'cases')
endforeach

test(
  'common_without_perf',
  run_cases,
  args: ['--without-perf', files('common.ini')],
  env: {'CASE_FLAGS': '-DTURNS=1500000000L'}, # for the cases with shares: ptrace takes few samples
  depends: sps,
  priority: 1,
  suite: 'cases',
)

if host_machine.cpu_family() == 'aarch64'
  test('aarch64', run_cases, args: files('aarch64.ini'), depends: sps, suite: 'cases')
  foreach name : ['common', 'functions', 'instructions', 'joins', 'layouts', 'mappings']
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
