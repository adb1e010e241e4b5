foreach name : ['format', 'history', 'output', 'queries', 'short_name', 'version1']
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: [profile, support]), depends: sps, suite: 'profile')
endforeach
