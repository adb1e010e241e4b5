foreach name : ['format', 'output', 'version1']
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: [profile, support]), depends: sps, suite: 'profile')
endforeach
