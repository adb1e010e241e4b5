foreach name, needs : {
  'limits': [lul, perf, runtime],
  'load': profile,
  'paths': symbols,
}
  program = executable(
    'test_' + name,
    'test_' + name + '.c',
    c_args: '-DBUILD_DIR="@0@"'.format(meson.project_build_root()),
    link_with: lookups,
    dependencies: [needs, support],
  )
  test(name, program, depends: [sps, libsps.get_shared_lib()], suite: 'safety')
endforeach
