# The time limits only end a hang: no test depends on the machine's speed.
add_test_setup(
  'default',
  is_default: true,
  timeout_multiplier: 10,
  exclude_suites: ['in_guest'], # for ./dev test-vm alone: they need a machine of their own
  env: {
    'DEBUGINFOD_URLS': '',
    'NODE_PATH': meson.project_source_root() / 'build/npm/node_modules',
    'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1',
    'XDG_CACHE_HOME': meson.current_build_dir(),
  },
)

# ./dev test and ./dev test-sanitized both run each test, unless it is in one of these suites too.
#   slow        a campaign or a second browser, which only ./dev test-sanitized runs
#   only_plain  a browser or a shell does the work, or the sanitizers would spoil what it measures
# A test that takes more than five seconds has a priority, so that no core waits for it at the end.

subdir('support')

subdir('base')
subdir('cases')
subdir('ring')
subdir('source')
subdir('replay')
subdir('perf')
subdir('profile')
subdir('report')
subdir('compare')
subdir('page')
subdir('tui')
subdir('lul')
subdir('unwind')
subdir('symbols')
subdir('runtime')
subdir('java')
subdir('end_to_end')
subdir('record')
subdir('session')
subdir('memory')
subdir('flight')
subdir('faults')
subdir('safety')
subdir('trace')
subdir('heap')
subdir('packaging')
subdir('manual')
subdir('export')
subdir('push')
subdir('fuzz')
