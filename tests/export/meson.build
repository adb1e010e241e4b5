foreach name, suites : {'consumers': ['only_plain'], 'exports': [], 'folded_import': []}
  program = executable('test_' + name, 'test_' + name + '.c', dependencies: [profile, support])
  test(name, program, depends: sps, suite: ['export'] + suites)
endforeach
