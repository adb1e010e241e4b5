foreach name : ['commands', 'diff', 'merge', 'repeat', 'statistics']
  program = executable('test_' + name, 'test_' + name + '.c', dependencies: [report, support])
  test(name, program, depends: sps, suite: 'compare')
endforeach
