report_needs = [profile, dependency('yajl')]
report = declare_dependency(
  link_with: static_library(
    'report',
    'annotation.c',
    'diff.c',
    'flat.c',
    'folded.c',
    'header.c',
    'info.c',
    'info_json.c',
    'json.c',
    'lines.c',
    'live.c',
    'markers.c',
    'summary.c',
    'table.c',
    'threads.c',
    'tree.c',
    dependencies: report_needs,
  ),
  dependencies: report_needs,
)
