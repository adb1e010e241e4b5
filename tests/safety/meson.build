foreach name, needs : {
  'paths': symbols,
}
  program = executable(
    'test_' + name,
    'test_' + name + '.c',
    c_args: '-DBUILD_DIR="@0@"'.format(meson.project_build_root()),
    dependencies: [needs, support],
  )
  test(name, program, depends: [sps, libsps.get_shared_lib()], suite: 'safety')
endforeach
