ring = declare_dependency(
  link_with: static_library('ring', 'ring.c', dependencies: base),
  dependencies: base,
)
