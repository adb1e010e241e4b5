source_needs = [base]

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

source = declare_dependency(
  link_with: static_library(
    'source',
    'blocks.c',
    'heap/heap.c',
    'heap/mirror.c',
    'heap/porter.c',
    'live/descendants.c',
    'live/lookout.c',
    'live/preload.c',
    'live/reach.c',
    'live/refusal.c',
    'live/targets.c',
    'live/wake_habits.c',
    'pace.c',
    'probes/probes.c',
    'ptrace/access.c',
    'ptrace/births.c',
    'ptrace/bystanders.c',
    'ptrace/catch.c',
    'ptrace/catchers.c',
    'ptrace/code_watch.c',
    'ptrace/descent.c',
    'ptrace/ledger.c',
    'ptrace/lineup.c',
    'ptrace/preemption.c',
    'ptrace/registers.c',
    'ptrace/ticks.c',
    'ptrace/tracee.c',
    'ptrace/tracees.c',
    'ptrace/tracer.c',
    'queue.c',
    'sources.c',
    'syscall_names.c',
    'system/futex.c',
    'system/maps.c',
    'system/peers.c',
    'system/permissions.c',
    'system/procfs.c',
    'system/remote_memory.c',
    'system/system.c',
    'system/snapshot.c',
    'watchdog.c',
    c_args: '-DPROBES_FROM_PROGRAMS="@0@"'.format(probes_from_programs),
    dependencies: source_needs,
  ),
  dependencies: source_needs,
)
