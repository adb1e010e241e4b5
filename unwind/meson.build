unwind = declare_dependency(
  link_with: static_library(
    'unwind',
    'arch.c',
    'arch_x86.c',
    'module_cfi.c',
    'plan.c',
    'plan_cache.c',
    'step_go.c',
    'step_guess.c',
    'step_rule.c',
    'unwinder.c',
    'x86_decode.c',
    'x86_effect.c',
    'x86_layout.c',
    dependencies: [lul, module],
  ),
  dependencies: [lul, module],
)
