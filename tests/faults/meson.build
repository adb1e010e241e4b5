# With SPS_FAULTS=all in the environment, each campaign runs whole: see docs/internals/testing.md.
unsanitized = ['b_sanitize=none', 'b_coverage=false', 'debug=true', 'optimization=1']
ordeal_programs = [
  sps,
  sps_top,
  probes,
  # Static, so that no debug file of libc's adds its many allocations.
  executable(
    'survivor',
    '../programs/survivor.c',
    c_args: '-Wno-missing-prototypes',
    link_args: '-static',
    override_options: unsanitized,
  ),
  executable(
    'traced_survivor',
    '../programs/survivor.c',
    c_args: ['-Wno-missing-prototypes', '-finstrument-functions'],
    override_options: unsanitized,
  ),
  executable(
    'listener',
    '../programs/listener.c',
    c_args: '-finstrument-functions',
    override_options: unsanitized,
  ),
  shared_module(
    'fail_alloc',
    '../programs/fail_alloc.c',
    dependencies: cc.find_library('dl', required: false),
    override_options: unsanitized,
  ),
]
if host_machine.cpu_family() == 'x86_64'
  ordeal_programs += executable('fail_call', '../programs/fail_call.c', override_options: unsanitized)
endif

ordeal_needs = declare_dependency(
  compile_args: '-DHERE="@0@"'.format(meson.current_build_dir()),
  dependencies: [perf, profile, support],
)
ordeal = static_library('ordeal', 'ordeal.c', dependencies: ordeal_needs)
foreach name : ['harmed_files', 'injection', 'kills', 'recorder_faults', 'rivals', 'signals', 'target_faults']
  program = executable('test_' + name, 'test_' + name + '.c', link_with: ordeal, dependencies: ordeal_needs)
  test(name, program, depends: ordeal_programs, priority: 1, suite: 'faults')
  if name == 'recorder_faults'
    test('stalled_names', program, args: 'a_period_that_cannot_wait_*', depends: ordeal_programs, suite: 'slow')
  endif
endforeach
