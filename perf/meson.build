perf_needs = [base, ring, libraries['libzstd']]

# Made at setup, so that clang-tidy finds them without a build.
syscall_headers = {
  'aarch64': {'64': 'asm/unistd.h'},
  'x86_64': {'32': 'asm/unistd_32.h', '64': 'asm/unistd_64.h'},
}
foreach bits, header : syscall_headers[host_machine.cpu_family()]
  configure_file(
    output: 'syscall_table_@0@.inc'.format(bits),
    command: [files('syscall_names.sh'), header, cc.cmd_array()],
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
    'maps.c',
    'merge.c',
    'overlap.c',
    'pace.c',
    'permissions.c',
    'plan.c',
    'procfs.c',
    'queue.c',
    'refusal.c',
    'remote_memory.c',
    'running_kernel.c',
    'sampler.c',
    'scout.c',
    'snapshot.c',
    'stack_trim.c',
    'syscall_names.c',
    'taps.c',
    'targets.c',
    'tracee.c',
    'tracer.c',
    'trap.c',
    'trap_aarch64.c',
    'trap_x86.c',
    'watchdog.c',
    dependencies: perf_needs,
  ),
  dependencies: perf_needs,
)
