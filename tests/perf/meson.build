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
  'written_data',
  executable('test_written_data', 'test_written_data.c', 'perf_file.c', dependencies: support),
  depends: sps,
  suite: 'perf',
)
foreach name : ['accounting', 'weights']
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: [perf, cmocka]), suite: 'perf')
endforeach

test(
  'events',
  executable('test_events', 'test_events.c', dependencies: [perf, replay]),
  depends: sps,
  suite: 'perf',
)
