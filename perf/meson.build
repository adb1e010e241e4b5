perf_needs = [base, ring, dependency('libzstd')]

# Made at setup, so that clang-tidy finds them without a build.
foreach bits : ['32', '64']
  configure_file(
    output: 'syscall_table_@0@.inc'.format(bits),
    command: [files('syscall_names.sh'), 'asm/unistd_@0@.h'.format(bits), cc.cmd_array()],
    capture: true,
  )
endforeach

perf = declare_dependency(
  link_with: static_library(
    'perf',
    'annex.c',
    'attr.c',
    'census.c',
    'code_watch.c',
    'counter.c',
    'cpus.c',
    'data.c',
    'data_choice.c',
    'data_header.c',
    'data_input.c',
    'data_order.c',
    'data_pager.c',
    'decode.c',
    'diagnosis.c',
    'drain.c',
    'live.c',
    'merge.c',
    'overlap.c',
    'pace.c',
    'permissions.c',
    'plan.c',
    'procfs.c',
    'queue.c',
    'refusal.c',
    'running_kernel.c',
    'sampler.c',
    'scout.c',
    'snapshot.c',
    'syscall_names.c',
    'taps.c',
    'targets.c',
    'tracee.c',
    'tracer.c',
    'trap.c',
    dependencies: perf_needs,
  ),
  dependencies: perf_needs,
)
