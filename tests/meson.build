# The time limits only end a hang: no test depends on the machine's speed.
add_test_setup(
  'default',
  is_default: true,
  timeout_multiplier: 10,
  # in_guest is for ./dev test-vm: it needs a machine of its own. slow is for .ci/run.
  exclude_suites: ['in_guest', 'slow'],
  env: {
    'DEBUGINFOD_URLS': '',
    'NODE_PATH': meson.project_source_root() / 'build/npm/node_modules',
    'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1',
    'XDG_CACHE_HOME': meson.current_build_dir(),
  },
)

# ./dev test runs each test in a plain build and under the sanitizers, unless it is in one of these
# suites too. They are for tests whose time goes into other programs.
#   only_sanitized  compilers, oracles or the profiled program do most of the work,
#                   and sps the same in either build
#   only_plain      a browser or a shell does, and other tests have the sanitizers see sps's part
# A test that takes more than five seconds has a priority, so that no core waits for it at the end.

subdir('support')

subdir('base')
subdir('cases')
subdir('ring')
subdir('source')
subdir('perf')
subdir('replay')
subdir('profile')
subdir('report')
subdir('page')
subdir('tui')
subdir('lul')
subdir('unwind')
subdir('symbols')
subdir('runtime')
subdir('end_to_end')
subdir('record')
subdir('session')
subdir('memory')
subdir('flight')
subdir('faults')
subdir('safety')
subdir('trace')
subdir('packaging')
subdir('export')
subdir('push')
subdir('fuzz')
