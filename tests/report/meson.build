foreach name : ['agreement', 'annotate', 'lock_views', 'measures', 'mine', 'reading', 'renames', 'views']
  program = executable(
    'test_' + name,
    'test_' + name + '.c',
    c_args: '-DHAS_CAPSTONE=@0@'.format(capstone.found().to_int()),
    dependencies: [report, support],
  )
  test(name, program, depends: sps, suite: 'report')
  if name == 'mine'
    test('rayon', program, args: 'long_*', depends: sps, suite: 'slow')
  endif
endforeach
