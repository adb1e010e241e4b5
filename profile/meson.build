profile_needs = [base, dependency('libzstd')]
profile = declare_dependency(
  link_with: static_library(
    'profile',
    'format.c',
    'output.c',
    'profile.c',
    'reader.c',
    'writer.c',
    dependencies: profile_needs,
  ),
  dependencies: profile_needs,
)
