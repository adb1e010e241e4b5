foreach name : ['data', 'decode', 'doctor', 'overlap', 'plan', 'process_filter', 'sampler']
  test(
    name,
    executable(
      'test_' + name,
      'test_' + name + '.c',
      link_args: name == 'sampler' ? '-Wl,--wrap=attr_open,--wrap=drain_watches' : [],
      link_with: observer,
      dependencies: observer_needs,
    ),
    depends: [actor, refuse, sps],
    suite: 'perf',
  )
endforeach
test(
  'accounting',
  executable('test_accounting', 'test_accounting.c', dependencies: [perf, cmocka]),
  suite: 'perf',
)
