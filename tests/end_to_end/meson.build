foreach name : [
  'bad_input',
  'cfi',
  'import',
  'launch',
  'lifetime',
  'locks',
  'real_programs',
  'shares',
  'unsampled',
  'wall',
]
  program = executable('test_' + name, 'test_' + name + '.c', dependencies: [profile, support])
  # A user's recordings share the memory that may be locked, and `shares` has none to spare.
  alone = name == 'shares'
  test(name, program, depends: [sps, sps_top], priority: 1, is_parallel: not alone, suite: 'end_to_end')
endforeach

subdir('in_guest')
