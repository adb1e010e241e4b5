foreach name : ['counters', 'many_cpus', 'paranoid', 'services', 'whole_machine']
  program = executable('test_' + name, 'test_' + name + '.c', dependencies: [perf, support])
  test(name, program, depends: [sps, sps_top], suite: 'in_guest')
endforeach
