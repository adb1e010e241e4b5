test(
  'recorder',
  executable('test_recorder', 'test_recorder.c', dependencies: replay),
  suite: 'record',
)
test(
  'footprints',
  executable('test_footprints', 'test_footprints.c', dependencies: replay),
  suite: 'record',
)
test(
  'holdings',
  executable('test_holdings', 'test_holdings.c', dependencies: [record, support]),
  suite: 'record',
)
foreach name : ['attach', 'attached_code', 'descendants']
  test(
    name,
    executable('test_' + name, 'test_' + name + '.c', dependencies: support),
    depends: sps,
    suite: 'record',
  )
endforeach
test(
  'backlog',
  executable('test_backlog', 'test_backlog.c', dependencies: [session, support]),
  depends: sps,
  suite: 'record',
)
test(
  'stack_base',
  executable('test_stack_base', 'test_stack_base.c', dependencies: [session, support]),
  depends: sps,
  suite: 'record',
)
test(
  'exit',
  executable('test_exit', 'test_exit.c', dependencies: [session, support]),
  depends: sps,
  suite: 'record',
)
test(
  'tail_calls',
  executable('test_tail_calls', 'test_tail_calls.c', dependencies: [record, support]),
  suite: 'record',
)
test(
  'mappings',
  executable('test_mappings', 'test_mappings.c', dependencies: [record, support]),
  suite: 'record',
)
