test(
  'python',
  executable('test_python', 'test_python.c', dependencies: support),
  depends: sps,
  suite: 'runtime',
)

test(
  'python_versions',
  executable('test_python_versions', 'test_versions.c', 'image.c', dependencies: [runtime, support]),
  suite: 'runtime',
)

executable('take_python_image', 'take_image.c', 'image.c', dependencies: runtime)
