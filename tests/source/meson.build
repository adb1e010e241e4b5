# Profiled programs are built without sanitizers, which start threads and use ptrace.
plain = ['b_sanitize=none', 'b_coverage=false']
actor = executable(
  'actor',
  '../programs/actor.c',
  dependencies: dependency('threads'),
  override_options: plain,
)
each_call = executable(
  'each_call',
  '../programs/each_call.c',
  dependencies: dependency('threads'),
  override_options: plain,
)
refuse = executable('refuse', '../programs/refuse.c', override_options: plain)

observer_needs = declare_dependency(
  compile_args: '-DHELPER_DIR="@0@"'.format(meson.current_build_dir()),
  dependencies: [support, session],
)
observer = static_library('observer', 'observer.c', dependencies: observer_needs)

foreach name : [
  'calls',
  'ledger',
  'live',
  'queue',
  'reach',
  'refusals',
  'snapshot',
  'tracer',
  'wake_habits',
]
  test(
    name,
    executable('test_' + name, 'test_' + name + '.c', link_with: observer, dependencies: observer_needs),
    depends: [actor, each_call, refuse, sps],
    suite: 'source',
  )
endforeach
