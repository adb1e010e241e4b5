foreach name : ['annotate', 'views']
  program = executable(
    'test_' + name,
    'test_' + name + '.c',
    c_args: '-DHAS_CAPSTONE=@0@'.format(capstone.found().to_int()),
    dependencies: [profile, support],
  )
  test(name, program, depends: sps, suite: 'report')
endforeach
