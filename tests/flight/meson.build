# Profiled programs are built without sanitizers, and keep their frames as the sources show them.
flight_programs = [sps, libsps.get_shared_lib(), libsps.get_static_lib(), refuse]
foreach name : ['churn', 'fate', 'marking', 'own_profile']
  flight_programs += executable(
    name,
    '../programs' / name + '.c',
    c_args: '-Wno-missing-prototypes',
    link_with: name == 'fate' ? [] : libsps.get_shared_lib(),
    dependencies: dependency('threads'),
    override_options: ['b_sanitize=none', 'b_coverage=false', 'optimization=2'],
  )
endforeach

foreach name, needs : {
  'dumps': profile,
  'flight_memory': perf,
  'from_environment': [],
  'labels': [],
  'library': perf,
  'marker_rescue': record,
  'markers': [],
  'own_frames': session,
  'pause': record,
  'rates': perf,
  'self': [],
}
  program = executable(
    'test_' + name,
    'test_' + name + '.c',
    'helpers.c',
    c_args: '-DBUILD_DIR="@0@"'.format(meson.project_build_root()),
    dependencies: [needs, support],
  )
  # A sanitizer holds on to freed memory, and the library is never built with one.
  suites = name in ['flight_memory', 'library'] ? ['flight', 'only_plain'] : 'flight'
  test(name, program, depends: flight_programs, suite: suites)
  if name == 'rates'
    test('highest_rate', program, args: 'highest', depends: flight_programs, suite: 'in_guest')
  endif
endforeach
