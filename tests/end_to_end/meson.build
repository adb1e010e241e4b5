foreach name : [
  'bad_input',
  'cfi',
  'import',
  'launch',
  'lifetime',
  'real_programs',
  'shares',
  'unsampled',
  'wall',
]
  program = executable('test_' + name, 'test_' + name + '.c', dependencies: [profile, support])
  test(name, program, depends: [sps, sps_top], priority: 1, suite: 'end_to_end')
endforeach

subdir('in_guest')
