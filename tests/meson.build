# The time limits only end a hang: no test depends on the machine's speed.
add_test_setup(
  'default',
  is_default: true,
  timeout_multiplier: 10,
  env: {
    'DEBUGINFOD_URLS': '',
    'NODE_PATH': meson.project_source_root() / 'build/npm/node_modules',
    'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1',
  },
)

subdir('support')

subdir('base')
subdir('cases')
subdir('ring')
subdir('perf')
subdir('profile')
subdir('report')
subdir('tui')
subdir('lul')
subdir('unwind')
subdir('symbols')
subdir('end_to_end')
subdir('record')
subdir('packaging')
