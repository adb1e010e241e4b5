module_needs = [base, dependency('libelf'), dependency('libdeflate'), dependency('liblzma'), dependency('libzstd')]
module = declare_dependency(
  link_with: static_library(
    'module',
    'debug_files.c',
    'debug_search.c',
    'elf_file.c',
    'file_image.c',
    'inflate.c',
    'module.c',
    dependencies: module_needs,
  ),
  dependencies: module_needs,
)
