if curl.found()
  program = executable('test_push', 'test_push.c', dependencies: [push, support])
  test('push', program, depends: sps, priority: 1, suite: 'push')
endif
