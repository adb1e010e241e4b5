if is_variable('command_pages')
  foreach name : ['completions', 'manuals']
    program = executable(
      'test_' + name,
      'test_' + name + '.c',
      '../tui/tmux.c',
      c_args: '-DPACKAGING_DIR="@0@"'.format(meson.project_build_root() / 'packaging'),
      dependencies: support,
    )
    test(name, program, depends: [command_pages, completions, sps], suite: ['packaging', 'only_plain'])
  endforeach
endif
