foreach name : ['containers', 'cursor', 'text', 'units']
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: [base, cmocka]), suite: 'base')
endforeach
