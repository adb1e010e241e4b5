replay = declare_dependency(
  link_with: static_library(
    'replay',
    'capture.c',
    'replay.c',
    'tape.c',
    link_with: observer,
    dependencies: observer_needs,
  ),
  dependencies: observer_needs,
)

foreach name : ['capture', 'machines', 'processes', 'stalls', 'waits']
  test(
    'replay_' + name,
    executable('test_' + name, 'test_' + name + '.c', dependencies: replay),
    depends: sps,
    suite: 'replay',
  )
endforeach
