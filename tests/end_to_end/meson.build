foreach name : [
  'bad_input',
  'cfi',
  'import',
  'launch',
  'lifetime',
  'real_programs',
  'unsampled',
  'wall',
]
  program = executable('test_' + name, 'test_' + name + '.c', dependencies: support)
  suites = ['end_to_end'] + (name in ['import', 'lifetime', 'real_programs'] ? ['only_sanitized'] : [])
  test(name, program, depends: [sps, sps_top], priority: 1, suite: suites)
endforeach

subdir('in_guest')
