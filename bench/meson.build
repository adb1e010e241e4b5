executable('enlarge', 'enlarge.c', dependencies: profile)
executable('sample_times', 'sample_times.c', dependencies: profile)
executable('stamp', 'stamp.c', dependencies: base)
executable(
  'replay',
  '../tests/unwind/mapped_code.c',
  'libunwind_walk.c',
  'replay.c',
  dependencies: [libunwind, perf, unwind],
)
executable('drain', 'drain.c', dependencies: perf)
executable('key_press', 'key_press.c', dependencies: [symbols, tui, cc.find_library('util')])
