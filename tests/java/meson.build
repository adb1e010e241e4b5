mock_jvm = files('mock_jvm.c')

test(
  'java_layouts',
  executable('test_java_layouts', 'test_java_layouts.c', mock_jvm, dependencies: [runtime, support]),
  suite: 'java',
)

test(
  'java',
  executable('test_java', 'test_java.c', dependencies: [profile, support]),
  depends: sps,
  suite: 'java',
  timeout: 600,
)
