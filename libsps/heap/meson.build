# `--heap` preloads it into users' programs, as `sps trace` does the probes.
# It refers weakly to whatever only glibc has, or a program that uses musl would not start.
heap_hooks = shared_module(
  'sps-heap',
  'allocator.c',
  'functions.c',
  'hot_stacks.c',
  'mappings.c',
  'operators.c',
  'sampling.c',
  'shadow.c',
  'stretch.c',
  'writer.c',
  # The compiler must not take these functions for its own, and thread-locals must not allocate.
  c_args: [preloaded_c_args, '-fno-builtin-malloc', '-U_FILE_OFFSET_BITS', '-ftls-model=initial-exec'],
  kwargs: preloaded_settings,
)
