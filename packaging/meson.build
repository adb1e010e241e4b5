data = get_option('datadir')
manual = data / 'doc/sps'
install_data('../README.md', install_dir: manual)
install_data('examples/sps-push@.service', install_dir: manual / 'examples')
install_subdir(
  '../docs',
  exclude_directories: ['man', '__pycache__'],
  exclude_files: 'picture.py',
  install_dir: manual,
)

# The rest is printed by a program that links the option tables.
if not meson.can_run_host_binaries()
  message('Leaving out the completions and the manual pages of commands')
  subdir_done()
endif

describe = executable(
  'describe',
  'bash.c',
  'describe.c',
  'fish.c',
  'manual.c',
  'values.c',
  'zsh.c',
  c_args: '-DSPS_VERSION="@0@"'.format(meson.project_version()),
  dependencies: cli,
)

completions = []
foreach shell, place : {
  'bash': ['bash-completion/completions', 'sps'],
  'fish': ['fish/vendor_completions.d', 'sps.fish'],
  'zsh': ['zsh/site-functions', '_sps'],
}
  completions += custom_target(
    input: 'sps.' + shell,
    output: place[1],
    command: [describe, shell, '@INPUT@'],
    capture: true,
    install: true,
    install_dir: data / place[0],
  )
endforeach
install_symlink('sps-top', pointing_to: 'sps', install_dir: data / 'bash-completion/completions')
install_data('sps-top.fish', install_dir: data / 'fish/vendor_completions.d')

if scdoc.found()
  # One folder, since only the tables know which commands there are.
  command_pages = custom_target(
    input: '../docs/man/sps.1.scd',
    output: 'man1',
    command: [find_program('make_manuals.sh'), describe, scdoc, '@INPUT@', '@OUTPUT@'],
    install: true,
    install_dir: get_option('mandir'),
  )
endif
