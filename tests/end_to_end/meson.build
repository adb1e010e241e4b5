foreach name : [
  'bad_input',
  'cfi',
  'import',
  'launch',
  'lifetime',
  'locks',
  'real_programs',
  'unsampled',
  'wall',
]
  program = executable('test_' + name, 'test_' + name + '.c', dependencies: [profile, support])
  test(name, program, depends: [sps, sps_top], priority: 1, suite: 'end_to_end')
endforeach

subdir('in_guest')
