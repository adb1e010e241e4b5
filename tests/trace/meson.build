foreach name : ['trace_calls', 'trace_control', 'trace_faults', 'trace_memory']
  program = executable(
    'test_' + name,
    'test_' + name + '.c',
    'helpers.c',
    c_args: '-DBUILD_DIR="@0@"'.format(meson.project_build_root()),
    dependencies: [perf, support],
  )
  # A sanitizer holds on to freed memory.
  only = {'trace_calls': 'only_sanitized', 'trace_memory': 'only_plain'}.get(name, [])
  test(name, program, depends: [sps, probes, libsps.get_shared_lib()], suite: ['trace', only])
endforeach
