base_needs = [dependency('threads'), libraries['libxxhash']]
base = declare_dependency(
  link_args: '-Wl,--undefined=xmalloc', # or libiberty's own may come first, and clash with it
  link_with: static_library(
    'base',
    'alloc.c',
    'build_id.c',
    'error.c',
    'file.c',
    'id_index.c',
    'map.c',
    'mapped_files.c',
    'path.c',
    'text.c',
    'thread.c',
    'units.c',
    'vector.c',
    include_directories: top,
    dependencies: base_needs,
  ),
  include_directories: top,
  dependencies: base_needs,
)
