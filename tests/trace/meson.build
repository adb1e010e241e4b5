foreach name, only : {
  'trace_calls': [],
  'trace_control': 'only_plain',
  'trace_faults': [],
  'trace_memory': 'only_plain', # a sanitizer holds on to freed memory
}
  program = executable(
    'test_' + name,
    'test_' + name + '.c',
    'helpers.c',
    c_args: '-DBUILD_DIR="@0@"'.format(meson.project_build_root()),
    dependencies: [perf, profile, support],
  )
  test(name, program, depends: [sps, probes, libsps.get_shared_lib()], suite: ['trace', only])
endforeach
