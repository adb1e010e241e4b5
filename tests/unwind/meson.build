if host_machine.cpu_family() == 'x86_64'
  oracle = executable(
    'test_oracle',
    'mapped_code.c',
    'stepper.c',
    'test_oracle.c',
    dependencies: [perf, support, unwind],
  )
endif
