# `sps trace` preloads it into users' programs. So it needs libc alone, also in a sanitized build.
probes_folder = get_option('libdir') / 'sps'
# Fortified headers would rename the functions that it stands in for.
# A signal handler may unwind from anywhere, and some linkers give the PLT no CFI.
preloaded_c_args = ['-U_FORTIFY_SOURCE', '-fno-stack-protector', '-fno-plt']
preloaded_settings = {
  'include_directories': top,
  'gnu_symbol_visibility': 'hidden',
  # Lazy binding would take time out of the first calls, and a lot of stack.
  # The heap's hooks write to their table of symbols, which must not share a page with code.
  'link_args': ['-Wl,-z,now', '-Wl,-z,defs', cc.get_supported_link_arguments('-Wl,-z,separate-code')],
  'dependencies': [dependency('threads'), cc.find_library('dl', required: false)],
  'override_options': ['b_sanitize=none', 'b_coverage=false', 'b_lto=false', 'optimization=2'],
  'install': true,
  'install_dir': probes_folder,
}
probes = shared_module(
  'sps-probes',
  'interposed.c',
  'probes.c',
  'setup.c',
  'slow_path.c',
  c_args: preloaded_c_args,
  kwargs: preloaded_settings,
)

# A relative path, so that an installed sps can be moved.
probes_from_programs = run_command(
  'realpath',
  '--canonicalize-missing',
  '--no-symlinks',
  '--relative-to=' + get_option('prefix') / get_option('bindir'),
  get_option('prefix') / probes_folder,
  check: true,
).stdout().strip()
