# Only its header is needed: the library is loaded on request.
has_debuginfod = cc.has_header('elfutils/debuginfod.h', required: get_option('debuginfod'))

module_needs = [
  base,
  cc.find_library('dl', required: false),
  libraries['libdeflate'],
  libraries['libelf'],
  libraries['liblzma'],
  libraries['libzstd'],
]
module = declare_dependency(
  link_with: static_library(
    'module',
    'cache.c',
    'debug_files.c',
    'debug_search.c',
    'elf_file.c',
    'file_image.c',
    'inflate.c',
    'member.c',
    'module.c',
    has_debuginfod ? 'debuginfod.c' : 'debuginfod_absent.c',
    dependencies: module_needs,
  ),
  dependencies: module_needs,
)
