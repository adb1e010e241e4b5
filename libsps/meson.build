# It goes into users' programs. So it needs libc alone, also in a sanitized build, and each of its
# global symbols begins with sps_. Only those declared SPS_API are exported.
libsps_sources = files(
  'flight.c',
  'helper_call.c',
  'helper_find.c',
  'helper_spawn.c',
  'marker.c',
  'marker_setup.c',
  'pause.c',
  'self.c',
  'version.c',
)

# Where it looks for its helper. A package, which is built `plain`, knows of no build folder.
libsps_to_prefix = ''
foreach part : get_option('libdir').split('/')
  libsps_to_prefix += '../'
endforeach
libsps_places = [
  '-DSPS_BINDIR="@0@"'.format(get_option('prefix') / get_option('bindir')),
  '-DSPS_BINDIR_FROM_LIBDIR="@0@"'.format(libsps_to_prefix / get_option('bindir')),
  '-DSPS_UNINSTALLED="@0@"'.format(
    get_option('buildtype') == 'plain' ? '' : meson.project_build_root() / 'cli/sps',
  ),
]

libsps = both_libraries(
  'sps',
  libsps_sources,
  c_args: ['-DSPS_VERSION="@0@"'.format(meson.project_version()), libsps_places],
  include_directories: top,
  gnu_symbol_visibility: 'hidden',
  # Its fork handlers and thread destructors must outlive a dlclose().
  link_args: '-Wl,-z,nodelete',
  override_options: ['b_sanitize=none', 'b_coverage=false', 'b_lto=false'],
  version: '0.1.0',
  install: true,
)
install_headers('sps.h')

import('pkgconfig').generate(
  libsps,
  # Nothing calls the code behind SPS_PROFILE, so a static link would leave it out.
  libraries_private: '-Wl,-u,sps_flight_begin_',
  description: 'Labels, markers and self-profiling for the profiler sps',
)
