foreach name, suites : {'consumers': ['only_plain'], 'exports': [], 'folded_import': [], 'pgo': [], 'sharing': []}
  program = executable('test_' + name, 'test_' + name + '.c', dependencies: [profile, support])
  test(name, program, depends: [sps, probes], suite: ['export'] + suites)
endforeach
