cli_needs = [
  base,
  perf,
  profile,
  record,
  report,
]
cli = declare_dependency(
  link_with: static_library(
    'cli',
    'cfi.c',
    'command.c',
    'doctor.c',
    'filters.c',
    'help.c',
    'import.c',
    'info.c',
    'program.c',
    'record.c',
    'report.c',
    'sink.c',
    'symbolize.c',
    'target.c',
    c_args: '-DSPS_VERSION="@0@"'.format(meson.project_version()),
    dependencies: cli_needs,
  ),
  dependencies: cli_needs,
)

sps = executable('sps', 'sps.c', dependencies: cli, install: true)
