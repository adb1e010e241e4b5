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
    'maps.c',
    'pace.c',
    'procfs.c',
    'queue.c',
    'remote_memory.c',
    'snapshot.c',
    'stack_trim.c',
    'syscall_names.c',
    'watchdog.c',
    dependencies: source_needs,
  ),
  dependencies: source_needs,
)
