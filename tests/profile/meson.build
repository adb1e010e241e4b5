foreach name : ['aarch64', 'format', 'namesakes', 'output', 'ownership', 'processes', 'queries', 'samples', 'short_name', 'doubles', 'version1', 'version1_trace']
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: [profile, support]), depends: [sps, probes], suite: 'profile')
endforeach
