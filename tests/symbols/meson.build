name_addresses = executable('name_addresses', 'name_addresses.c', dependencies: symbols)
lookups = static_library('lookups', 'lookups.c', dependencies: [support, symbols])

foreach name : [
  'cache',
  'damage',
  'demangle',
  'dwarf',
  'kallsyms',
  'oracle',
  'symbolize',
  'symbols',
]
  program = executable(
    'test_' + name,
    'test_' + name + '.c',
    c_args: [
      '-DHAS_DEBUGINFOD=@0@'.format(has_debuginfod),
      '-DNAME_ADDRESSES="@0@"'.format(name_addresses.full_path()),
    ],
    link_with: lookups,
    dependencies: [profile, support, symbols],
  )
  test(name, program, depends: [name_addresses, sps], suite: 'symbols')
endforeach
