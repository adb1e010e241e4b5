foreach name : ['screens', 'top', 'traces']
  program = executable('test_' + name, 'test_' + name + '.c', 'tmux.c', dependencies: [page_fixtures, support])
  test(name, program, depends: [sps, sps_top], suite: 'tui')
endforeach

program = executable('test_groups', 'test_groups.c', 'tmux.c', dependencies: [session, support])
test('groups', program, depends: sps, suite: 'tui')
