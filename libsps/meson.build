# It goes into users' programs. So it needs libc alone, also in a sanitized build, and each of its
# global symbols begins with sps_. Only those declared SPS_API are exported.
libsps_sources = files(
  'marker.c',
  'marker_setup.c',
  'pause.c',
  'version.c',
)
libsps = both_libraries(
  'sps',
  libsps_sources,
  c_args: '-DSPS_VERSION="@0@"'.format(meson.project_version()),
  include_directories: top,
  gnu_symbol_visibility: 'hidden',
  # Its fork handlers and thread destructors must outlive a dlclose().
  link_args: '-Wl,-z,nodelete',
  override_options: ['b_sanitize=none', 'b_lto=false'],
  version: '0.1.0',
  install: true,
)
install_headers('sps.h')

import('pkgconfig').generate(
  libsps,
  description: 'Labels, markers and self-profiling for the profiler sps',
)
