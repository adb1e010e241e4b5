test('loop', executable('test_loop', 'test_loop.c', dependencies: [session, cmocka]), suite: 'session')
test(
  'service',
  executable('test_service', 'test_service.c', dependencies: [session, support]),
  depends: sps,
  suite: 'session',
)
