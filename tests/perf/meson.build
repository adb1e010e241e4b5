foreach name : ['data', 'decode', 'doctor', 'overlap', 'plan', 'process_filter', 'sampler']
  test(
    name,
    executable('test_' + name, 'test_' + name + '.c', link_with: observer, dependencies: observer_needs),
    depends: [actor, refuse, sps],
    suite: 'perf',
  )
endforeach
