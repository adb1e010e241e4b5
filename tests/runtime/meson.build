foreach name : ['generated_code', 'jit']
  program = executable('test_' + name, 'test_' + name + '.c', dependencies: [runtime, support])
  test(name, program, suite: 'runtime')
endforeach

test(
  'advice',
  executable('test_advice', 'test_advice.c', dependencies: support),
  depends: sps,
  suite: 'runtime',
)

subdir('python')
