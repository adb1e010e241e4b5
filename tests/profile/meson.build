foreach name : ['format', 'output']
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: [profile, support]), suite: 'profile')
endforeach
