test('loop', executable('test_loop', 'test_loop.c', dependencies: [session, cmocka]), suite: 'session')
