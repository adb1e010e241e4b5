support_needs = declare_dependency(
  compile_args: [
    '-DSOURCE_DIR="@0@"'.format(meson.project_source_root()),
    '-DPROGRAM_DIR="@0@"'.format(meson.project_build_root() / 'cli'),
  ],
  dependencies: [base, cmocka, dependency('yajl'), cc.find_library('m')],
)
support = declare_dependency(
  link_with: static_library(
    'support',
    ['chance.c', 'outputs.c', 'scratch.c', 'shell.c'],
    dependencies: support_needs,
  ),
  dependencies: support_needs,
)

test('chance', executable('test_chance', 'test_chance.c', dependencies: support), suite: 'support')
