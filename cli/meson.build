cli_needs = [
  base,
  profile,
  report,
]
cli = declare_dependency(
  link_with: static_library(
    'cli',
    'command.c',
    'filters.c',
    'help.c',
    'info.c',
    'program.c',
    'report.c',
    'target.c',
    c_args: '-DSPS_VERSION="@0@"'.format(meson.project_version()),
    dependencies: cli_needs,
  ),
  dependencies: cli_needs,
)

sps = executable('sps', 'sps.c', dependencies: cli, install: true)
