project(
  'sps',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=0.61',
  default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2'],
)

assert(host_machine.cpu_family() in ['aarch64', 'x86_64'], 'sps runs on x86-64 and AArch64 only')

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', language: 'c')
add_project_arguments(
  cc.get_supported_arguments(
    '-Wformat=2',
    '-Wimplicit-fallthrough',
    '-Wmissing-prototypes',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wundef',
    '-Wvla',
    '-Wwrite-strings',
  ),
  language: 'c',
)

# Each shared library puts off the first perf event: see live_warm_up(). libelf.a is tried first,
# since that of elfutils 0.192 does not link.
prefers_archives = get_option('static_libraries').require(
  cc.has_function('elf_begin', dependencies: dependency('libelf', static: true)),
  error_message: 'libelf.a does not link',
).allowed()

# A library from another prefix stays shared. If it had no archive there, Meson would take the
# system's, which need not match its headers.
system_prefix = meson.get_external_property('sys_root', '') + '/usr'
libraries = {}
foreach name : [
  'libdeflate',
  'libelf',
  'liblzma',
  'libprotobuf-c',
  'libxxhash',
  'libzstd',
  'ncursesw',
  'zlib',
]
  found = dependency(name)
  prefix = found.get_variable('prefix', default_value: '')
  if prefers_archives and prefix == system_prefix
    found = dependency(name, static: true)
  endif
  libraries += {name: found}
endforeach

# Headers are included by folder: "base/error.h".
top = include_directories('.')

subdir('base')
subdir('libsps')
subdir('libsps/probes')
subdir('libsps/heap')

subdir('ring')
subdir('source')
subdir('perf')

subdir('module')

subdir('lul')
subdir('unwind')

subdir('symbols')

subdir('profile')
subdir('report')
subdir('pgo')
subdir('session/push')
subdir('tui')

subdir('runtime')
subdir('record')
subdir('session')

subdir('cli')

scdoc = find_program('scdoc', native: true, required: get_option('manuals'))
if scdoc.found()
  subdir('docs/man')
endif
subdir('examples')
subdir('packaging')

if get_option('tests').allowed()
  cmocka = dependency('cmocka', required: get_option('tests'))
  if cmocka.found()
    subdir('tests')
  endif
endif

libunwind = dependency('libunwind-generic', required: get_option('bench'))
if libunwind.found() and host_machine.cpu_family() == 'x86_64'
  subdir('bench')
endif
