# Of libdwarf, sps takes only the constants in dwarf.h. Debian 12's has no pkg-config file, and keeps
# its headers in a folder of their own.
libdwarf = dependency('libdwarf', required: false, include_type: 'system')
if not libdwarf.found()
  libdwarf = declare_dependency(
    dependencies: [
      cc.find_library('dwarf', has_headers: 'libdwarf/dwarf.h', static: prefers_archives),
      libraries['zlib'],
    ],
    compile_args: '-isystem/usr/include/libdwarf',
  )
endif

symbols_needs = [
  module,
  libdwarf.partial_dependency(compile_args: true, includes: true),
  cc.find_library('iberty', has_headers: 'libiberty/demangle.h'),
]

# Only its headers are needed here: the library is loaded on first use.
capstone = dependency('capstone', required: get_option('disassembly'), include_type: 'system')
symbols_needs += [capstone.partial_dependency(compile_args: true)]

symbols = declare_dependency(
  link_with: static_library(
    'symbols',
    'breakpad.c',
    'common/demangle.c',
    'common/demangle_functional.c',
    'common/fields.c',
    'common/range_index.c',
    'dwarf/abbreviations.c',
    'dwarf/budget.c',
    'dwarf/bytes/forms.c',
    'dwarf/bytes/line_program.c',
    'dwarf/cxx_names.c',
    'dwarf/entry.c',
    'dwarf/file.c',
    'dwarf/file_table.c',
    'dwarf/functions.c',
    'dwarf/lines.c',
    'dwarf/names.c',
    'dwarf/naming.c',
    'dwarf/places.c',
    'dwarf/ranges.c',
    'dwarf/reader.c',
    'dwarf/split.c',
    'dwarf/state.c',
    'dwarf/tree.c',
    'dwarf/unit.c',
    'dynamic.c',
    'function_names.c',
    'go_table.c',
    'identity.c',
    'kallsyms.c',
    'kernel_table.c',
    'labels.c',
    'module_symbols.c',
    'plt.c',
    'stub_aarch64.c',
    'stub_x86.c',
    'symbol_table.c',
    'symbolizer.c',
    'twins.c',
    capstone.found() ? 'disassemble.c' : 'disassemble_absent.c',
    dependencies: symbols_needs,
  ),
  dependencies: symbols_needs,
)
