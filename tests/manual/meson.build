manual_reader = declare_dependency(
  link_with: static_library('manual', 'markdown.c', 'vetting.c', dependencies: [cli, support]),
  dependencies: [cli, support],
)

test('manual', executable('test_manual', 'test_manual.c', dependencies: manual_reader), suite: 'manual')

test(
  'manual_commands',
  executable(
    'test_manual_commands',
    'test_manual_commands.c',
    '../tui/tmux.c',
    c_args: '-DBUILD_DIR="@0@"'.format(meson.project_build_root()),
    dependencies: manual_reader,
  ),
  depends: [sps, sps_top, heap_hooks, probes, libsps.get_shared_lib()],
  suite: ['manual', 'slow'],
  priority: 1,
  timeout: 120,
)
