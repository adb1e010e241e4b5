module_needs = [base, dependency('libelf'), dependency('zlib'), dependency('libzstd')]
module = declare_dependency(
  link_with: static_library(
    'module',
    'elf_file.c',
    'file_image.c',
    'inflate.c',
    'module.c',
    dependencies: module_needs,
  ),
  dependencies: module_needs,
)
