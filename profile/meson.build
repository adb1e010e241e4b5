profile_needs = [base, dependency('libzstd')]
profile = declare_dependency(
  link_with: static_library(
    'profile',
    'profile.c',
    dependencies: profile_needs,
  ),
  dependencies: profile_needs,
)
