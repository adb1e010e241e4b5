test('ring', executable('test_ring', 'test_ring.c', dependencies: [ring, cmocka]), suite: 'ring')
