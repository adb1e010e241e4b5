page_fixtures = declare_dependency(
  link_with: static_library('fixtures', 'fixtures.c', dependencies: profile),
  dependencies: profile,
)

program = executable('test_pictures', 'test_pictures.c', dependencies: [page_fixtures, support])
test('pictures', program, depends: sps, suite: 'page')

node = find_program('node', required: false)
if node.found()
  fixture_writer = executable('write_fixtures', 'write_fixtures.c', dependencies: page_fixtures)
  test(
    'browser',
    node,
    args: [files('run.js'), sps, fixture_writer, 'chromium'],
    suite: ['page', 'only_plain'],
    priority: 1,
    timeout: 180,
  )
  test(
    'firefox',
    node,
    args: [files('run.js'), sps, fixture_writer, 'firefox'],
    suite: ['page', 'slow'],
    timeout: 600,
  )
endif
