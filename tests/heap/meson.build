foreach name : ['heap', 'heap_log']
  program = executable(
    'test_' + name,
    'test_' + name + '.c',
    c_args: '-DHOOKS="@0@"'.format(heap_hooks.full_path()),
    dependencies: [profile, support],
  )
  test(name, program, depends: [sps, sps_top, heap_hooks], suite: 'heap')
endforeach
test(
  'heap_ledger',
  executable(
    'test_heap_ledger',
    '../../libsps/heap/shadow.c',
    'test_heap_ledger.c',
    dependencies: replay,
  ),
  suite: 'heap',
)
