foreach name, needs : {
  'excerpts': session,
  'history': profile,
  'new_stacks': session,
  'retention': session,
  'tables': profile,
  'thinning': profile,
}
  program = executable('test_' + name, 'test_' + name + '.c', dependencies: [needs, support])
  test(name, program, suite: 'memory')
endforeach
