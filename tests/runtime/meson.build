foreach name : ['generated_code', 'jit']
  program = executable('test_' + name, 'test_' + name + '.c', dependencies: [runtime, support])
  test(name, program, suite: 'runtime')
endforeach
