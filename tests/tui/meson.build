foreach name : ['screens', 'top']
  program = executable('test_' + name, 'test_' + name + '.c', 'tmux.c', dependencies: [profile, support])
  test(name, program, depends: [sps, sps_top], suite: 'tui')
endforeach
