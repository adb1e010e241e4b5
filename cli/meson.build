cli_needs = [
  base,
  perf,
  profile,
  push,
  record,
  report,
  tui,
  dependency('zlib'),
]
cli = declare_dependency(
  link_with: static_library(
    'cli',
    'cfi.c',
    'command.c',
    'commands.c',
    'cut_files.c',
    'diff.c',
    'doctor.c',
    'export.c',
    'export_file.c',
    'filters.c',
    'held_output.c',
    'help.c',
    'import.c',
    'info.c',
    'interrupt.c',
    'processes.c',
    'program.c',
    'push.c',
    'record.c',
    'report.c',
    'sink.c',
    'symbolize.c',
    'target.c',
    'top.c',
    c_args: '-DSPS_VERSION="@0@"'.format(meson.project_version()),
    dependencies: cli_needs,
  ),
  dependencies: cli_needs,
)

sps = executable('sps', 'sps.c', dependencies: cli, install: true)
sps_top = executable('sps-top', 'sps_top.c', dependencies: cli, install: true)
