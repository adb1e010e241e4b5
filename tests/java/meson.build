mock_jvm = files('mock_jvm.c')
java_image = files('image.c')

test(
  'java_layouts',
  executable('test_java_layouts', 'test_java_layouts.c', mock_jvm, dependencies: [runtime, support]),
  suite: 'java',
)

test(
  'java_versions',
  executable(
    'test_java_versions',
    'test_java_versions.c',
    java_image,
    mock_jvm,
    dependencies: [runtime, support],
  ),
  suite: 'java',
)

executable('take_java_image', 'take_image.c', java_image, mock_jvm, dependencies: runtime)

test(
  'java',
  executable('test_java', 'test_java.c', dependencies: [profile, support]),
  depends: sps,
  suite: 'java',
  timeout: 600,
)
