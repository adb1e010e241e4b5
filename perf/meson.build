perf_needs = [base, ring]
perf = declare_dependency(
  link_with: static_library(
    'perf',
    'attr.c',
    'counter.c',
    'decode.c',
    'drain.c',
    'live.c',
    'overlap.c',
    'pace.c',
    'permissions.c',
    'plan.c',
    'procfs.c',
    'queue.c',
    'refusal.c',
    'sampler.c',
    'taps.c',
    'targets.c',
    dependencies: perf_needs,
  ),
  dependencies: perf_needs,
)
