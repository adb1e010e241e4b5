foreach name : ['expression', 'table']
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: [lul, cmocka]), suite: 'lul')
endforeach

test(
  'libdwarf',
  executable('test_libdwarf', 'test_libdwarf.c', dependencies: [unwind, libdwarf, cmocka]),
  suite: 'lul',
)
